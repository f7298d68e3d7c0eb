//! `capiler explain`.

use capiler::{Explanation, Report};

use crate::arguments::Output;
use crate::console::print;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Explain {
    /// Such as duplicate-address, KMSv2 or cloud-provider. Without it, every code
    #[arg(value_name = "CODE|GATE|FLAG", allow_hyphen_values = true)]
    name: Option<String>,
}

pub fn run(arguments: &Explain, output: Output) -> Outcome {
    let explanation = match &arguments.name {
        Some(name) => Explanation::of(name).map_err(|report| Failure::Usage(one_line(&report)))?,
        None => Explanation::of_all_codes(),
    };
    match output {
        Output::Text => print(explanation.to_text()),
        Output::Json => print(explanation.to_json()),
        Output::Markdown => print(explanation.to_markdown()),
        Output::Sarif => {
            Err(Failure::Usage("SARIF is for diagnostics; use `-o text`, `json` or `markdown`".to_owned()))
        }
    }
}

fn one_line(report: &Report) -> String {
    let parts = report.diagnostics().iter().flat_map(|found| [found.message()].into_iter().chain(found.help()));
    parts.collect::<Vec<_>>().join("; ")
}
