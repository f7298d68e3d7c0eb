//! Results on standard output, and diagnostics and progress on standard error.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use capiler::{Color, Report};
use clap::ColorChoice;

use crate::arguments::Output;
use crate::failure::{Failure, Outcome};

/// Holds what is said until the end, so that diagnostics come sorted and as one JSON document.
pub struct Console {
    color: Color,
    pub output: Output,
    report: Report,
    summary: Vec<String>,
}

impl Console {
    pub fn new(color: ColorChoice, output: Output) -> Self {
        let is_wanted = match color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            }
        };
        Self {
            color: if is_wanted { Color::Always } else { Color::Never },
            output,
            report: Report::default(),
            summary: Vec::new(),
        }
    }

    pub fn report(&mut self, report: Report) {
        self.report = std::mem::take(&mut self.report).merged(report);
    }

    /// A line for people on what was done.
    pub fn say(&mut self, line: String) {
        self.summary.push(line);
    }

    pub fn finish(mut self, outcome: Outcome) -> ExitCode {
        let (status, complaint) = match outcome {
            Ok(()) | Err(Failure::ClosedPipe) => (0, None),
            Err(Failure::Input(report)) => {
                self.report(report);
                (1, None)
            }
            Err(Failure::Usage(message)) => (2, Some(format!("error: {message}\n"))),
        };
        let text = match self.output {
            Output::Text => self.summary.iter().fold(self.report.to_text(self.color), |text, line| text + line + "\n"),
            Output::Json => self.report.to_json(),
        };
        // There is nowhere left to report a failure of this.
        _ = io::stderr().write_all((text + &complaint.unwrap_or_default()).as_bytes());
        ExitCode::from(status)
    }
}

pub fn print(content: impl AsRef<[u8]>) -> Outcome {
    let mut out = io::stdout().lock();
    printed(out.write_all(content.as_ref()).and_then(|()| out.flush()))
}

/// The outcome of a write to standard output.
pub fn printed(result: io::Result<()>) -> Outcome {
    result.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Usage(format!("cannot write to standard output: {error}")),
    })
}

/// `1 machine`, `2 machines`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
