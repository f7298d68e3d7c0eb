//! `files`: works out each file's bytes once, so that both formats deliver the same.

use super::bootstrap::Scope;
use crate::diagnostic::{Code, Finding, Referenced, Span};
use crate::go_template::{self, Fault, Template, Value};
use crate::manifest::kubeadm::{ContentFormat, ContentSource, Encoding, File};
use crate::manifest::own::referenced::MAX_FILE_BYTES;
use crate::manifest::{Unpacking, decode_base64, gunzip};
use crate::model::{AbsolutePath, Dialect, FileContent, FileOwner, Mode, Paths, Usage, UserFile, given};
use crate::resolve::Context;
use crate::yaml::{Spanned, Text};

impl Context<'_> {
    pub(crate) fn files(&mut self, files: &[File], scope: &Scope<'_>) -> Vec<UserFile> {
        let (mut resolved, mut paths) = (Vec::<UserFile>::new(), Paths::<usize>::new());
        for file in files {
            let Some(file) = self.file(file, scope) else { continue };
            let first = paths.nesting(file.path.as_str()).next().map(|(_, &index)| &resolved[index]);
            match first {
                // Cluster API wants each path once, even with `append`.
                Some(first) if first.path == file.path && file.append && matches!(scope.dialect, Dialect::Literal) => {
                    resolved.push(file);
                }
                Some(first) => self.report(clash(first, &file)),
                None => {
                    paths.insert(file.path.as_str(), resolved.len());
                    resolved.push(file);
                }
            }
        }
        resolved
    }

    pub(crate) fn file(&mut self, file: &File, scope: &Scope<'_>) -> Option<UserFile> {
        let path = self.take(AbsolutePath::parse(&file.path));
        let mode = self.optional(given(&file.permissions), Mode::parse).unwrap_or(Mode::PUBLIC);
        let owner = self.optional(given(&file.owner), FileOwner::parse).unwrap_or_default();
        let inline = file.content.as_ref().filter(|content| !content.is_empty());
        let source = file.content_from.as_ref().and_then(|source| source.secret.as_ref());
        let named = file.content_from.as_ref().and_then(|source| source.path.as_ref());
        if let (Some(_), Some(span)) = (inline, source.map(|source| &source.name).or(named).map(|text| text.span)) {
            let message = "this file has both `content` and `contentFrom`";
            self.report(Finding::error(Code::ConflictingFields, span, message).help("keep one"));
        }
        let written = match &file.content_from {
            Some(source) => self.content_from(source, scope),
            None => Some(inline.map(|content| content.as_bytes().to_vec()).unwrap_or_default()),
        };
        Some(UserFile {
            content: written.and_then(|written| self.content(file, written, scope)).unwrap_or(FileContent::Unknown),
            path_kind: scope.dialect.read(&file.path, file.path.span, Usage::Setting, self.findings).kind,
            path: path?,
            mode,
            owner,
            append: file.append,
            compress: file.encoding.is_some_and(|encoding| encoding.value != Encoding::Base64),
            secret: source.map(|source| format!("{}/{}", source.name, source.key)),
            content_span: inline.filter(|_| file.encoding.is_none()).unwrap_or(&file.path).span,
            masked: Default::default(),
            parsed: Default::default(),
            malformed: Default::default(),
            span: file.path.span,
        })
    }

    fn content_from(&mut self, source: &Spanned<ContentSource>, scope: &Scope<'_>) -> Option<Vec<u8>> {
        let refusal = match (&source.secret, &source.path) {
            (Some(secret), None) => return self.secret_value(scope.namespace, &secret.name, &secret.key),
            (None, Some(path)) if matches!(scope.dialect, Dialect::Literal) => {
                return self.referenced_file(path).map(|file| file.content.to_vec());
            }
            (None, Some(path)) => {
                Finding::error(Code::Unsupported, path.span, "Cluster API's `contentFrom` has no `path`")
                    .help("put the text in `content`, or in a Secret")
            }
            (Some(_), Some(path)) => {
                Finding::error(Code::ConflictingFields, path.span, "`contentFrom` has both `secret` and `path`")
                    .help("keep one")
            }
            (None, None) => {
                Finding::error(Code::MissingField, source.span.start_only(), "`secret` is missing from `contentFrom`")
                    .help("add `secret`")
            }
        };
        self.take(Err(refusal))
    }

    pub(crate) fn referenced_file(&mut self, path: &Text) -> Option<Referenced> {
        let unread = || {
            let finding = Finding::error(Code::InvalidPath, path.span, format!("`{path}` is not in the input"));
            Err(finding.help("give its text as `content`, or hand it to `Sources::add_referenced`"))
        };
        let file = self.take(self.referenced.get(&path.span).cloned().unwrap_or_else(unread))?;
        self.admit_copies(1, file.content.len(), path.span).map(|()| file)
    }

    fn content(&mut self, file: &File, mut written: Vec<u8>, scope: &Scope<'_>) -> Option<FileContent> {
        let span = file.path.span;
        // Once there is too much, no more is unpacked.
        self.admit_copies(0, 0, span)?;
        if file.content_format == Some(ContentFormat::Template) {
            written = self.take(run_template(file, &written, scope.control_plane_version))?;
            self.admit_copies(1, written.len(), span)?;
        }
        if let Some(encoding) = file.encoding {
            let mut room = MAX_FILE_BYTES;
            let decoded = decode(written, encoding.value, encoding.span, &mut room);
            self.admit_copies(1, MAX_FILE_BYTES - room, span)?;
            return self.take(decoded).map(FileContent::Bytes);
        }
        let mut text = match String::from_utf8(written) {
            Ok(text) => text,
            Err(binary) => return Some(FileContent::Bytes(binary.into_bytes())),
        };
        // Cluster API's provider does this, and published templates rely on the final newline.
        if !matches!(scope.dialect, Dialect::Literal) && !text.is_empty() {
            text = format!("{}\n", text.replace("\r\n", "\n").trim_end_matches('\n'));
        }
        Some(FileContent::Text(scope.dialect.read(&text, span, Usage::Free, self.findings)))
    }
}

/// `contentFormat: Template`, whose only variable is `.controlPlane.version`.
fn run_template(file: &File, content: &[u8], version: Option<&str>) -> Result<Vec<u8>, Finding> {
    let refuse = |code, problem: &str| {
        Finding::error(code, file.path.span, format!("this file's template fails: {problem}"))
            .help("keep to `.controlPlane.version` and Go's own functions, or write the result out and remove `contentFormat`")
    };
    let text = str::from_utf8(content).map_err(|_| refuse(Code::InvalidContent, "it is not text"))?;
    let data = Value::map(version.map(|version| ("controlPlane", Value::map([("version", Value::text(version))]))));
    match Template::parse(text, go_template::Dialect::Plain).and_then(|template| template.run(&data)) {
        Ok(output) if output.no_value.is_none() => Ok(output.text.into_bytes()),
        Ok(_) if version.is_none() => {
            Err(refuse(Code::InvalidContent, "the Cluster has no `controlPlaneRef`, or no version can be read from it"))
        }
        Ok(_) => Err(refuse(Code::InvalidContent, "it prints `<no value>`")),
        Err(error) => {
            let code = match error.fault {
                Fault::Invalid => Code::InvalidContent,
                Fault::Unsupported => Code::Unsupported,
                Fault::TooLarge => Code::InputTooLarge,
            };
            // The engine's message quotes the template.
            Err(refuse(
                code,
                if file.content_from.is_some() { "the reason would quote a Secret" } else { &error.message },
            ))
        }
    }
}

fn clash(first: &UserFile, second: &UserFile) -> Finding {
    let message = if first.path == second.path {
        format!("`{}` is in `files` twice", second.path)
    } else {
        format!("`{}` and `{}` cannot both be files", first.path, second.path)
    };
    Finding::error(Code::DuplicatePath, second.span, message).related(first.span, "the other is here").help("keep one")
}

fn decode(mut content: Vec<u8>, encoding: Encoding, span: Span, room: &mut usize) -> Result<Vec<u8>, Finding> {
    let refuse = |problem: &str| {
        Finding::error(Code::InvalidContent, span, format!("this file's content {problem}"))
            .help("`encoding` says how the content is already encoded; leave it out for plain text")
    };
    if encoding != Encoding::Gzip {
        content = decode_base64(&content).ok_or_else(|| refuse("is not base64"))?;
    }
    if encoding == Encoding::Base64 {
        return Ok(content);
    }
    gunzip(&content, room).map_err(|problem| match problem {
        Unpacking::NotGzip => refuse("is not gzip"),
        Unpacking::TooLarge => {
            let message = format!("this file unpacks to more than {} MiB", MAX_FILE_BYTES >> 20);
            Finding::error(Code::InputTooLarge, span, message).help("put it in the image instead")
        }
    })
}
