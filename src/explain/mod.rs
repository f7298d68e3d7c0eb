//! What a diagnostic's code means, and what each release does with a flag, a gate, a plugin or a setting.

use serde_json::{Value, json};

use crate::diagnostic::{Code, Finding, Report, Sources, Span, closest};
use crate::release::{Component, History, Names};

const WIDTH: usize = 100;

/// The reference on some codes and names.
#[derive(Clone, Debug)]
pub struct Explanation {
    codes: Vec<Code>,
    histories: Vec<History>,
}

impl Explanation {
    /// Of a code, or of each flag, feature gate, admission plugin and setting with this name.
    ///
    /// # Errors
    ///
    /// If nothing has the name.
    pub fn of(written: &str) -> Result<Self, Report> {
        // People paste `--flag=value` and `Gate=true`.
        let name = written.trim_start_matches('-').split('=').next().unwrap_or_default();
        let (codes, histories) = (Vec::from_iter(Code::from_name(name)), History::find(name));
        if !codes.is_empty() || !histories.is_empty() {
            return Ok(Self { codes, histories });
        }
        let meant = closest(name, Code::ALL.iter().map(|code| code.name())).or_else(|| History::nearest(name));
        let help =
            meant.map_or("`capiler explain` lists the codes".to_owned(), |meant| format!("did you mean `{meant}`?"));
        let message = format!("no code, flag, gate, plugin or setting is named `{name}`");
        Err(Report::new(&Finding::error(Code::InvalidValue, Span::NONE, message).help(help).into(), &Sources::new()))
    }

    /// Of every code.
    pub fn of_all_codes() -> Self {
        Self { codes: Code::ALL.to_vec(), histories: Vec::new() }
    }

    /// For a terminal. Of all codes, it gives a line each.
    pub fn to_text(&self) -> String {
        if self.codes == Code::ALL { list() } else { self.sections(code_text, history_text) }
    }

    /// For a page of a manual.
    pub fn to_markdown(&self) -> String {
        if self.codes == Code::ALL { reference() } else { self.sections(code_markdown, history_markdown) }
    }

    /// For programs: `{formatVersion, codes, names}`.
    pub fn to_json(&self) -> String {
        let code = |code: &Code| {
            json!({
                "code": code.name(),
                "summary": code.summary(),
                "reason": code.reason(),
                "example": code.example(),
                "fix": code.fix(),
            })
        };
        let history = |history: &History| {
            let minors: Value =
                history.states.iter().map(|(minor, state)| json!({"minor": minor, "state": state})).collect();
            let (kind, component) = match history.set {
                Names::Flags(component) => ("flag", Some(component)),
                Names::Gates => ("feature-gate", None),
                Names::KubeadmGates => ("kubeadm-feature-gate", None),
                Names::InitPhases => ("init-phase", None),
                Names::JoinPhases => ("join-phase", None),
                Names::AdmissionPlugins => ("admission-plugin", None),
                Names::KubeletFields => ("setting", Some(Component::Kubelet)),
                Names::KubeProxyFields => ("setting", Some(Component::KubeProxy)),
            };
            let component = component.map(Component::name);
            json!({"name": history.name, "kind": kind, "component": component, "minors": minors, "advice": history.advice})
        };
        let (codes, names): (Value, Value) =
            (self.codes.iter().map(code).collect(), self.histories.iter().map(history).collect());
        format!("{:#}\n", json!({"formatVersion": 1, "codes": codes, "names": names}))
    }

    fn sections(&self, code: fn(Code) -> String, history: fn(&History) -> String) -> String {
        self.codes.iter().copied().map(code).chain(self.histories.iter().map(history)).collect::<Vec<_>>().join("\n")
    }
}

fn subjects() -> impl Iterator<Item = &'static [Code]> {
    Code::ALL.chunk_by(|one, other| one.subject() == other.subject())
}

fn list() -> String {
    let width = Code::ALL.iter().map(|code| code.name().len()).max().unwrap_or_default();
    let subject = |codes: &[Code]| {
        let rows: String = codes.iter().map(|code| format!("  {:width$}  {}\n", code.name(), code.summary())).collect();
        format!("{}\n{rows}", codes[0].subject())
    };
    subjects().map(subject).collect::<Vec<_>>().join("\n")
}

/// `docs/diagnostics.md`.
fn reference() -> String {
    let head = "# Diagnostic codes\n\n\
        `capiler explain -o markdown` writes this page, and `capiler explain CODE` prints one entry.\n\
        [check.md](check.md) covers severities and how to silence a code.\n";
    let subject = |codes: &[Code]| {
        let sections: String = codes.iter().map(|&code| format!("\n{}", code_markdown(code))).collect();
        format!("\n## {}\n{sections}", codes[0].subject())
    };
    head.to_owned() + &subjects().map(subject).collect::<String>()
}

fn code_markdown(code: Code) -> String {
    let language = if code.example().starts_with("capiler ") { "sh" } else { "yaml" };
    let (summary, reason, example, fix) = (code.summary(), code.reason(), code.example(), code.fix());
    format!("### {code}\n\n{summary} {reason}\n\n```{language}\n{example}\n```\n\n**Fix:** {fix}\n")
}

fn code_text(code: Code) -> String {
    let example: String = code.example().lines().map(|line| format!("    {line}\n")).collect();
    let [summary, reason, fix] =
        [format!("{code}: {}", code.summary()), code.reason().to_owned(), format!("Fix: {}", code.fix())]
            .map(|text| wrapped(&text));
    format!("{summary}\n\n{reason}\n\nExample:\n{example}\n{fix}\n")
}

fn wrapped(text: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

/// Minors that are alike, such as `1.29 to 1.31`, with their state.
fn periods(history: &History) -> Vec<(String, &str)> {
    let periods = history.states.chunk_by(|one, other| one.1 == other.1).filter_map(|period| {
        let ((first, state), (last, _)) = (period.first()?, period.last()?);
        Some((if first == last { first.to_owned() } else { format!("{first} to {last}") }, state.as_str()))
    });
    periods.collect()
}

fn history_text(history: &History) -> String {
    let rows: String = periods(history).iter().map(|(minors, state)| format!("  {minors:12}  {state}\n")).collect();
    let advice = history.advice.map(|advice| format!("  Once it is gone, {advice}.\n")).unwrap_or_default();
    format!("{}: {}\n{rows}{advice}", history.name, history.set.noun())
}

fn history_markdown(history: &History) -> String {
    let rows: String = periods(history).iter().map(|(minors, state)| format!("| {minors} | {state} |\n")).collect();
    let advice = history.advice.map(|advice| format!("\nOnce it is gone, {advice}.\n")).unwrap_or_default();
    format!("### `{}`: {}\n\n| Kubernetes | State |\n|---|---|\n{rows}{advice}", history.name, history.set.noun())
}
