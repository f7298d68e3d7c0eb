//! Picking among findings and diagnostics, for a plan that goes on past some errors and knows more than `check`.

use std::collections::HashSet;

use super::{Code, Diagnostic, Finding, Findings, Report, Span};

impl Finding {
    pub fn key(&self) -> (Code, Span) {
        (self.code, self.span)
    }

    pub fn says_the_same(&self, other: &Self) -> bool {
        self.message == other.message
    }
}

impl Findings {
    pub fn retain(&mut self, is_kept: impl Fn(Code, Span) -> bool) {
        self.list.retain(|finding| is_kept(finding.code, finding.span));
        // One that was taken back may come again, as with another severity.
        self.seen.retain(|&(code, span, _)| is_kept(code, span));
    }

    pub fn places_of(&self, code: Code) -> HashSet<Span> {
        self.list.iter().filter(|finding| finding.code == code).map(|finding| finding.span).collect()
    }

    /// The codes of the errors, each with whether the user may silence it.
    pub fn errors(&self) -> impl Iterator<Item = (Code, bool)> {
        self.list.iter().filter(|finding| finding.is_error()).map(|finding| (finding.code, finding.is_allowable))
    }
}

impl Report {
    pub(crate) fn filtered(&self, is_kept: impl FnMut(&&Diagnostic) -> bool) -> Self {
        Self { diagnostics: self.diagnostics().iter().filter(is_kept).cloned().collect() }
    }

    /// Many reports as one, sorted once.
    pub(crate) fn gathered(reports: Vec<Self>) -> Self {
        Self::default()
            .merged(Self { diagnostics: reports.into_iter().flat_map(|report| report.diagnostics).collect() })
    }
}
