//! The `capiler` command. It gathers input, calls the library, and stores what that gives.

mod arguments;
mod check;
mod console;
mod expand;
mod explain;
mod failure;
mod help;
mod images;
mod input;
mod inspect;

mod output;
mod plan;
mod programs;
mod progress;
mod referenced;
mod render;
mod revision;
mod scripts;
mod search;
mod secrets;
mod secrets_file;
mod setup;
mod show;
mod sops;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use capiler::Schema;
use clap::Parser;
use console::Console;

/// A run makes millions of small values on several threads. musl's allocator is slow at that, and glibc's slower than this.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if let Some(status) = sops::edit_if_asked() {
        return status;
    }
    let arguments = Arguments::parse();
    let mut console = Console::new(arguments.color, arguments.output);
    let result = match &arguments.command {
        Command::Render(render) => render::run(render, &mut console),
        Command::Check(check) => check::run(check, &mut console),
        Command::Explain(explain) => explain::run(explain, std::mem::take(&mut console.output)),
        Command::Plan(arguments) => plan::plan(arguments, &mut console),
        Command::Upgrade(arguments) => plan::upgrade(arguments, &mut console),
        Command::Compare(arguments) => plan::compare(arguments, &mut console),
        Command::Expand(manifests) => expand::run(manifests, &mut console),
        Command::Show(show) => show::run(show, &mut console),
        Command::Images(manifests) => images::run(manifests, &mut console),
        Command::Inspect(inspect) => inspect::run(inspect, &mut console),
        Command::Secrets(secrets) => secrets::run(secrets, &mut console),
        Command::Schema { kind } => console::print(kind.map_or_else(Schema::all_to_json, Schema::to_json)),
        Command::Init { file } => setup::init(file.as_deref(), &mut console),
        Command::Completions { shell } => setup::completions(*shell),
        Command::Man => setup::man(),
    };
    console.finish(result)
}
