//! `capiler explain`.

use std::fmt::Write;

use capiler::Code;

use crate::arguments::Output;
use crate::console::print;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Explain {
    /// Such as duplicate-address. Without it, every code
    #[arg(value_name = "CODE|GATE|FLAG", allow_hyphen_values = true)]
    name: Option<String>,
}

pub fn run(arguments: &Explain, _: Output) -> Outcome {
    let Some(name) = &arguments.name else { return print(reference()) };
    print(section(Code::from_name(name).ok_or_else(|| Failure::Usage(format!("`{name}` is not a code")))?))
}

/// `docs/diagnostics.md`.
fn reference() -> String {
    let mut page = "# Diagnostic codes\n\n\
        `capiler explain -o markdown` writes this page, and `capiler explain CODE` prints one entry.\n\
        [check.md](check.md) covers severities and how to silence a code.\n"
        .to_owned();
    for codes in Code::ALL.chunk_by(|one, other| one.subject() == other.subject()) {
        _ = write!(page, "\n## {}\n", codes[0].subject());
        page.extend(codes.iter().map(|&code| format!("\n{}", section(code))));
    }
    page
}

fn section(code: Code) -> String {
    let language = if code.example().starts_with("capiler ") { "sh" } else { "yaml" };
    let (summary, reason, example, fix) = (code.summary(), code.reason(), code.example(), code.fix());
    format!("### {code}\n\n{summary} {reason}\n\n```{language}\n{example}\n```\n\n**Fix:** {fix}\n")
}
