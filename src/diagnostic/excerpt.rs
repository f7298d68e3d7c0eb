//! The one line of input that a diagnostic shows, with secrets masked.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;

use super::place::Narrowing;
use super::{Sources, Span};
use crate::mask::{self, Kind};

/// Bytes kept on either side of the place, since a JSON manifest may be a single line.
const MARGIN: usize = 160;
/// The secrets of one place that a message is searched for.
const MAX_QUOTED: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Excerpt {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub text: String,
    highlight: (usize, usize),
}

impl Excerpt {
    /// A word that the message names is not masked for the sake of its field.
    pub fn new(sources: &Sources, span: Span, narrowing: Option<&Narrowing>) -> Option<Self> {
        let found = narrowing.and_then(|narrowing| narrowing.find(sources, span));
        let named = found.filter(|_| narrowing.is_some_and(Narrowing::is_named));
        let span = found.unwrap_or(span);
        let file = sources.file_at(span)?;
        let (written, place) = (file.written(), file.written_range(span));
        let (line, whole) = file.line_at(place.start);
        let start = place.start.min(whole.end);
        let shown = written.floor_char_boundary(start.saturating_sub(MARGIN)).max(whole.start)
            ..written.floor_char_boundary(start + MARGIN).min(whole.end);

        let fields = sources.secrets_in(file, &shown);
        // Only with YAML's quotes taken off could one say where a setting's value ends.
        let extent = |(range, kind): Secret| range.start..if kind == Kind::Setting { shown.end } else { range.end };
        let recognised: Vec<_> = file.recognised.within(written, shown.clone()).into_iter().map(extent).collect();

        // One star for each byte keeps the offsets valid.
        let mut text = String::with_capacity(shown.len());
        for (index, character) in written[shown.clone()].char_indices() {
            let offset = shown.start + index;
            let is_named = named.is_some() && place.contains(&offset);
            let is_hidden =
                recognised.iter().chain(fields.iter().filter(|_| !is_named)).any(|range| range.contains(&offset));
            if is_hidden && !" \t:\"'[]{},".contains(character) {
                text.extend(std::iter::repeat_n('*', character.len_utf8()));
            } else {
                text.push(character);
            }
        }
        Some(Self {
            file: file.name.clone(),
            line,
            column: written[whole.start..start].chars().count() + 1,
            text,
            highlight: (start - shown.start, place.end.clamp(start, shown.end) - shown.start),
        })
    }

    pub fn highlight(&self) -> Range<usize> {
        self.highlight.0..self.highlight.1
    }
}

/// A message without the secrets that it has, or that it quotes from `span`, where they have a name or a command
/// beside them to tell.
pub(super) fn hide_in_message(message: &str, sources: &Sources, span: Span) -> String {
    let mut secrets = Vec::new();
    if let Some(file) = sources.file_at(span) {
        let found = file.recognised.within(file.written(), file.written_range(span));
        secrets.extend(found.into_iter().take(MAX_QUOTED).map(|(range, _)| &file.written()[range]));
    }
    // The name of a variable that stands for a secret is none.
    let quotes = |secret: &str, quoted: &str| secret.contains(quoted) && !secret.contains(&format!("${{{quoted}"));
    let is_secret = |quoted: &str| quoted.len() > 3 && secrets.iter().any(|secret| quotes(secret, quoted));
    let parts = message
        .split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 && is_secret(part) { mask::HIDDEN } else { part });
    mask::hide(&parts.collect::<Vec<_>>().join("`")).into_owned()
}

type Secret = (Range<usize>, Kind);

/// The secrets in a file that no field's name marks. A small document is searched alone, and a large one by blocks, each
/// when a diagnostic first points into it.
#[derive(Default)]
pub(super) struct Recognised(OnceLock<Vec<OnceLock<Vec<Secret>>>>);

impl Recognised {
    const SMALL: usize = 1 << 10;
    const BLOCK: usize = 64 << 10;
    /// What tells that a line is secret may be as far away as the start of a private key.
    const OVERLAP: usize = 8 << 10;

    fn within(&self, text: &str, range: Range<usize>) -> Vec<Secret> {
        let overlapping = |found: &[Secret]| {
            let first = found.partition_point(|(secret, _)| secret.end <= range.start);
            found[first..].iter().take_while(|(secret, _)| secret.start < range.end).cloned().collect()
        };
        if let Some(document) = Self::small_document(text, &range) {
            return overlapping(&search(text, document));
        }
        let blocks = self.0.get_or_init(|| vec![OnceLock::new(); text.len() / Self::BLOCK + 1]);
        let number = range.start.min(text.len()) / Self::BLOCK;
        let start = text.floor_char_boundary((number * Self::BLOCK).saturating_sub(Self::OVERLAP));
        let end = text.floor_char_boundary((number + 1) * Self::BLOCK + Self::OVERLAP);
        overlapping(blocks[number].get_or_init(|| search(text, start..end)))
    }

    fn small_document(text: &str, range: &Range<usize>) -> Option<Range<usize>> {
        const MARKER: &[u8] = b"\n---\n";
        let (text, from) = (text.as_bytes(), range.start.saturating_sub(Self::SMALL));
        let start = from + memmem::rfind(text.get(from..range.start)?, MARKER)?;
        let after = text.get(range.end..text.len().min(start + Self::SMALL))?;
        Some(start..range.end + memmem::find(after, MARKER)? + 1)
    }
}

fn search(text: &str, range: Range<usize>) -> Vec<Secret> {
    let (start, block) = (range.start, &text[range]);
    // A line break in double quotes, without moving what follows.
    let unescaped = block.contains("\\n").then(|| block.replace("\\n", " \n"));
    let found = [Some(block), unescaped.as_deref()].into_iter().flatten().flat_map(|text| mask::find(text.as_bytes()));
    mask::merged(found.map(|(range, kind)| (start + range.start..start + range.end, kind)).collect())
}
