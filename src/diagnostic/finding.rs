//! Complaints as the phases make them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::place::Narrowing;
use super::{Code, Severity, Span};

/// Several for each node of a large cluster.
const MAX_FINDINGS: usize = 20_000;

/// One complaint. Its text is lower case, uses the user's field names and never holds a secret.
#[derive(Clone, Debug)]
#[must_use]
pub(crate) struct Finding {
    pub(super) code: Code,
    pub(super) severity: Severity,
    pub(super) message: Box<str>,
    pub(super) span: Span,
    /// Other places with the very same mistake.
    pub(super) repeats: Vec<Span>,
    pub(super) narrowing: Option<Box<Narrowing>>,
    pub(super) related: Vec<(Span, String)>,
    pub(super) help: Option<String>,
    /// Whether the output is still as the manifests ask, so that the user may silence even an error.
    pub(super) is_allowable: bool,
}

impl Finding {
    pub fn new(severity: Severity, code: Code, span: Span, message: impl Into<String>) -> Self {
        let (repeats, narrowing, related) = Default::default();
        let message = message.into().into_boxed_str();
        Self { code, severity, message, span, repeats, narrowing, related, help: None, is_allowable: false }
    }

    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, span, message)
    }

    pub fn warning(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, span, message)
    }

    pub fn note(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, span, message)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn code(&self) -> Code {
        self.code
    }

    /// One finding for all of `places`. Nothing if there are none.
    pub fn at_each(self, places: impl IntoIterator<Item = Span>) -> Option<Self> {
        let mut places = places.into_iter();
        Some(Self { span: places.next()?, repeats: places.collect(), ..self })
    }

    /// Adds another place that is involved.
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Points at the first of `words` within the span, then at the next after that, and so on.
    pub fn at_words<W: Into<String>>(mut self, words: impl IntoIterator<Item = W>) -> Self {
        let mut all = if let Some(Narrowing::Words(first)) = self.narrowing.map(|own| *own) { first } else { vec![] };
        all.extend(words.into_iter().map(Into::into));
        self.narrowing = Some(Box::new(Narrowing::Words(all)));
        self
    }

    pub fn allowable(mut self) -> Self {
        self.is_allowable = true;
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the candidate nearest to `written` as the fix, or `otherwise` if none is near.
    pub fn suggest<'a>(
        self,
        written: &str,
        candidates: impl IntoIterator<Item = &'a str>,
        otherwise: impl Into<String>,
    ) -> Self {
        match closest(written, candidates) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self.help(otherwise),
        }
    }
}

/// Collects findings, keeping one for each cause.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub(super) list: Vec<Finding>,
    pub(super) seen: HashSet<(Code, Span, Box<str>)>,
    stood_in: BTreeSet<Span>,
    has_gaps: bool,
    follows_errors: bool,
}

impl Findings {
    /// For work on another thread, whose findings are then appended to these.
    pub fn branch(&self) -> Self {
        Self { follows_errors: self.has_errors(), ..Self::default() }
    }

    pub fn push(&mut self, finding: Finding) {
        let is_consequence = self.stood_in.contains(&finding.span);
        if !is_consequence {
            self.record(finding);
        }
    }

    fn record(&mut self, finding: Finding) {
        if self.is_full() || !self.seen.insert((finding.code, finding.span, finding.message.clone())) {
            return;
        }
        self.has_gaps |= finding.is_error() && !finding.is_allowable;
        self.list.push(finding);
        if self.is_full() {
            self.has_gaps = true;
            let message = format!("there are more than {MAX_FINDINGS} problems, and the rest are left out");
            self.list.push(
                Finding::error(Code::InputTooLarge, Span::NONE, message)
                    .help("mend these first, or pass fewer clusters at once"),
            );
        }
    }

    /// Whether the input has been refused for its number of problems, so that looking for more is of no use.
    pub fn is_full(&self) -> bool {
        self.list.len() >= MAX_FINDINGS
    }

    /// Records an error after which the reader made a value up. Complaints about that value are dropped.
    pub fn push_final(&mut self, finding: Finding) {
        if !self.is_full() && (self.stood_in.insert(finding.span) || finding.code == Code::MissingField) {
            self.record(finding);
        }
    }

    /// Drops all complaints, past and future, about values that are only placeholders.
    pub fn excuse(&mut self, places: BTreeSet<Span>) {
        if !places.is_empty() && !self.is_full() {
            self.list.retain(|finding| !places.contains(&finding.span));
            self.has_gaps = self.list.iter().any(|finding| finding.is_error() && !finding.is_allowable);
            self.stood_in.extend(places);
        }
    }

    /// Adds what rules found, which is all allowable. One complaint made in several places becomes one finding.
    pub fn append_verdicts(&mut self, mut verdicts: Self) {
        verdicts.list.retain(|verdict| !self.stood_in.contains(&verdict.span));
        let mut merged: Vec<Finding> = Vec::new();
        let mut positions = HashMap::new();
        for verdict in verdicts.list {
            let key = (verdict.code, verdict.severity, verdict.message.clone());
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                Some(first) => first.repeats.push(verdict.span),
                None => merged.push(verdict.allowable()),
            }
        }
        merged.into_iter().for_each(|finding| self.push(finding));
    }

    /// The value, or nothing after recording why there is none.
    pub fn take<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        result.map_err(|finding| self.push(finding)).ok()
    }

    /// The findings, with one for all the places of a mistake that is found in each slot or pool anew.
    pub(super) fn grouped(&self) -> Vec<Finding> {
        const REPEATED: [Code; 3] = [Code::InvalidAddress, Code::DuplicatePath, Code::GeneratedFileReplaced];
        let (mut grouped, mut positions) = (Vec::<Finding>::new(), HashMap::new());
        for finding in &self.list {
            let key = (finding.code, finding.severity, finding.is_allowable, &finding.message);
            let is_repeated = REPEATED.contains(&finding.code);
            let position = if is_repeated { *positions.entry(key).or_insert(grouped.len()) } else { grouped.len() };
            match grouped.get_mut(position) {
                Some(first) => first.repeats.extend([finding.span].iter().chain(&finding.repeats)),
                None => grouped.push(finding.clone()),
            }
        }
        grouped
    }

    pub fn append(&mut self, other: Self) {
        other.list.into_iter().for_each(|finding| self.push(finding));
        self.stood_in.extend(other.stood_in);
    }

    /// Whether something could not be read, and so may be missing from the model.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn has_errors(&self) -> bool {
        self.follows_errors || self.list.iter().any(Finding::is_error)
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}

impl IntoIterator for Findings {
    type Item = Finding;
    type IntoIter = std::vec::IntoIter<Finding>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl From<Finding> for Findings {
    fn from(finding: Finding) -> Self {
        let mut findings = Self::default();
        findings.push(finding);
        findings
    }
}

/// The candidate that `written` is most likely a misspelling of.
pub(crate) fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    let tolerance = (written.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(written.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&written, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// `` `a`, `b` or `c` ``
pub(crate) fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
}
