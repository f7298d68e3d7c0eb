//! The one line of input that a diagnostic shows, with secrets masked.

use std::ops::Range;

use super::{Sources, Span};

/// Bytes kept on either side of the place, since a JSON manifest may be a single line.
const MARGIN: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Excerpt {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub text: String,
    highlight: (usize, usize),
}

impl Excerpt {
    /// If `words` are found in `span`, the place is the last. The message names it, so it is not masked.
    pub fn new(sources: &Sources, span: Span, words: &[String]) -> Option<Self> {
        let named = sources.find_words(span, words);
        let span = named.unwrap_or(span);
        let file = sources.file_at(span)?;
        let (written, place) = (file.written(), file.written_range(span));
        let (line, whole) = file.line_at(place.start);
        let start = place.start.min(whole.end);
        let shown = written.floor_char_boundary(start.saturating_sub(MARGIN)).max(whole.start)
            ..written.floor_char_boundary(start + MARGIN).min(whole.end);

        let mut hidden = sources.secrets_in(file, &shown);
        let likely = likely_secret(&written[shown.clone()]);
        hidden.extend(likely.map(|from| shown.start + from..shown.end));

        // One star for each byte keeps the offsets valid.
        let mut text = String::with_capacity(shown.len());
        for (index, character) in written[shown.clone()].char_indices() {
            let offset = shown.start + index;
            let is_named = named.is_some() && place.contains(&offset);
            let is_hidden = !is_named && hidden.iter().any(|range| range.contains(&offset));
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

/// Where a secret may start in text that no field name marks: in a command, a URL or a misspelt field.
fn likely_secret(line: &str) -> Option<usize> {
    let lower = line.to_ascii_lowercase();
    let after_word =
        ["passw", "pasw", "token", "secret", "bearer", "authkey", "apikey", "_key", "certificatekey", "auth_pass"]
            .iter()
            .flat_map(|word| lower.match_indices(word))
            .filter_map(|(index, _)| {
                let end = index + lower[index..].find(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))?;
                let value = lower[end..].trim_start_matches([':', '=', ' ', '"', '\'']);
                // `secret: {name: …}` is a reference, and `secrets, …` a resource.
                (!value.starts_with(['{', ',', ']', '.', '/'])).then_some(end)
            });
    let credentials = line.find("://").map(|index| index + 3).filter(|&index| line[index..].contains('@'));
    let password_hash = ["$1$", "$2b$", "$5$", "$6$", "$y$"].iter().filter_map(|prefix| line.find(prefix));
    let private_key = line.find("PRIVATE KEY");
    after_word.chain(credentials).chain(password_hash).chain(private_key).min()
}
