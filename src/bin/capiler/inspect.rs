//! `capiler inspect`.

use std::path::PathBuf;

use capiler::Inspection;
use clap::Args;
use serde_json::json;

use crate::arguments::Output;
use crate::console::{Console, print};
use crate::failure::{Doing, Outcome};
use crate::{input, items};

#[derive(Args)]
pub struct Inspect {
    /// Cloud-config or Ignition: raw, gzipped, in base64 or in a Secret. Give - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Print this file or unit of the node, or the commands under a field such as runcmd
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Do not hide keys, tokens and passwords
    #[arg(long)]
    show_secrets: bool,
}

pub fn run(arguments: &Inspect, console: &mut Console) -> Outcome {
    let (path, name) = (&arguments.path, input::display_name(&arguments.path));
    let inspection = Inspection::new(&name, input::read(path).doing("read", path)?)?;
    let listed = if arguments.show_secrets { inspection.items_with_secrets() } else { inspection.items() };
    match (&arguments.file, console.output) {
        (Some(path), _) => {
            let content = items::file(&listed, path, &name)?;
            if content != items::file(&inspection.items_with_secrets(), path, &name)? {
                console.say("secrets in this file are hidden; `--show-secrets` prints them".to_owned());
            }
            print(content)
        }
        (None, Output::Json) => print(items::to_json(json!({"description": inspection.description()}), &listed)),
        (None, _) => print(items::table(&format!("{name}: {}", inspection.description()), &listed)),
    }
}
