//! `capiler check`.

use capiler::compile;

use crate::arguments::Manifests;
use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::input;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    manifests: Manifests,
    /// Exit with 4 on a warning
    #[arg(long)]
    strict: bool,
}

pub fn run(arguments: &Check, console: &mut Console) -> Outcome {
    console.report_is_result();
    let sources = input::manifests(&arguments.manifests.paths, arguments.manifests.vars.as_deref(), None)?;
    let model = compile(sources, &arguments.manifests.options(None))?;
    console.report(model.report().clone());
    if arguments.strict && model.report().has_warnings() { Err(Failure::Warnings) } else { Ok(()) }
}
