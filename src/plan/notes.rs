//! What each stage has to say about one cluster's change.

use crate::diagnostic::{Code, Finding, Findings, Span};

#[derive(Default)]
pub(crate) struct Notes {
    /// These point into the new manifests.
    pub findings: Findings,
    /// These point into the previous ones, at what is gone.
    pub past: Findings,
    /// What `check` has said, and the plan says more fully.
    pub withdrawn: Vec<(Code, Span)>,
    pub unchecked: Vec<String>,
    /// Whether an edit is among those.
    pub is_partial: bool,
    /// What cannot be undone.
    pub final_acts: Vec<String>,
}

impl Notes {
    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Makes an error of a warning that the check has given.
    pub fn raise(&mut self, warning: Finding) {
        self.withdrawn.push(warning.key());
        self.report(warning.into_error());
    }

    pub fn report_past(&mut self, finding: Finding) {
        self.past.push(finding);
    }

    /// An edit whose effect is not known.
    pub fn unjudged(&mut self, what: impl Into<String>) {
        self.is_partial = true;
        self.unchecked(what);
    }

    pub fn unchecked(&mut self, what: impl Into<String>) {
        let what = what.into();
        if !self.unchecked.contains(&what) {
            self.unchecked.push(what);
        }
    }
}

impl Extend<Finding> for Notes {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.report(finding));
    }
}
