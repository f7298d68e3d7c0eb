//! `capiler explain`.

use capiler::{Code, History};
use serde_json::{Value, json};

use crate::arguments::Output;
use crate::console::print;
use crate::failure::{Failure, Outcome};

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Explain {
    /// Such as duplicate-address, KMSv2 or cloud-provider. Without it, every code
    #[arg(value_name = "CODE|GATE|FLAG", allow_hyphen_values = true)]
    name: Option<String>,
}

pub fn run(arguments: &Explain, output: Output) -> Outcome {
    if output == Output::Sarif {
        return Err(Failure::Usage("SARIF is for diagnostics; use `-o text`, `json` or `markdown`".to_owned()));
    }
    let Some(written) = &arguments.name else {
        return print(match output {
            Output::Json => to_json(Code::ALL, &[]),
            Output::Markdown => reference(),
            _ => list(),
        });
    };
    // People paste `--flag=value` and `Gate=true`.
    let name = written.trim_start_matches('-').split('=').next().unwrap_or_default();
    let (codes, histories) = (Vec::from_iter(Code::from_name(name)), History::find(name));
    if codes.is_empty() && histories.is_empty() {
        let hint = nearest_code(name).map(Code::name).or(History::nearest(name));
        let hint =
            hint.map_or("`capiler explain` lists the codes".to_owned(), |meant| format!("did you mean `{meant}`?"));
        return Err(Failure::Usage(format!("no code, flag, gate, plugin or setting is named `{name}`; {hint}")));
    }
    let sections: Vec<_> = match output {
        Output::Json => return print(to_json(&codes, &histories)),
        Output::Markdown => {
            codes.into_iter().map(code_markdown).chain(histories.iter().map(history_markdown)).collect()
        }
        _ => codes.into_iter().map(code_text).chain(histories.iter().map(history_text)).collect(),
    };
    print(sections.join("\n"))
}

pub fn nearest_code(name: &str) -> Option<Code> {
    let distances = Code::ALL.iter().map(|&code| (strsim::osa_distance(name, code.name()), code));
    distances.filter(|&(distance, _)| distance <= 2).min().map(|(_, code)| code)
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
    let states: Vec<_> = history.by_minor().collect();
    let periods = states.chunk_by(|one, other| one.1 == other.1).filter_map(|period| {
        let (&(first, state), &(last, _)) = (period.first()?, period.last()?);
        Some((if first == last { first.to_owned() } else { format!("{first} to {last}") }, state))
    });
    periods.collect()
}

fn history_text(history: &History) -> String {
    let rows: String = periods(history).iter().map(|(minors, state)| format!("  {minors:12}  {state}\n")).collect();
    let advice = history.advice().map(|advice| format!("  Once it is gone, {advice}.\n")).unwrap_or_default();
    format!("{}: {}\n{rows}{advice}", history.name(), history.kind())
}

fn history_markdown(history: &History) -> String {
    let rows: String = periods(history).iter().map(|(minors, state)| format!("| {minors} | {state} |\n")).collect();
    let advice = history.advice().map(|advice| format!("\nOnce it is gone, {advice}.\n")).unwrap_or_default();
    format!("### `{}`: {}\n\n| Kubernetes | State |\n|---|---|\n{rows}{advice}", history.name(), history.kind())
}

fn to_json(codes: &[Code], histories: &[History]) -> String {
    let code = |code: &Code| json!({"code": code.name(), "summary": code.summary(), "reason": code.reason(), "example": code.example(), "fix": code.fix()});
    let history = |history: &History| {
        let minors: Value = history.by_minor().map(|(minor, state)| json!({"minor": minor, "state": state})).collect();
        json!({"name": history.name(), "kind": history.kind(), "minors": minors, "advice": history.advice()})
    };
    let (codes, names): (Value, Value) = (codes.iter().map(code).collect(), histories.iter().map(history).collect());
    format!("{:#}\n", json!({"formatVersion": 1, "codes": codes, "names": names}))
}
