//! Syntax errors in words that name the cause.

use std::ops::Range;

use crate::diagnostic::{Code, Finding, Span};

pub(super) const MAX_DEPTH: usize = 128;

pub(super) fn too_deep(span: Span) -> Finding {
    Finding::error(Code::InputTooLarge, span, format!("this is nested more than {MAX_DEPTH} levels deep"))
        .help("flatten the document")
}

/// Parsers complain in their own words, and a line or so away from the cause.
pub(super) fn syntax_error(
    text: &str,
    offset: usize,
    message: &str,
    span_of: &dyn Fn(Range<usize>) -> Span,
) -> Finding {
    let offset = text.floor_char_boundary(offset);
    // The parser looks ahead through brackets, and meets its own limit before we meet ours.
    if message.contains("recursion limit") {
        return too_deep(span_of(offset..offset));
    }
    let line_start = |before: usize| text[..before].rfind('\n').map_or(0, |end| end + 1);
    let (own, next) = (line_start(offset), text[offset..].find('\n').map(|end| offset + end + 1));
    let nearby = [Some(own), next, own.checked_sub(1).map(line_start)].into_iter().flatten();
    let mut causes = nearby.filter_map(|start| {
        let (index, cause, help) = likely_cause(text[start..].lines().next()?, message)?;
        Some((start + index, cause, help))
    });
    let usual = "check the indentation, quotes and brackets here and just above";
    let (offset, message, help) = causes.next().unwrap_or((offset, message.to_owned(), usual));
    Finding::error(Code::YamlSyntax, span_of(offset..offset), message).help(help)
}

/// What editors and web pages leave in a line: where it is, what it is, and the fix.
fn likely_cause(line: &str, complaint: &str) -> Option<(usize, String, &'static str)> {
    let indent = line.len() - line.trim_start_matches(' ').len();
    // A tab is fine inside a block of text.
    if line[indent..].starts_with('\t') && complaint.contains("tab") {
        return Some((indent, "this line is indented with a tab".to_owned(), "indent it with spaces"));
    }
    if line.starts_with("```") {
        return Some((0, "this is a Markdown fence, not YAML".to_owned(), "remove the line"));
    }
    let is_false_space = |character: char| character.is_whitespace() && !character.is_ascii();
    let (index, space) = line.char_indices().find(|&(index, character)| {
        is_false_space(character) && (index == indent || line[..index].ends_with([':', '-']))
    })?;
    Some((index, format!("this is U+{:04X}, which only looks like a space", u32::from(space)), "type a plain space"))
}
