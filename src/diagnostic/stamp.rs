//! Telling apart the copies of one text. A ClusterClass stamps objects for many Clusters out of the same lines.

use std::collections::{BTreeMap, BTreeSet};

use super::excerpt::Excerpt;
use super::{Code, Diagnostic, Finding, Severity, Sources, Span};

/// The Cluster that a copy was made for. [`Span::stamp`] counts these from 1.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub cluster: String,
    /// Of its name.
    pub span: Span,
}

impl Finding {
    pub fn stamped(self, stamp: u32) -> Self {
        Self { span: Span { stamp, ..self.span }, ..self }
    }

    /// The same mistake as a part of a larger one.
    pub fn restated(self, code: Code, message: impl FnOnce(&str) -> String) -> Self {
        Self { code, message: message(&self.message).into(), ..self }
    }

    pub fn into_error(self) -> Self {
        Self { severity: Severity::Error, ..self }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }
}

/// Diagnostics, each with the Clusters that it was found in.
#[derive(Default)]
pub(super) struct ByCluster(BTreeMap<Diagnostic, BTreeSet<(Excerpt, String)>>);

impl ByCluster {
    /// `locate` gives nothing for a finding that is silenced. It sees the Cluster, which may be what silences it.
    pub fn add(&mut self, mut finding: Finding, sources: &Sources, locate: impl FnOnce(Finding) -> Option<Diagnostic>) {
        let stamp = (finding.span.stamp as usize).checked_sub(1).and_then(|index| sources.stamps.get(index));
        finding.related.retain(|(span, _)| sources.file_at(*span).is_some());
        let position = finding.related.len();
        finding.related.extend(stamp.map(|stamp| (stamp.span, format!("for the Cluster `{}`", stamp.cluster))));
        if let Some(mut diagnostic) = locate(finding) {
            let cluster =
                stamp.filter(|_| position < diagnostic.related.len()).map(|_| diagnostic.related.remove(position));
            self.0.entry(diagnostic).or_default().extend(cluster);
        }
    }

    /// One mistake in a class is one diagnostic, however many Clusters it reaches.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let name = |(mut diagnostic, clusters): (Diagnostic, _)| {
            diagnostic.related.extend(clusters);
            diagnostic
        };
        self.0.into_iter().map(name).collect()
    }
}
