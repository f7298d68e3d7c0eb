//! Holds the plan to what Cluster API's own controllers and webhooks made of each edit in the lab's `conformance`.

use capiler::{Action, ClusterApi, Code, Options, PlanOptions};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::*;
use crate::support;

/// A document's place in the site's file, a path in it, and the value there, which is null to remove it.
type Change = (usize, String, Value);

#[derive(Deserialize)]
struct Trial {
    release: String,
    site: String,
    origin: Option<Vec<Change>>,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    changes: Vec<Change>,
    /// `refused`, or for each machine `x` if it is out of date, `.` if not, and `?` if its turn had not come.
    verdict: String,
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/conformance/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A map that loses its last field goes too.
fn set(object: &mut Value, path: &str, value: Value) {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    if let Some((list, (index, rest))) = object.get_mut(key).and_then(Value::as_array_mut).zip(rest.split_once('.')) {
        return set(&mut list[index.parse::<usize>().unwrap()], rest, value);
    }
    let value = if rest.is_empty() {
        value
    } else {
        let was_empty = object[key] == json!({});
        let mut inner = object.get(key).filter(|inner| inner.is_object()).cloned().unwrap_or(json!({}));
        set(&mut inner, rest, value);
        if inner == json!({}) && !was_empty { Value::Null } else { inner }
    };
    let fields = object.as_object_mut().unwrap();
    drop(if value.is_null() { fields.remove(key) } else { fields.insert(key.to_owned(), value) });
}

fn changed(mut documents: Vec<Value>, changes: &[Change]) -> Vec<Value> {
    changes.iter().for_each(|(place, path, value)| set(&mut documents[*place], path, value.clone()));
    documents
}

fn disagreements(trial: &Trial) -> Vec<String> {
    let site = support::documents(&fixture(&format!("{}.yaml", trial.site)));
    let site = site.iter().filter(|own| !own.is_null()).map(|own| serde_json::to_value(own).unwrap()).collect();
    let old = changed(site, trial.origin.as_deref().unwrap_or_default());
    let stream = |documents: &[Value]| -> String {
        documents.iter().map(|own| format!("---\n{own}\n").replace("NOW", "2027-01-15T07:59:00Z")).collect()
    };
    // The harness holds every rollout back, and so cannot see one stall.
    let options = PlanOptions::new(Options::new().allow(Code::RolloutStalls));
    let options = options.cluster_api(ClusterApi::parse(&trial.release).unwrap()).now(support::now());
    let disagreement = |edit: &Edit| {
        let plan = plan_with(&stream(&old), &stream(&changed(old.clone(), &edit.changes)), &options);
        let running = plan.machines().filter(|machine| machine.action() != Action::Create);
        let marks = running.map(|machine| if machine.action() == Action::Replace { 'x' } else { '.' });
        let planned: String = if plan.is_blocked() { "refused".to_owned() } else { marks.collect() };
        // Only the state says whether the first control plane ever was replaced, and the plan says what it supposes.
        let is_supposed = text(&plan).contains("still is the one that ran");
        let agrees =
            |(place, (planned, real))| planned == real || real == '?' || (place == 0 && is_supposed && real == '.');
        let is_alike =
            planned.len() == edit.verdict.len() && planned.chars().zip(edit.verdict.chars()).enumerate().all(agrees);
        (!is_alike)
            .then(|| format!("{} {} {:?}: {planned}, not {}", trial.release, trial.site, edit.changes, edit.verdict))
    };
    trial.edits.iter().filter_map(disagreement).collect()
}

#[test]
fn the_plan_replaces_and_refuses_what_cluster_api_did() {
    let lines = fixture("verdicts-v1.14.jsonl") + &fixture("verdicts-v1.10.jsonl");
    let trials: Vec<Trial> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(trials.iter().map(|trial| trial.edits.len()).sum::<usize>() >= 500);
    let found: Vec<_> = trials.par_iter().flat_map(disagreements).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}
