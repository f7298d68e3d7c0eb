//! The values of a Kubernetes Secret that stands in a text. They may have any name and look like anything.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

static WORD: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new("Secret"));
static KIND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(?:^( *)|[{,] *)"?kind"?: *["']?Secret["']?[ \r]*(?:$|[,}])"#));
static DATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(?:^( *)|[{,] *)"?(?:data|stringData)"?: *(?:\{([^}]*)\}|\r?$)"#));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("it is a pattern")
}

pub(super) fn secret_values(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    if WORD.find(text).is_none() {
        return found;
    }
    for end in memmem::find_iter(text, b"\n---").chain([text.len()]) {
        let (document, offset) = (&text[start..end], std::mem::replace(&mut start, end));
        if WORD.find(document).is_none() {
            continue;
        }
        let indent = |found: &regex::bytes::Captures<'_>| found.get(1).map(|spaces| spaces.len());
        // At another depth, it is a reference to one.
        let depths: std::collections::HashSet<_> = KIND.captures_iter(document).map(|kind| indent(&kind)).collect();
        for data in DATA.captures_iter(document).filter(|data| depths.contains(&indent(data))) {
            let values = match data.get(2) {
                Some(inside) => vec![inside.range()],
                None => block_values(document, data.get_match().end(), indent(&data).unwrap_or_default()),
            };
            found.extend(values.into_iter().map(|value| offset + value.start..offset + value.end));
        }
    }
    found.retain(|value| !value.is_empty());
    found
}

/// What follows each key of the map below `start`, line by line.
fn block_values(text: &[u8], mut start: usize, parent: usize) -> Vec<Range<usize>> {
    let (mut values, mut keys) = (Vec::new(), None);
    for line in text[start..].split_inclusive(|&byte| byte == b'\n') {
        let (at, content) = (start, line.trim_ascii());
        start += line.len();
        let indent = line.len() - line.trim_ascii_start().len();
        if content.is_empty() {
            continue;
        } else if indent <= parent {
            break;
        }
        let key = match *keys.get_or_insert(indent) == indent {
            true => memmem::find(content, b": ").map_or(content.len(), |colon| colon + 2),
            false => 0,
        };
        if !matches!(content[key..], [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']) {
            values.push(at + indent + key..at + indent + content.len());
        }
    }
    values
}
