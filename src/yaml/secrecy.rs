//! Which parts of a document no excerpt may show.

use std::ops::Range;

use super::Parser;
use crate::diagnostic::{SourceFile, closest};

/// Keys whose values never appear in an excerpt.
const SECRET_KEYS: &[&str] = &[
    "data",
    "stringData",
    "content",
    "additionalConfig",
    "inline",
    "passwd",
    "password_hash",
    "kubeConfig",
    "token",
    "tlsBootstrapToken",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// A misspelt key is reported, so its line will be shown.
pub(super) fn may_hold_secret(key: &str) -> bool {
    let is_like = |known: &&str| known.len().abs_diff(key.len()) < 2 && known.get(..2) == key.get(..2);
    SECRET_KEYS.iter().copied().filter(is_like).any(|known| closest(key, [known]).is_some())
}

impl Parser {
    /// Without a tree nothing says which values are secret, so all are if any might be.
    pub(super) fn hide_broken_document(&mut self, file: &SourceFile, range: Range<usize>) {
        let text = &file.text[range.clone()];
        let mentions = |key: &str| {
            let is_whole = |index: usize| {
                !text[..index].ends_with("meta") && !text[index + key.len()..].starts_with(char::is_alphanumeric)
            };
            text.match_indices(key).any(|(index, _)| is_whole(index))
        };
        if !SECRET_KEYS.iter().copied().chain(["Secret", "PRIVATE KEY"]).any(mentions) {
            return;
        }
        let mut start = range.start;
        for line in text.split_inclusive('\n') {
            let is_key = |key: &str| key.trim_start_matches([' ', '\t', '-']).chars().all(|c| c.is_ascii_alphabetic());
            let key = line.split_once(": ").or(line.split_once(":\n")).map(|(key, _)| key).filter(|key| is_key(key));
            self.secret_spans.push(file.span(start + key.map_or(0, str::len)..start + line.len()));
            start += line.len();
        }
    }
}
