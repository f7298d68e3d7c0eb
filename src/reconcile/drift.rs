//! Whether published data is still what its inputs would give. It is only ever reported.

use std::collections::BTreeSet;

use serde_json::Value;

use super::data_secret::{Record, SHA256};
use super::inputs::Inputs;
use super::objects::{Case, annotation, is_deleted, secret_value};
use super::outcome::{Flow, Problem, Topic, tolerate};
use super::status::Status;
use super::{Outcome, Progress, messages};
use crate::secrets::{JOIN_TOKEN_KEY, sha256};

pub(super) fn report(case: Case<'_>, secret: &Value, status: &mut Status<'_>) -> Flow<Outcome> {
    let available = Outcome::new(Progress::Settled, "Available", "the data is published");
    let Some(record) = Record::read(secret) else {
        status.remove(Topic::Configuration);
        status.unknown(Topic::Drift, "ForeignData", "another provider wrote the data, which is kept as it is");
        return Ok(available);
    };
    status.set(Topic::Configuration, "Valid", record.warnings);
    // Its inputs are going too.
    if is_deleted(case.owner) || is_deleted(case.cluster) {
        return Ok(available);
    }
    let published = sha256(secret_value(secret, "value").unwrap_or_default());
    let (reason, message) = match tolerate(changes(case, secret, &record, &published))? {
        _ if annotation(secret, SHA256) != Some(&published) => {
            ("Overwritten", "something else has changed the data Secret's `value`".to_owned())
        }
        Ok(None) => {
            status.set(Topic::Drift, "UpToDate", "");
            return Ok(available);
        }
        Ok(Some(changes)) => ("Drifted", format!("{changes}; a node gets that only by being replaced")),
        Err(problem) if problem.reason == Problem::REQUEST_FAILED => return Ok(problem.outcome()),
        Err(problem) => ("Drifted", format!("the data could not be made again: {}", problem.message)),
    };
    status.fail(Topic::Drift, reason, &message);
    Ok(Outcome::new(Progress::Settled, reason, message))
}

/// The digests spare the compiling while nothing changes, and keep a new release of capiler from counting as drift.
/// The bytes then tell a change that matters from one that does not, such as a conversion between API versions.
fn changes(case: Case<'_>, secret: &Value, record: &Record<'_>, published: &str) -> Flow<Option<String>> {
    let mut inputs = Inputs::gather(case, record.role, record.binding, record.slot)?;
    let (before, now) = (&record.digests, inputs.digests());
    let changed: BTreeSet<_> = before.keys().chain(now.keys()).filter(|&key| before.get(key) != now.get(key)).collect();
    if changed.is_empty() {
        return Ok(None);
    }
    if let Some(token) = secret_value(secret, JOIN_TOKEN_KEY) {
        inputs.add_token(case, &String::from_utf8_lossy(&token));
    }
    let rendered = inputs.compile(case)?.render();
    let rendered = rendered.map_err(|report| messages::problem(Topic::Drift, &report, &inputs))?;
    let changed: Vec<_> = changed.into_iter().map(String::as_str).collect();
    Ok((rendered.sha256() != published)
        .then(|| format!("the data would differ now, after a change to {}", changed.join(", "))))
}
