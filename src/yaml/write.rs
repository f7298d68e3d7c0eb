//! Values to YAML that reads back the same in YAML 1.1 and 1.2, with or without a Jinja pass first.
//!
//! No crate does the last part. cloud-init expands a template as text and only then parses it, so
//! an expression must stand unescaped in a literal block, and `{{` in any other text must not stand
//! at all. Lines are never folded.

use std::fmt::Write;

use memchr::{memchr_iter, memchr3};

use super::{Map, Value};
use crate::memo::Memo;

/// Readers give up looking for a key's `:` after 1,024 characters, and an escape takes up to six.
const MAX_SIMPLE_KEY_BYTES: usize = 160;
/// A longer script is not remembered.
const MAX_SHARED_BYTES: usize = 32 << 10;

pub(crate) fn write_document(document: &Map<'_>) -> String {
    write_documents(std::slice::from_ref(document))
}

/// If any document holds a template, all other text is shielded from Jinja.
pub(crate) fn write_documents(documents: &[Map<'_>]) -> String {
    append_documents(String::with_capacity(512), documents)
}

/// The same after `out`, which may have room for them.
pub(crate) fn append_documents(out: String, documents: &[Map<'_>]) -> String {
    let mut writer = Writer { out, shield: documents.iter().any(Map::has_template) };
    for (index, document) in documents.iter().enumerate() {
        if index > 0 {
            writer.out.push_str("---\n");
        }
        if document.is_empty() {
            writer.out.push_str("{}\n");
        }
        writer.entries(document, 0);
    }
    writer.out
}

/// Whether Jinja would see the start of an expression, a statement or a comment.
pub(crate) fn has_jinja_marker(text: &str) -> bool {
    memchr_iter(b'{', text.as_bytes()).any(|index| matches!(text.as_bytes().get(index + 1), Some(b'{' | b'%' | b'#')))
}

/// Whether a literal block can hold every character.
pub(crate) fn fits_block(text: &str) -> bool {
    let is_simple = |byte: u8| (b' '..=b'~').contains(&byte) || byte == b'\n';
    // The first test has no early exit, so that it vectorises.
    text.bytes().fold(true, |all, byte| all & is_simple(byte))
        || text.chars().all(|character| matches!(character, '\n' | '\t') || is_printable(character))
}

fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_plain(text: &str) -> bool {
    const RESERVED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b'-'))
        && (text.len() > "false".len() || !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text)))
}

struct Writer {
    out: String,
    shield: bool,
}

impl Writer {
    /// The caller has written the first line's indentation.
    fn entries(&mut self, map: &Map<'_>, indent: usize) {
        for (index, (key, value)) in map.0.iter().enumerate() {
            self.indent(if index == 0 { 0 } else { indent });
            if key.len() > MAX_SIMPLE_KEY_BYTES {
                self.out.push_str("? ");
                self.inline(key);
                self.out.push('\n');
                self.indent(indent);
            } else {
                self.inline(key);
            }
            self.out.push(':');
            let nested = match value {
                Value::Map(map) if !map.is_empty() => indent + 2,
                Value::List(items) if !items.is_empty() => indent,
                _ => {
                    self.out.push(' ');
                    self.value(value, indent + 2);
                    continue;
                }
            };
            self.out.push('\n');
            self.indent(nested);
            self.value(value, nested);
        }
    }

    /// Writes a value and its final newline. Any further lines start at `indent`.
    fn value(&mut self, value: &Value<'_>, indent: usize) {
        match value {
            Value::Map(map) if !map.is_empty() => return self.entries(map, indent),
            Value::List(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.indent(if index == 0 { 0 } else { indent });
                    self.out.push_str("- ");
                    self.value(item, indent + 2);
                }
                return;
            }
            Value::Template(text) => return self.template(text, indent),
            Value::Text(text) if text.starts_with("#!") && text.len() <= MAX_SHARED_BYTES => {
                return self.script(text, indent);
            }
            Value::Text(text) => return self.text(text, indent),
            Value::Map(_) => self.out.push_str("{}"),
            Value::List(_) => self.out.push_str("[]"),
            Value::Null => self.out.push_str("null"),
            Value::Bool(value) => _ = write!(self.out, "{value}"),
            Value::Int(value) => _ = write!(self.out, "{value}"),
            // YAML 1.1 needs the point, and misreads an exponent without a sign.
            Value::Float(value) if value.fract() == 0.0 => _ = write!(self.out, "{value:.1}"),
            Value::Float(value) => _ = write!(self.out, "{value}"),
        }
        self.out.push('\n');
    }

    fn text(&mut self, text: &str, indent: usize) {
        if self.suits_block(text) {
            return self.block(text, indent, false);
        }
        self.inline(text);
        self.out.push('\n');
    }

    /// Scripts are most of the bytes, and a pool's machines share nearly all of them.
    fn script(&mut self, text: &str, indent: usize) {
        thread_local!(static WRITTEN: Memo<(String, usize, bool)> = const { Memo::new() });
        let shield = self.shield;
        let is_same = |known: &(String, usize, bool)| (&*known.0, known.1, known.2) == (text, indent, shield);
        let write = |out: &mut String| {
            let mut writer = Self { out: std::mem::take(out), shield };
            writer.text(text, indent);
            *out = writer.out;
            (text.to_owned(), indent, shield)
        };
        WRITTEN.with(|memo| memo.append(&mut self.out, text.len(), is_same, write));
    }

    /// A block is for text that quoting would make hard to read, where all readers agree on it.
    fn suits_block(&self, text: &str) -> bool {
        memchr3(b'\n', b'"', b'\\', text.as_bytes()).is_some()
            && !text.starts_with([' ', '\t', '\n'])
            && !text.ends_with("\n\n")
            && fits_block(text)
            && !(self.shield && has_jinja_marker(text))
    }

    fn template(&mut self, text: &str, indent: usize) {
        // A `-` at either end would strip the white space that the YAML around it needs.
        let guard = |strips: bool| if strips { "{{ '' }}" } else { "" };
        let body = text.trim_end_matches('\n');
        let before = guard(["{{-", "{%-", "{#-"].iter().any(|start| body.trim_start().starts_with(start)));
        let after = guard(["-}}", "-%}", "-#}"].iter().any(|end| body.trim_end().ends_with(end)));
        let text = &[before, body, after, &text[body.len()..]].concat();
        // The line after a statement starts with the statement's indentation too.
        let is_indented = text.starts_with([' ', '\t', '\n'])
            || !before.is_empty()
            || text.starts_with("{%")
            || text.starts_with("{#");
        self.block(text, indent, is_indented);
        // Jinja eats the newline after a final `%}` or `#}`, which would join the next line to this one.
        if text.trim_end_matches('\n').ends_with("%}") || text.trim_end_matches('\n').ends_with("#}") {
            self.out.push('\n');
        }
    }

    fn block(&mut self, text: &str, indent: usize, states_indent: bool) {
        self.out.push('|');
        if states_indent {
            self.out.push('2');
        }
        self.out.push_str(if text.ends_with('\n') { "\n" } else { "-\n" });
        let mut start = 0;
        for end in memchr_iter(b'\n', text.as_bytes()).chain((!text.ends_with('\n')).then_some(text.len())) {
            let line = &text[std::mem::replace(&mut start, end + 1)..end];
            self.indent(if line.is_empty() { 0 } else { indent });
            self.out.push_str(line);
            self.out.push('\n');
        }
    }

    fn inline(&mut self, text: &str) {
        if is_plain(text) {
            return self.out.push_str(text);
        }
        let is_special = |byte| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\' | b'{');
        let mut rest = text;
        self.out.push('"');
        loop {
            let (ordinary, special) = rest.split_at(rest.bytes().position(is_special).unwrap_or(rest.len()));
            self.out.push_str(ordinary);
            let Some(character) = special.chars().next() else { break };
            rest = &special[character.len_utf8()..];
            match character {
                '"' => self.out.push_str("\\\""),
                '\\' => self.out.push_str("\\\\"),
                '\n' => self.out.push_str("\\n"),
                '\t' => self.out.push_str("\\t"),
                '{' if self.shield && rest.starts_with(['{', '%', '#']) => self.out.push_str("\\x7B"),
                _ if is_printable(character) => self.out.push(character),
                _ => _ = write!(self.out, "\\u{:04X}", u32::from(character)),
            }
        }
        self.out.push('"');
    }

    fn indent(&mut self, columns: usize) {
        match "                ".get(..columns) {
            Some(spaces) => self.out.push_str(spaces),
            None => self.out.extend(std::iter::repeat_n(' ', columns)),
        }
    }
}
