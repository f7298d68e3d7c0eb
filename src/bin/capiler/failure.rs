//! Why a command ended early.

use std::io;
use std::path::Path;

use capiler::Report;

pub enum Failure {
    /// Errors in the manifests.
    Input(Report),
    /// Warnings under `--strict`, which the console has been given.
    Warnings,
    /// An exit status that the printed result explains.
    Status(u8),
    /// Bad usage, or a path that cannot be read or written.
    Usage(String),
    /// Whoever read standard output has had enough.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<Report> for Failure {
    fn from(report: Report) -> Self {
        Self::Input(report)
    }
}

pub trait Doing<T> {
    /// Names the action and the path in an I/O error.
    fn doing(self, action: &str, path: &Path) -> Outcome<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &str, path: &Path) -> Outcome<T> {
        self.map_err(|error| Failure::Usage(format!("cannot {action} {}: {error}", path.display())))
    }
}
