//! Headings, lists and tables, printed as plain text or as Markdown.

use std::fmt::Write;

use crate::diagnostic::{Color, Report, is_unprintable, markdown_block, markdown_cell, printable};

/// A comment on a pull request holds 65,536 characters.
const MAX_MARKDOWN_ITEMS: usize = 100;

pub(crate) enum Block<'p> {
    Title(String),
    Line(String),
    Bullets(Vec<String>),
    /// The first row names the columns.
    Table(Vec<Vec<String>>),
    Numbered(Vec<Item<'p>>),
    Diff(&'p str),
}

/// A numbered line, and under it further lines, each with its commands.
pub(crate) struct Item<'p> {
    pub text: String,
    pub details: Vec<(String, Option<&'p str>)>,
}

pub(crate) struct Page<'p> {
    pub blocks: Vec<Block<'p>>,
    pub report: &'p Report,
    pub verdict: String,
}

/// For commands and diffs, whose tabs count. The input must not be able to drive a terminal.
fn push_plain(text: &mut String, plain: &str) {
    text.push_str(&plain.replace(|character| is_unprintable(character) && !"\n\t".contains(character), "\u{fffd}"));
}

fn push_code(text: &mut String, indent: &str, line: &str) {
    text.push_str(indent);
    push_plain(text, line.trim_end());
    text.push('\n');
}

/// Indented, a here-document would not end, and a manifest in a here-string would be other YAML.
fn holds_document(command: &str) -> bool {
    command.contains("<<'") || command.contains(" - <<<")
}

/// `format!` panics at a width above 65,535.
fn padded(cell: &str, width: usize) -> String {
    format!("{cell}{}", " ".repeat(width.saturating_sub(cell.chars().count())))
}

fn push_line(text: &mut String, indent: &str, line: &str) {
    text.extend([indent, printable(line).trim_end(), "\n"]);
}

impl Page<'_> {
    pub fn to_text(&self, color: Color) -> String {
        let style = |code: &str| {
            if color == Color::Always { [format!("\x1b[{code}m"), "\x1b[0m".to_owned()] } else { Default::default() }
        };
        let (mut text, [bold, plain]) = (String::new(), style("1"));
        for block in &self.blocks {
            match block {
                Block::Title(title) | Block::Line(title) => {
                    let gap = if text.is_empty() { "" } else { "\n" };
                    text.extend([gap, &bold, if matches!(block, Block::Title(_)) { "== " } else { "" }]);
                    text.extend([&printable(title), &plain, "\n"]);
                }
                Block::Bullets(lines) => lines.iter().for_each(|line| push_line(&mut text, "  - ", line)),
                Block::Table(rows) => {
                    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
                    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
                    for row in rows {
                        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| padded(cell, width)).collect();
                        push_line(&mut text, "  ", &cells.join("  "));
                    }
                }
                Block::Numbered(items) => {
                    for (number, item) in (1..).zip(items) {
                        _ = write!(text, "{number:>3}. ");
                        push_line(&mut text, "", &item.text);
                        for (line, command) in &item.details {
                            (!line.is_empty()).then(|| push_line(&mut text, "       ", line));
                            let indent = if command.is_some_and(holds_document) { "" } else { "         " };
                            command
                                .iter()
                                .flat_map(|command| command.lines())
                                .for_each(|line| push_code(&mut text, indent, line));
                        }
                    }
                }
                Block::Diff(diff) => {
                    for line in diff.lines() {
                        let [start, end] = match line.as_bytes().first() {
                            Some(b'+') => style("32"),
                            Some(b'-') => style("31"),
                            _ => Default::default(),
                        };
                        text.extend(["  ", &start]);
                        push_plain(&mut text, line);
                        text.extend([&end, "\n"]);
                    }
                }
            }
        }
        let gap = if text.is_empty() { "" } else { "\n" };
        text.extend([gap, &self.report.to_text(color), &bold, &self.verdict, &plain, "\n"]);
        text
    }

    pub fn to_markdown(&self) -> String {
        let mut page = format!("**{}**\n", markdown_cell(&self.verdict));
        if !self.report.diagnostics().is_empty() {
            // The report's first line is a tally, which the verdict repeats.
            page += self.report.to_markdown().split_once('\n').map_or("", |(_, rest)| rest);
        }
        for block in &self.blocks {
            page.push('\n');
            match block {
                Block::Title(title) => _ = writeln!(page, "### {}", markdown_cell(title)),
                Block::Line(line) => _ = writeln!(page, "**{}**", markdown_cell(line)),
                Block::Bullets(lines) => lines.iter().for_each(|line| _ = writeln!(page, "- {}", markdown_cell(line))),
                Block::Table(rows) => {
                    for (index, row) in rows.iter().take(MAX_MARKDOWN_ITEMS).enumerate() {
                        let cells: Vec<_> = row.iter().map(|cell| markdown_cell(cell)).collect();
                        _ = writeln!(page, "| {} |", cells.join(" | "));
                        page.extend((index == 0).then(|| format!("{}|\n", "|---".repeat(row.len()))));
                    }
                    note_rest(&mut page, rows.len());
                }
                Block::Numbered(items) => {
                    for (number, item) in (1..).zip(items.iter().take(MAX_MARKDOWN_ITEMS)) {
                        let (marker, mut details) = (format!("{number}. "), String::new());
                        for (line, command) in &item.details {
                            details.extend((!line.is_empty()).then(|| format!("- {}\n", markdown_cell(line))));
                            details.extend(command.map(|command| markdown_block("sh", command)));
                        }
                        _ = writeln!(page, "{marker}{}", markdown_cell(&item.text));
                        details.lines().for_each(|line| push_code(&mut page, &" ".repeat(marker.len()), line));
                    }
                    note_rest(&mut page, items.len());
                }
                Block::Diff(diff) => push_plain(&mut page, &markdown_block("diff", diff)),
            }
        }
        page
    }
}

fn note_rest(page: &mut String, total: usize) {
    if total > MAX_MARKDOWN_ITEMS {
        _ = writeln!(page, "\nThe text and JSON forms have {} more.", total - MAX_MARKDOWN_ITEMS);
    }
}
