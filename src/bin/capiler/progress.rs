//! A counter on the terminal, for work that takes seconds.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Work that ends sooner than this shows nothing.
const INTERVAL: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Progress {
    task: &'static str,
    /// When the line was last drawn, and whether it ever was. Nothing unless standard error is a terminal.
    drawn: Option<Mutex<(Instant, bool)>>,
}

impl Progress {
    pub fn new(task: &'static str) -> Self {
        Self { task, drawn: io::stderr().is_terminal().then(|| Mutex::new((Instant::now(), false))) }
    }

    pub fn show(&self, done: usize, total: usize) {
        let drawn = self.drawn.as_ref().and_then(|drawn| drawn.try_lock().ok());
        if let Some(mut drawn) = drawn.filter(|drawn| drawn.0.elapsed() >= INTERVAL) {
            *drawn = (Instant::now(), true);
            _ = write!(io::stderr(), "{CLEAR_LINE}{}: {done} of {total}", self.task);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn.as_mut().and_then(|drawn| drawn.get_mut().ok()).is_some_and(|drawn| drawn.1) {
            _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
