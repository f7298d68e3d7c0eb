//! Text to trees. The only module that knows which parser crate is in use.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::{Event, ScalarStyle};
use memchr::memmem;
use rayon::prelude::*;

use super::syntax::{MAX_DEPTH, syntax_error, too_deep};
use super::tree::{Kind, Node, sorted};
use crate::diagnostic::{Code, Finding, Findings, SourceFile, Span};
use crate::mask::is_secret_field;

/// How much memory anchors and aliases may add to the whole input.
const MAX_ALIAS_BYTES: usize = 128 << 20;

/// The size of a document that is read on another thread, and of what its aliases add.
const MAX_AHEAD_BYTES: usize = 64 << 10;

/// In the whole input. A list or a map counts as several, since it may become a large struct.
const MAX_VALUES: usize = 6_000_000;
const COLLECTION_VALUES: usize = 4;
/// Starting the parser takes as long as this many do.
const DOCUMENT_VALUES: usize = 12;

/// Parses files one after another, and notes where their secrets are.
#[derive(Default)]
pub(crate) struct Parser {
    pub secret_spans: Vec<Span>,
    /// Whether a document was lost to an error.
    pub skipped_some: bool,
    /// The scalars tagged `!!binary`, which are left in base64. Without a list the tag is an error.
    pub binary_spans: Option<Vec<Span>>,
    /// Whether a repeated key replaces the earlier one, and is no error.
    keeps_last_key: bool,
    alias_bytes: usize,
    values: usize,
}

/// A document's roots, and the parser that counted them.
type Ahead<'a> = (Parser, Vec<Node<'a>>);

impl Parser {
    pub fn taking_binary() -> Self {
        Self { binary_spans: Some(Vec::new()), ..Self::default() }
    }

    pub(super) fn keeping_last_key() -> Self {
        Self { keeps_last_key: true, ..Self::default() }
    }

    /// The documents of `file`. One with an error is reported and left out, and the next is still read.
    pub fn parse<'a>(&mut self, file: &'a SourceFile, findings: &mut Findings) -> Vec<Node<'a>> {
        self.parse_where(file, |_| true, findings)
    }

    /// The same for the documents whose text `is_wanted` picks.
    pub fn parse_where<'a>(
        &mut self,
        file: &'a SourceFile,
        is_wanted: impl Fn(&str) -> bool,
        findings: &mut Findings,
    ) -> Vec<Node<'a>> {
        let mut documents = Vec::new();
        let ranges = document_ranges(&file.text).filter(|range| is_wanted(&file.text[range.clone()]));
        for (range, ahead) in Self::reading_ahead(file, ranges) {
            if self.values > MAX_VALUES || findings.is_full() {
                self.secret_spans.push(file.span(range.start..file.text.len()));
                break;
            } else if file.rejected.is_some() {
                self.hide_broken_document(file, range);
                continue;
            }
            let adopted = ahead.and_then(|ahead| self.adopt(ahead));
            match adopted.map_or_else(|| self.read_range(file, &range, findings), Ok) {
                Ok(roots) => documents.extend(roots),
                Err(finding) => {
                    findings.push(finding);
                    self.skipped_some = true;
                    self.hide_broken_document(file, range);
                }
            }
        }
        documents
    }

    /// Each range with what [`Self::read_ahead`] gives. Only a batch is read past a limit.
    fn reading_ahead<'a>(
        file: &'a SourceFile,
        mut ranges: impl Iterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = (Range<usize>, Option<Ahead<'a>>)> {
        let next_batch = move || {
            let batch: Vec<_> = ranges.by_ref().take(256).collect();
            let read: Vec<_> = batch.par_iter().with_min_len(16).map(|range| Self::read_ahead(file, range)).collect();
            (!batch.is_empty()).then(|| batch.into_iter().zip(read))
        };
        std::iter::from_fn(next_batch).flatten()
    }

    /// A small document, read by a parser of its own. Nothing if it has any fault, which is then found in its turn.
    fn read_ahead<'a>(file: &'a SourceFile, range: &Range<usize>) -> Option<Ahead<'a>> {
        if range.len() > MAX_AHEAD_BYTES || file.rejected.is_some() {
            return None;
        }
        let (spent, mut findings) = (MAX_ALIAS_BYTES - MAX_AHEAD_BYTES, Findings::default());
        let mut own = Self { alias_bytes: spent, ..Self::default() };
        let roots = own.read_range(file, range, &mut findings).ok().filter(|_| findings.count() == 0)?;
        own.alias_bytes -= spent;
        Some((own, roots))
    }

    /// Nothing if that would pass a limit.
    fn adopt<'a>(&mut self, (mut other, roots): Ahead<'a>) -> Option<Vec<Node<'a>>> {
        let (values, alias_bytes) = (self.values + other.values, self.alias_bytes + other.alias_bytes);
        (values <= MAX_VALUES && alias_bytes <= MAX_ALIAS_BYTES).then(|| {
            (self.values, self.alias_bytes) = (values, alias_bytes);
            self.secret_spans.append(&mut other.secret_spans);
            roots
        })
    }

    fn read_range<'a>(
        &mut self,
        file: &'a SourceFile,
        range: &Range<usize>,
        findings: &mut Findings,
    ) -> Result<Vec<Node<'a>>, Finding> {
        let span_of = |bytes: Range<usize>| file.span(range.start + bytes.start..range.start + bytes.end);
        self.read(&file.text[range.clone()], &span_of, findings)
    }

    pub(super) fn read<'a>(
        &mut self,
        text: &'a str,
        span_of: &dyn Fn(Range<usize>) -> Span,
        findings: &mut Findings,
    ) -> Result<Vec<Node<'a>>, Finding> {
        let mut builder = Builder { parser: self, open: Vec::new(), anchors: HashMap::new(), roots: Vec::new() };
        builder.count(Extent { values: DOCUMENT_VALUES, ..Extent::default() }, span_of(0..0))?;
        builder.read(text, span_of, findings)?;
        builder.roots.retain(|root| !root.is_null());
        Ok(builder.roots)
    }
}

/// Splits at `---` in the first column, which starts a document wherever it stands.
pub(super) fn document_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let only_directives = |text: &str| text.lines().all(|line| line.is_empty() || line.starts_with(['%', '#']));
    let markers = memmem::find_iter(text.as_bytes(), "\n---").map(|index| index + 1);
    let markers = markers.filter(|&index| text[index + 3..].chars().next().is_none_or(|next| " \t\r\n".contains(next)));
    let mut start = 0;
    markers.chain([text.len()]).filter_map(move |end| {
        if end < text.len() && only_directives(&text[start..end]) {
            return None;
        }
        Some(std::mem::replace(&mut start, end)..end)
    })
}

/// How much room a node takes with all that is under it.
#[derive(Clone, Copy, Default)]
struct Extent {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A list or map whose end has not been read. A map's keys and values alternate.
struct Open<'a> {
    span: Span,
    anchor: usize,
    children: Vec<Node<'a>>,
    extent: Extent,
}

struct Builder<'p, 'a> {
    parser: &'p mut Parser,
    open: Vec<Open<'a>>,
    anchors: HashMap<usize, (Node<'a>, Extent)>,
    roots: Vec<Node<'a>>,
}

impl<'a> Builder<'_, 'a> {
    fn read(
        &mut self,
        text: &'a str,
        span_of: &dyn Fn(Range<usize>) -> Span,
        findings: &mut Findings,
    ) -> Result<(), Finding> {
        // The last option matches the parser that Kubernetes uses.
        let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
        for event in granit_parser::Parser::new_from_str_with_options(text, options) {
            let (event, place) = event.map_err(|error| {
                let offset = error.marker().byte_offset().unwrap_or(0);
                syntax_error(text, offset, &error.info(), span_of)
            })?;
            let span = span_of(place.byte_range().unwrap_or_default());
            match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let extent = Extent { values: 1, bytes: size_of::<Node>() + value.len(), depth: 0 };
                    self.count(extent, span)?;
                    let kind = match tag.as_ref().map(|tag| tag.core_suffix()) {
                        None if matches!(style, ScalarStyle::Plain { .. }) => Kind::Plain(value),
                        None | Some(Some("str")) => Kind::Text(value),
                        Some(Some("int" | "float" | "bool" | "null")) => Kind::Plain(value),
                        Some(_)
                            if let Some(spans) = self
                                .parser
                                .binary_spans
                                .as_mut()
                                .filter(|_| tag.iter().any(|tag| tag.suffix().ends_with("binary"))) =>
                        {
                            spans.push(span);
                            Kind::Text(value)
                        }
                        Some(_) => {
                            return Err(Finding::error(Code::YamlSyntax, span, "this value has an unknown `!` tag")
                                .help("put the value in quotes if the `!` belongs to it"));
                        }
                    };
                    self.add(Node { span, kind }, anchor_id, extent)?;
                }
                Event::Alias { anchor_id, .. } => {
                    let Some(extent) = self.anchors.get(&anchor_id).map(|&(_, extent)| extent) else {
                        return Err(Finding::error(Code::YamlSyntax, span, "this alias stands inside its own anchor")
                            .help("write the value out"));
                    };
                    self.charge(extent, span)?;
                    self.count(extent, span)?;
                    self.add(self.anchors[&anchor_id].0.clone(), 0, extent)?;
                }
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    let extent = Extent { values: COLLECTION_VALUES, bytes: size_of::<Node>(), depth: 1 };
                    self.count(extent, span)?;
                    self.open.push(Open { span, anchor: anchor_id, children: Vec::new(), extent });
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(Open { span: start, anchor, mut children, extent }) = self.open.pop() else { continue };
                    let end = children.last().map_or(span.end, |last| last.span.end);
                    let kind = if matches!(event, Event::MappingEnd { .. }) {
                        Kind::Map(self.entries(children, findings)?)
                    } else {
                        children.shrink_to_fit();
                        Kind::List(children)
                    };
                    self.add(Node { span: Span { end: end.max(start.end), ..start }, kind }, anchor, extent)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, node: Node<'a>, anchor: usize, extent: Extent) -> Result<(), Finding> {
        if anchor != 0 {
            self.charge(extent, node.span)?;
            self.anchors.insert(anchor, (node.clone(), extent));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.extent.values += extent.values;
                parent.extent.bytes += extent.bytes;
                parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
                parent.children.push(node);
            }
            None => self.roots.push(node),
        }
        Ok(())
    }

    /// Admits a node that starts here.
    fn count(&mut self, extent: Extent, span: Span) -> Result<(), Finding> {
        self.parser.values += extent.values;
        if self.open.len() + extent.depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        if self.parser.values <= MAX_VALUES {
            return Ok(());
        }
        let message = format!("the input has more than {} million values", MAX_VALUES / 1_000_000);
        Err(Finding::error(Code::InputTooLarge, span, message).help("pass fewer clusters at once"))
    }

    fn charge(&mut self, copy: Extent, span: Span) -> Result<(), Finding> {
        self.parser.alias_bytes += copy.bytes;
        if self.parser.alias_bytes <= MAX_ALIAS_BYTES {
            return Ok(());
        }
        let message = format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20);
        Err(Finding::error(Code::InputTooLarge, span, message).help("look for aliases of anchors that hold aliases"))
    }

    /// Pairs keys with values, refuses repeats and applies `<<`.
    fn entries(
        &mut self,
        children: Vec<Node<'a>>,
        findings: &mut Findings,
    ) -> Result<Vec<(Node<'a>, Node<'a>)>, Finding> {
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let Some(name) = key.text() else {
                return Err(Finding::error(Code::YamlSyntax, key.span, "a key must be text")
                    .help("put a value that starts with `{{` in quotes"));
            };
            // A Container Linux Config has a whole section of that name.
            if is_secret_field(name) && !(name == "passwd" && value.entries().is_some()) {
                let span = Span { start: key.span.end.min(value.span.start), ..value.span };
                self.parser.secret_spans.push(span);
            }
            match (&key.kind, value.kind) {
                (Kind::Plain(name), Kind::List(maps)) if name == "<<" => merged.extend(maps),
                (Kind::Plain(name), kind) if name == "<<" => merged.push(Node { span: value.span, kind }),
                (_, kind) => entries.push((key, Node { span: value.span, kind })),
            }
        }
        if self.parser.keeps_last_key {
            let mut seen = HashSet::new();
            entries.reverse();
            entries.retain(|(key, _)| seen.insert(key.text().map(str::to_owned)));
            entries.reverse();
        }
        report_repeats(&mut entries, findings);
        if !merged.is_empty() {
            merge(&mut entries, merged)?;
        }
        Ok(entries)
    }
}

fn report_repeats(entries: &mut Vec<(Node<'_>, Node<'_>)>, findings: &mut Findings) {
    let is_new = |index: usize| entries[..index].iter().all(|(key, _)| key.text() != entries[index].0.text());
    if entries.len() <= 8 && (1..entries.len()).all(is_new) {
        return;
    }
    let mut repeats = HashSet::new();
    for pair in sorted(entries).windows(2).filter(|pair| pair[0].0.text() == pair[1].0.text()) {
        let (first, again) = (&pair[0].0, &pair[1].0);
        repeats.insert(again.span);
        if findings.is_full() {
            break;
        }
        findings.push(
            Finding::error(Code::DuplicateKey, again.span, "this key is given twice")
                .related(first.span, "first given here")
                .help("remove one, or put `---` between two objects"),
        );
    }
    if !repeats.is_empty() {
        entries.retain(|(key, _)| !repeats.contains(&key.span));
    }
}

/// A map's own keys win, and then the earlier of the merged maps.
fn merge<'a>(entries: &mut Vec<(Node<'a>, Node<'a>)>, maps: Vec<Node<'a>>) -> Result<(), Finding> {
    let mut present: HashSet<_> = entries.iter().map(|(key, _)| key.text().map(str::to_owned)).collect();
    for map in maps {
        let Kind::Map(inherited) = map.kind else {
            return Err(Finding::error(Code::YamlSyntax, map.span, "`<<` takes a map or a list of maps")
                .help("point it at the anchor of a map"));
        };
        entries.extend(inherited.into_iter().filter(|(key, _)| present.insert(key.text().map(str::to_owned))));
    }
    Ok(())
}
