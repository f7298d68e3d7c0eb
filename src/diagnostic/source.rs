//! The input files, laid end to end so that two numbers name any place in any of them.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use encoding_rs::{Encoding, UTF_8};

use super::allow::Allowances;
use super::excerpt::Recognised;
use super::expansion::{Replacement, written_range};
use super::{Code, Finding, Stamp};

/// Spans are 32 bits wide, and a 5,000-node cluster is under 10 MiB.
pub(crate) const MAX_INPUT_BYTES: usize = 256 << 20;

/// A range of input text. The default points nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
    /// Which copy of that text, if a ClusterClass has made some. 0 is the text itself.
    pub stamp: u32,
}

impl Span {
    pub const NONE: Self = Self { start: 0, end: 0, stamp: 0 };

    /// Offsets in a text that is no part of the input. A finding there must be `placed` before it is reported.
    pub fn local(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32, stamp: 0 }
    }

    /// The point just before it.
    pub fn start_only(self) -> Self {
        Self { end: self.start, ..self }
    }

    /// Whether it starts in one of `sorted`, which do not overlap.
    pub fn is_within_any(self, sorted: &[Self]) -> bool {
        let before = &sorted[..sorted.partition_point(|other| other.start <= self.start)];
        before.last().is_some_and(|other| self.start <= other.end)
    }
}

/// Named texts to compile: manifests, and any stored Secrets.
#[derive(Default)]
pub struct Sources {
    files: Vec<SourceFile>,
    secret_spans: Vec<Span>,
    pub(crate) allowances: Allowances,
    pub(crate) stamps: Vec<Stamp>,
    pub(crate) referenced: ReferencedFiles,
}

/// By where each path is written.
pub(crate) type ReferencedFiles = HashMap<Span, Result<Referenced, Finding>>;

/// A file that a manifest names.
#[derive(Clone)]
pub(crate) struct Referenced {
    /// Its path, spelled as the manifest's is.
    pub name: String,
    /// The same however it is reached.
    pub identity: String,
    pub manifest: String,
    pub content: Arc<[u8]>,
}

pub(crate) struct SourceFile {
    pub name: String,
    /// What is parsed, and what spans are ranges of.
    pub text: String,
    start: u32,
    /// The text before its variables were filled in, if they were.
    template: Option<String>,
    replacements: Vec<Replacement>,
    line_starts: OnceLock<Vec<usize>>,
    pub(super) recognised: Recognised,
    /// Why it is not read. Its text is then kept only to be shown in diagnostics.
    pub rejected: Option<Finding>,
    pub origin: Origin,
    /// Whether new Secrets would be stored in it.
    pub is_secrets_file: bool,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) enum Origin {
    #[default]
    Named,
    /// By a search of a directory.
    Found,
    Built {
        kustomization: String,
        failure: Option<String>,
    },
}

impl Sources {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one file of YAML or JSON documents. `name` is what diagnostics call it.
    pub fn add(&mut self, name: impl Into<String>, content: impl Into<Vec<u8>>) -> &mut Self {
        let (name, content) = (name.into(), content.into());
        // Files start at 1 and leave a gap, so that no position is `Span::NONE` or in two files.
        let start = self.files.last().map_or(1, |last| last.start + last.text.len() as u32 + 1);
        let here = Span { start, end: start, stamp: 0 };
        let text = if start as usize + content.len() > MAX_INPUT_BYTES {
            Err(too_large(here))
        } else {
            decode(&content).map_err(|line| {
                let message = format!("line {line} of this file is not UTF-8 text");
                Finding::error(Code::UnreadableText, here, message).help("save the file as UTF-8")
            })
        };
        let (text, rejected) = text.map_or_else(|finding| (String::new(), Some(finding)), |text| (text, None));
        let (template, replacements, line_starts, recognised, origin, is_secrets_file) = Default::default();
        self.files.push(SourceFile {
            name,
            text,
            start,
            template,
            replacements,
            line_starts,
            recognised,
            rejected,
            origin,
            is_secrets_file,
        });
        self
    }

    /// Adds the file in which new Secrets are stored. While it holds anything that capiler does not understand, which
    /// might be a key, none is made.
    pub fn add_secrets(&mut self, name: impl Into<String>, content: impl Into<Vec<u8>>) -> &mut Self {
        if let Some(file) = self.add(name, content).files.last_mut() {
            file.is_secrets_file = true;
        }
        self
    }

    /// Rewrites the file that was added last. If that fails, the file is not read.
    pub(crate) fn expand_last(
        &mut self,
        expand: impl FnOnce(&SourceFile) -> Result<(String, Vec<Replacement>), Finding>,
    ) {
        let Some(file) = self.files.last_mut() else { return };
        let fits = |expanded: (String, _)| {
            let is_small = file.start as usize + expanded.0.len() <= MAX_INPUT_BYTES;
            is_small.then_some(expanded).ok_or_else(|| too_large(file.span(0..0)))
        };
        match expand(file).and_then(fits) {
            Ok((text, replacements)) => {
                (file.template, file.replacements) = (Some(std::mem::replace(&mut file.text, text)), replacements);
            }
            Err(finding) => file.rejected = Some(finding),
        }
    }

    /// Of the file that was added last.
    pub(crate) fn set_origin(&mut self, origin: Origin) -> &mut Self {
        if let Some(file) = self.files.last_mut() {
            file.origin = origin;
        }
        self
    }

    /// Those files then count as holding nothing.
    pub(crate) fn empty_where(&mut self, is_meant: impl Fn(&SourceFile) -> bool) {
        for file in self.files.iter_mut().filter(|file| is_meant(file)) {
            (file.text, file.template, file.replacements, file.rejected) = Default::default();
        }
    }

    pub(crate) fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// Why some files are not read.
    pub(crate) fn rejected(&self) -> impl Iterator<Item = &Finding> {
        self.files.iter().filter_map(|file| file.rejected.as_ref())
    }

    /// Keeps these spans out of every excerpt.
    pub(crate) fn hide(&mut self, mut spans: Vec<Span>) {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        self.secret_spans = spans;
    }

    /// The secret parts of `file` as it was written that reach into `shown`.
    pub(super) fn secrets_in(&self, file: &SourceFile, shown: &Range<usize>) -> Vec<Range<usize>> {
        let whole = file.whole();
        let is_before = |span: &Span| {
            span.start < whole.start || (span.start <= whole.end && file.written_range(*span).end <= shown.start)
        };
        let later = self.secret_spans[self.secret_spans.partition_point(is_before)..].iter();
        let own = later.take_while(|span| span.start <= whole.end).map(|&span| file.written_range(span));
        own.take_while(|range| range.start < shown.end).collect()
    }

    pub(crate) fn file_at(&self, span: Span) -> Option<&SourceFile> {
        self.files[..self.files.partition_point(|file| file.start <= span.start)].last()
    }

    pub(crate) fn text_of(&self, span: Span) -> &str {
        self.file_at(span).map_or("", |file| &file.text[file.range(span)])
    }

    /// The last of `words`, each being sought after the one before. Nothing unless all are within `span`.
    pub(super) fn find_words(&self, span: Span, words: &[String]) -> Option<Span> {
        let file = self.file_at(span).filter(|_| !words.is_empty())?;
        let Range { start, end } = file.range(span);
        let is_word_part = |character: char| character.is_alphanumeric() || character == '_';
        let found = words.iter().try_fold(start..start, |previous, word| {
            let text = &file.text[previous.end..end];
            let (index, _) = text.match_indices(word.as_str()).find(|&(index, _)| {
                let (before, after) = (&text[..index], &text[index + word.len()..]);
                let is_comment = before.rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with('#'));
                !before.ends_with(is_word_part) && !after.starts_with(is_word_part) && !is_comment
            })?;
            Some(previous.end + index..previous.end + index + word.len())
        });
        found.map(|range| file.span(range))
    }

    /// The file name and line where `span` starts.
    pub(crate) fn position(&self, span: Span) -> Option<(&str, usize)> {
        let file = self.file_at(span)?;
        Some((&file.name, file.line_at(file.written_range(span).start).0))
    }
}

impl fmt::Debug for Sources {
    /// Names only: the text may hold secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.files.iter().map(|file| &file.name)).finish()
    }
}

impl SourceFile {
    pub fn span(&self, bytes: Range<usize>) -> Span {
        Span { start: self.start + bytes.start as u32, end: self.start + bytes.end as u32, stamp: 0 }
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.text.len())
    }

    pub fn directory(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(directory, _)| directory)
    }

    /// The part of `span` that lies in this file.
    pub(super) fn range(&self, span: Span) -> Range<usize> {
        let local = |position: u32| self.text.floor_char_boundary(position.saturating_sub(self.start) as usize);
        local(span.start)..local(span.end)
    }

    /// The text that the user sees, and so the one that diagnostics show.
    pub(super) fn written(&self) -> &str {
        self.template.as_ref().unwrap_or(&self.text)
    }

    pub(super) fn written_range(&self, span: Span) -> Range<usize> {
        written_range(&self.replacements, self.range(span))
    }

    /// The number, from 1, and the bytes of the written line that holds `offset`.
    pub(super) fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.written().match_indices('\n').map(|(index, _)| index + 1)).collect()
        });
        let number = starts.partition_point(|&start| start <= offset);
        let (start, end) = (starts[number - 1], starts.get(number).copied().unwrap_or(self.written().len()));
        (number, start..start + self.written()[start..end].trim_end_matches(['\n', '\r']).len())
    }
}

fn too_large(span: Span) -> Finding {
    Finding::error(Code::InputTooLarge, span, format!("the input is larger than {} MiB", MAX_INPUT_BYTES >> 20))
        .help("pass fewer clusters at once")
}

/// Text without its byte-order mark, or the line at which it stops being text.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let line_of = |before: &[u8]| 1 + memchr::memchr_iter(b'\n', before).count();
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.ok_or_else(|| line_of(&bytes[..Encoding::utf8_valid_up_to(bytes)]))?;
    match text.find('\0') {
        // The parser would take a NUL for the end of the file, and drop what follows.
        Some(index) => Err(line_of(&text.as_bytes()[..index])),
        None if text.is_ascii() => Ok(text.into_owned()),
        // Files that were joined with `cat` keep their marks.
        None => Ok(text.replace("\n\u{feff}", "\n")),
    }
}
