//! Syntax errors in words that name the cause.

use std::ops::Range;

use crate::diagnostic::{Code, Finding, Span};

pub(super) const MAX_DEPTH: usize = 128;

pub(super) fn too_deep(span: Span) -> Finding {
    Finding::error(Code::InputTooLarge, span, format!("this is nested more than {MAX_DEPTH} levels deep"))
        .help("flatten the document")
}

/// Parsers complain about bad indentation in their own words, and a line or so away from it.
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
    let odd_indent = [Some(own), next, own.checked_sub(1).map(line_start)].into_iter().flatten().find_map(|start| {
        let (index, first) = text[start..].char_indices().find(|&(_, character)| character != ' ')?;
        // A tab is fine inside a block of text.
        let is_odd = if first == '\t' { message.contains("tab") } else { first.is_whitespace() && !first.is_ascii() };
        is_odd.then_some((start + index, first))
    });
    let (offset, message) = match odd_indent {
        Some((offset, '\t')) => (offset, "this line is indented with a tab".to_owned()),
        Some((offset, other)) => {
            (offset, format!("this line is indented with U+{:04X}, which only looks like a space", u32::from(other)))
        }
        None => (offset, message.to_owned()),
    };
    Finding::error(Code::YamlSyntax, span_of(offset..offset), message)
        .help("check the indentation (spaces, not tabs), quotes and brackets here and just above")
}
