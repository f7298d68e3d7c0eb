//! Whether published data is still what its inputs would give. A Machine's is only ever reported.

use std::collections::BTreeSet;

use serde_json::Value;

use super::data_secret::{Record, SHA256};
use super::inputs::Inputs;
use super::objects::{Case, annotation, is_deleted, items, name, secret_value, text};
use super::outcome::{Flow, Problem, Topic, tolerate};
use super::status::Status;
use super::{Outcome, Progress, Request, messages};
use crate::model::encryption_secret_name;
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
        Ok(Change::None(reason)) => {
            status.set(Topic::Drift, reason, "");
            return Ok(available);
        }
        Ok(Change::Found(changes)) => ("Drifted", format!("{changes}; a node gets that only by being replaced")),
        Err(problem) if problem.reason == Problem::REQUEST_FAILED => return Ok(problem.outcome()),
        Err(problem) => ("Drifted", format!("the data could not be made again: {}", problem.message)),
    };
    status.fail(Topic::Drift, reason, &message);
    Ok(Outcome::new(Progress::Settled, reason, message))
}

/// For a pool whose data could not be rewritten. Its new instances boot from the old.
pub(super) fn report_stale(problem: &Problem, status: &mut Status<'_>) -> Outcome {
    if problem.reason == Problem::REQUEST_FAILED {
        return problem.outcome();
    }
    let message = format!("the data could not be made again, and stays as it was: {}", problem.message);
    status.fail(Topic::Drift, "Drifted", &message);
    Outcome::new(Progress::Failed, "Drifted", message)
}

enum Change {
    /// With the condition's reason.
    None(&'static str),
    Found(String),
}

/// The digests spare the compiling while nothing changes, and keep a new release of capiler from counting as drift.
/// The bytes then tell a change that matters from one that does not, such as a conversion between API versions.
fn changes(case: Case<'_>, secret: &Value, record: &Record<'_>, published: &str) -> Flow<Change> {
    let mut inputs = Inputs::gather(case, record.role, record.binding, record.slot)?;
    let (before, now) = (&record.digests, inputs.digests());
    let mut changed: BTreeSet<_> =
        before.keys().chain(now.keys()).filter(|&key| before.get(key) != now.get(key)).collect();
    let is_in_place = is_only_cluster_apis(case.config) && !case.is_pool();
    let is_updated = is_in_place && changed.contains(&format!("KubeadmConfig/{}", name(case.config)));
    let encryption = format!("Secret/{}", encryption_secret_name(name(case.cluster)));
    // Such an update also changes the Machine, its provider's machine, and which Secrets the config names.
    let comes_with_it = |key: &String| {
        key.split_once('/').is_some_and(|(kind, _)| kind.ends_with("Machine") || kind == "KubeadmConfig")
            || (is_updated && !(before.contains_key(key) && now.contains_key(key)) && !key.starts_with(&encryption))
    };
    changed.retain(|key| !(is_in_place && comes_with_it(key)));
    if changed.is_empty() {
        return Ok(Change::None(if is_updated { "UpdatedInPlace" } else { "UpToDate" }));
    }
    if let Some(token) = secret_value(secret, JOIN_TOKEN_KEY) {
        inputs.add_token(case, &String::from_utf8_lossy(&token));
    }
    let rendered = inputs.compile(case)?.render();
    let rendered = rendered.map_err(|report| messages::problem(Topic::Drift, &report, &inputs))?;
    let changed: Vec<_> = changed.into_iter().map(String::as_str).collect();
    Ok(match rendered.sha256() == published {
        true => Change::None("UpToDate"),
        false => Change::Found(format!("the data would differ now, after a change to {}", changed.join(", "))),
    })
}

/// Whether nobody else has written to the spec. Cluster API changes one only to have an extension update the node in
/// place (`controlplane/kubeadm/reconcilers/kubeadmcontrolplane/inplace_trigger.go`), and leaves no other trace.
fn is_only_cluster_apis(config: &Value) -> bool {
    let entries = items(&config["metadata"]["managedFields"]).iter();
    let writers =
        entries.filter(|entry| entry["fieldsV1"]["f:spec"].is_object()).filter_map(|own| text(&own["manager"]));
    let (theirs, others): (Vec<_>, Vec<_>) =
        writers.partition(|writer| ["capi-kubeadmcontrolplane", "capi-machineset"].contains(writer));
    !theirs.is_empty() && others.iter().all(|&writer| writer == Request::FIELD_MANAGER)
}
