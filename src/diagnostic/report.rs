//! Diagnostics as callers get them, and their text form.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::excerpt::{Excerpt, hide_in_message};
use super::printable::{printable, printable_in_place};
use super::stamp::ByCluster;
use super::{Code, Finding, Findings, Sources};

/// A mistake in each slot of a large pool must not fill the terminal.
const MAX_RELATED_EXCERPTS: usize = 6;

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It would fail, or lose data.
    Error,
    /// The output is as asked, but probably not as meant.
    Warning,
    /// Worth knowing.
    Note,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Whether text is styled for a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Color {
    /// Plain text.
    Never,
    /// ANSI colours.
    Always,
}

/// One complaint about the input. No part of it shows a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    severity: Severity,
    pub(super) place: Option<Excerpt>,
    code: Code,
    message: String,
    pub(super) related: Vec<(Excerpt, String)>,
    help: Option<String>,
}

impl Diagnostic {
    /// The stable code, for programs to branch on.
    pub fn code(&self) -> Code {
        self.code
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to fix it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The name given to [`Sources::add`].
    pub fn file(&self) -> Option<&str> {
        self.place.as_ref().map(|place| place.file.as_str())
    }

    /// The line, from 1.
    pub fn line(&self) -> Option<usize> {
        self.place.as_ref().map(|place| place.line)
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> Option<usize> {
        self.place.as_ref().map(|place| place.column)
    }

    fn group(&self) -> Group<'_> {
        fn snippet(excerpt: &Excerpt) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
            Snippet::source(printable_in_place(&excerpt.text)).line_start(excerpt.line).path(printable(&excerpt.file))
        }
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let primary = self.place.iter().map(|at| snippet(at).annotation(AnnotationKind::Primary.span(at.highlight())));
        let (shown, rest) = self.related.split_at(self.related.len().min(MAX_RELATED_EXCERPTS));
        let related = (shown.iter())
            .map(|(at, label)| snippet(at).annotation(AnnotationKind::Context.span(at.highlight()).label(label)));
        let rest = (!rest.is_empty()).then(|| format!("and {} more places, which `-o json` lists", rest.len()));
        Group::with_title(level.primary_title(&self.message).id(self.code.name()))
            .elements(primary.chain(related))
            .elements(rest.map(|rest| Level::NOTE.message(rest)))
            .elements(self.help.iter().map(|help| Level::HELP.message(help)))
    }
}

/// Diagnostics, errors first and then in file order. It prints as rustc's do.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Report {
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Report {
    pub(crate) fn new(findings: &Findings, sources: &Sources) -> Self {
        let locate = |finding: Finding| {
            let at = |span| Excerpt::new(sources, span, finding.narrowing.as_deref());
            let shown = |text: &str| printable(&hide_in_message(text, sources, finding.span));
            // The earliest by file name comes first, so that the order of the files does not matter.
            let mut places: Vec<_> =
                [finding.span].iter().chain(&finding.repeats).filter_map(|&span| at(span)).collect();
            places.sort();
            places.dedup();
            let mut places = places.into_iter();
            let related = (finding.related.iter())
                .filter_map(|(span, label)| Some((Excerpt::new(sources, *span, None)?, shown(label))));
            Diagnostic {
                severity: finding.severity,
                place: places.next(),
                code: finding.code,
                message: shown(&finding.message),
                related: related.chain(places.map(|place| (place, "and here".to_owned()))).collect(),
                help: finding.help.as_deref().map(shown),
            }
        };
        let mut located = ByCluster::default();
        for finding in findings.grouped() {
            located.add(finding, sources, |finding| sources.allowances.apply(finding).map(locate));
        }
        Self { diagnostics: located.into_diagnostics() }
    }

    /// The diagnostics in order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.first().is_some_and(|worst| worst.severity == Severity::Error)
    }

    /// Whether any diagnostic is a warning.
    pub fn has_warnings(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Warning)
    }

    /// Both reports as one, without repeats.
    #[must_use]
    pub fn merged(mut self, other: Self) -> Self {
        self.diagnostics.extend(other.diagnostics);
        self.diagnostics.sort();
        self.diagnostics.dedup();
        self
    }

    /// The report for people, with source excerpts.
    pub fn to_text(&self, color: Color) -> String {
        let renderer = match color {
            Color::Never => Renderer::plain(),
            Color::Always => Renderer::styled(),
        };
        self.diagnostics.iter().map(|diagnostic| renderer.render(&[diagnostic.group()]) + "\n\n").collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_text(Color::Never).trim_end())
    }
}

impl fmt::Debug for Report {
    /// The same as `Display`, so that `?` in `main` and `unwrap` print something readable.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Report {}
