//! `capiler inspect`.

use std::path::PathBuf;

use clap::Args;

use crate::console::Console;
use crate::failure::{Doing, Outcome};
use crate::{input, show};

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
    let hidden = capiler::inspect(&name, input::read(path).doing("read", path)?)?;
    let whole = hidden.clone().with_secrets();
    let shown = if arguments.show_secrets { &whole } else { &hidden };
    if arguments.file.as_ref().is_some_and(|path| shown.file(path) != whole.file(path)) {
        console.say("secrets in this file are hidden; `--show-secrets` prints them".to_owned());
    }
    show::print_contents(shown, arguments.file.as_deref(), &name, console)
}
