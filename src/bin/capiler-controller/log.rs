//! One JSON object to a line, on standard error. kube's own traces are not collected: they can quote Secrets.

use std::error::Error;
use std::io::Write;
use std::sync::OnceLock;
use std::time::SystemTime;

use serde_json::Value;

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

static LEAST: OnceLock<Level> = OnceLock::new();

pub fn set_level(level: Level) {
    LEAST.get_or_init(|| level);
}

pub fn write(level: Level, message: &str, mut fields: Value) {
    if LEAST.get().is_some_and(|&least| level < least) {
        return;
    }
    let time = jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default();
    fields["time"] = format!("{time:.3}").into();
    fields["level"] = serde_json::json!(level);
    fields["message"] = message.into();
    // A log that cannot be written is no reason to stop.
    let _ = std::io::stderr().write_all(format!("{fields}\n").as_bytes());
}

pub fn info(message: &str, fields: Value) {
    write(Level::Info, message, fields);
}

pub fn warning(message: &str, fields: Value) {
    write(Level::Warning, message, fields);
}

pub fn error(message: &str, fields: Value) {
    write(Level::Error, message, fields);
}

/// The server's own words, or else the innermost cause, which is the one that says what happened.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("status {}: {}", status.code, status.message),
        _ => std::iter::successors(Some(error as &dyn Error), |&error| error.source())
            .last()
            .map(ToString::to_string)
            .unwrap_or_default(),
    }
}
