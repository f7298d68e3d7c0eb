//! The files that our own kinds name with `path`. The caller reads them, once the name has passed here.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Code, Finding, Findings, MAX_INPUT_BYTES, Origin, Referenced, SourceFile, Sources};
use crate::manifest::Secret;
use crate::manifest::capi::SECRET_TYPE;
use crate::manifest::kinds::OWN;
use crate::manifest::search::unlist;
use crate::yaml::{Node, Parser, Text};

/// For one file, unpacked.
pub(crate) const MAX_FILE_BYTES: usize = 16 << 20;

/// Each list whose entries may name a file, and the field that does.
const PLACES: [(&str, &str); 4] = [
    ("spec.kubeadm.files", "contentFrom.path"),
    ("spec.manifests", "contentFrom.path"),
    ("spec.trustedCAs", "path"),
    ("spec.install.packages.repositories", "key.path"),
];

impl Sources {
    /// Adds the files that the manifests so far name with `path`. `read` is given a manifest's name, and a path below
    /// its directory that is neither hidden nor has `..`. It answers with a name that no other file has and the
    /// content, or says why not. It must follow no link out of that directory.
    pub fn add_referenced(&mut self, mut read: impl FnMut(&str, &Path) -> Result<(String, Vec<u8>), String>) {
        let (mut known, mut room) = (HashMap::new(), MAX_INPUT_BYTES);
        let (mut referenced, mut named, mut askers) = (HashMap::new(), HashSet::new(), HashSet::new());
        for file in self.files() {
            for written in paths_in(file) {
                askers.insert(file.name.clone());
                let found = check_name(file, &written).and_then(|path| {
                    let beside = Path::new(&file.name).with_file_name(&path);
                    let found =
                        known.entry(beside.clone()).or_insert_with(|| admit(read(&file.name, &path)?, &mut room));
                    let (identity, content) = found.clone().map_err(|problem| refusal(&written, &problem))?;
                    let name = beside.display().to_string();
                    named.insert(beside);
                    Ok(Referenced { name, identity, manifest: file.name.clone(), content })
                });
                referenced.insert(written.span, found);
            }
        }
        self.referenced = referenced;
        // A search has taken them for manifests.
        self.empty_where(|file| {
            file.origin == Origin::Found && named.contains(Path::new(&file.name)) && !askers.contains(&file.name)
        });
    }
}

fn paths_in(file: &SourceFile) -> Vec<Text> {
    let may_name = |text: &str| {
        text.contains(OWN) && ["contentFrom", "trustedCAs", "repositories"].iter().any(|word| text.contains(word))
    };
    let (mut objects, mut paths) = (Vec::new(), Vec::new());
    let documents = Parser::default().parse_where(file, may_name, &mut Findings::default());
    documents.into_iter().for_each(|root| unlist(root, &mut objects));
    for (object, (list, field)) in objects.iter().flat_map(|object| PLACES.map(|place| (object, place))) {
        let entries = object.at(list).and_then(Node::items).filter(|_| object.group() == OWN).unwrap_or_default();
        let nodes = entries.iter().filter_map(|entry| entry.at(field));
        paths.extend(nodes.filter_map(|node| Some(Text::new(node.text()?, node.span))));
    }
    paths
}

/// A pull request could otherwise have CI print any file that it can read.
fn check_name(file: &SourceFile, written: &Text) -> Result<PathBuf, Finding> {
    let parts: Vec<_> = written.split('/').filter(|part| !["", "."].contains(part)).collect();
    let problem = match () {
        () if matches!(file.origin, Origin::Built { .. }) => "what kustomize builds has no directory",
        () if written.starts_with(['/', '~']) => "it is not relative to the manifest",
        () if parts.contains(&"..") => "it leaves the manifest's directory",
        () if parts.iter().any(|part| part.starts_with('.')) => "it is hidden",
        () if parts.is_empty() || written.contains(char::is_control) => "that is not a file's name",
        () => return Ok(parts.into_iter().collect()),
    };
    Err(refusal(written, problem))
}

fn admit((identity, content): (String, Vec<u8>), room: &mut usize) -> Result<(String, Arc<[u8]>), String> {
    if content.len() > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
    }
    let too_much = || format!("with it, the named files come to more than {} MiB", MAX_INPUT_BYTES >> 20);
    *room = room.checked_sub(content.len()).ok_or_else(too_much)?;
    // A preview is not told which file the secrets file is.
    let is_mark =
        |line: &str| line.contains(Secret::FORMAT_ANNOTATION) || (line.contains("type") && line.contains(SECRET_TYPE));
    if String::from_utf8_lossy(&content).lines().any(is_mark) {
        return Err("it holds a cluster's keys".to_owned());
    }
    Ok((identity, content.into()))
}

fn refusal(written: &Text, problem: &str) -> Finding {
    Finding::error(Code::InvalidPath, written.span, format!("`{written}` cannot be read: {problem}"))
        .help("put the file in the manifest's directory or below it, or give its text as `content`")
}
