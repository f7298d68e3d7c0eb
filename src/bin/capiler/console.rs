//! Results on standard output, and diagnostics and progress on standard error.

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use capiler::{Color, Report};
use clap::ColorChoice;

use crate::arguments::Output;
use crate::failure::{Failure, Outcome};

/// Holds what is said until the end, so that diagnostics come sorted and as one JSON document.
pub struct Console {
    color: ColorChoice,
    /// Whether the diagnostics are the command's result, and so go to standard output.
    is_result: bool,
    /// Whether the command prints its diagnostics itself, within its result.
    is_within_result: bool,
    pub output: Output,
    report: Report,
    summary: Vec<String>,
}

impl Console {
    pub fn new(color: ColorChoice, output: Output) -> Self {
        Self {
            color,
            is_result: false,
            is_within_result: false,
            output,
            report: Report::default(),
            summary: Vec::new(),
        }
    }

    /// Sends the diagnostics to standard output, with a tally.
    pub fn report_is_result(&mut self) {
        self.is_result = true;
    }

    /// Prints diagnostics only if the command fails before it has a result to hold them.
    pub fn result_holds_report(&mut self) {
        (self.is_result, self.is_within_result) = (true, true);
    }

    /// How to style text for this stream.
    pub fn color(&self, stream: &impl IsTerminal) -> Color {
        let is_set = |name, test: fn(&OsStr) -> bool| std::env::var_os(name).is_some_and(|value| test(&value));
        let is_unwanted = is_set("NO_COLOR", |value| !value.is_empty()) || is_set("TERM", |value| value == "dumb");
        match self.color {
            ColorChoice::Always => Color::Always,
            ColorChoice::Auto if stream.is_terminal() && !is_unwanted => Color::Always,
            _ => Color::Never,
        }
    }

    pub fn report(&mut self, report: Report) {
        self.report = std::mem::take(&mut self.report).merged(report);
    }

    /// A line for people on what was done.
    pub fn say(&mut self, line: String) {
        self.summary.push(one_line(&line));
    }

    pub fn finish(mut self, outcome: Outcome) -> ExitCode {
        let (status, complaint) = match outcome {
            Ok(()) | Err(Failure::ClosedPipe) => (0, None),
            Err(Failure::Input(report)) => {
                self.report(report);
                (1, None)
            }
            Err(Failure::Usage(message)) => (2, Some(message)),
            Err(Failure::Warnings) => (4, None),
            Err(Failure::Status(status)) => (status, None),
        };
        if !self.is_result {
            complain(&self.text(self.color(&io::stderr())));
        } else if complaint.is_none() && (!self.is_within_result || self.report.has_errors()) {
            self.say(self.report.tally());
            if let Err(failure @ Failure::Usage(_)) = print(self.text(self.color(&io::stdout()))) {
                return self.finish(Err(failure));
            }
        } else if complaint.is_none() && self.output == Output::Text {
            self.summary.iter().for_each(|line| complain(&format!("{line}\n")));
        }
        if let Some(message) = complaint {
            complain(&format!("error: {}\n", one_line(&message)));
        }
        ExitCode::from(status)
    }

    fn text(&self, color: Color) -> String {
        match self.output {
            Output::Text => self.summary.iter().fold(self.report.to_text(color), |text, line| text + line + "\n"),
            Output::Json => self.report.to_json(),
            Output::Sarif => self.report.to_sarif(),
            Output::Markdown if self.report.diagnostics().is_empty() && !self.is_result => String::new(),
            Output::Markdown => self.report.to_markdown(),
        }
    }
}

/// A file's name may hold anything.
fn one_line(text: &str) -> String {
    text.chars().map(|one| if one.is_control() { one.escape_default().to_string() } else { one.to_string() }).collect()
}

fn complain(text: &str) {
    // There is nowhere left to report a failure of this.
    _ = io::stderr().write_all(text.as_bytes());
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
