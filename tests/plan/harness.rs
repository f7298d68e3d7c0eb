//! Running a plan, and reading it.

use capiler::{Code, Color, Options, Plan, PlanOptions, Report, Severity, Sources, State};

use crate::site::Site;

pub fn sources(name: &str, text: &str) -> Sources {
    let mut sources = Sources::new();
    sources.add(name, text);
    sources
}

pub fn with_state(state: &str) -> Options {
    Options::new().state(State::read(sources("state.yaml", state)).unwrap())
}

pub fn plan_with(old: &str, new: &str, options: &PlanOptions) -> Plan {
    capiler::plan(Some(sources("old.yaml", old)), sources("new.yaml", new), options)
}

pub fn plan(old: &str, new: &str) -> Plan {
    plan_with(old, new, &PlanOptions::default())
}

pub fn plan_in(state: &str, old: &str, new: &str) -> Plan {
    plan_with(old, new, &PlanOptions::new(with_state(state)))
}

/// The plan of an edit to a site.
pub fn edited(site: &Site, edit: impl FnOnce(&mut Site)) -> Plan {
    plan(&site.yaml(), &site.with(edit).yaml())
}

/// Each machine that is not kept, as `action name`, after checking that nothing blocks the plan.
#[track_caller]
pub fn changes(plan: &Plan) -> Vec<String> {
    assert!(!plan.is_blocked(), "{}", plan.report());
    let changing = plan.machines().filter(|machine| machine.action().name() != "keep");
    changing.map(|machine| format!("{} {}", machine.action().name(), machine.name())).collect()
}

/// The steps that move machines, as `-name` and `+name`.
#[track_caller]
pub fn moves(plan: &Plan) -> String {
    assert!(!plan.is_blocked(), "{}", plan.report());
    let moves = plan.steps().filter_map(|step| match step.kind().name() {
        "add" => Some(format!("+{}", step.machine()?)),
        "remove" => Some(format!("-{}", step.machine()?)),
        _ => None,
    });
    moves.collect::<Vec<_>>().join(" ")
}

/// A machine's disks, as `path fate`.
#[track_caller]
pub fn fates(plan: &Plan, name: &str) -> Vec<String> {
    let machine = plan.machines().find(|machine| machine.name() == name).unwrap_or_else(|| panic!("{}", text(plan)));
    machine.disks().iter().map(|disk| format!("{} {}", disk.path(), disk.fate().name())).collect()
}

pub fn found(report: &Report, severity: Severity) -> Vec<Code> {
    report.diagnostics().iter().filter(|found| found.severity() == severity).map(|found| found.code()).collect()
}

pub fn errors(plan: &Plan) -> Vec<Code> {
    found(plan.report(), Severity::Error)
}

pub fn warnings(plan: &Plan) -> Vec<Code> {
    found(plan.report(), Severity::Warning)
}

pub fn text(plan: &Plan) -> String {
    plan.to_text(Color::Never)
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in:\n{text}");
}

pub fn snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "../../snapshots/plans", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// The JSON is put on one line for each diagnostic, machine and step, so that it can be read.
pub fn snapshot_forms(name: &str, text: &str, markdown: &str, json: &str) {
    let json: serde_json::Value = serde_json::from_str(json).unwrap();
    let lines = json.as_object().unwrap().iter().flat_map(|(key, value)| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(move |item| format!("{key}: {item}\n"))
    });
    snapshot(name, &format!("{text}\n==> Markdown\n{markdown}\n==> JSON\n{}", lines.collect::<String>()));
}

pub fn snapshot_plan(name: &str, plan: &Plan) {
    snapshot_forms(name, &text(plan), &plan.to_markdown(), &plan.to_json());
}

/// A control plane's entries for an encryption file with these providers. A letter is a key of that
/// name, `b=a` is the key `a` under the name `b`, and `-` is `identity`.
pub fn encrypting(keys: &[&str]) -> String {
    let providers = keys.iter().map(|&key| match key.split_once('=').unwrap_or((key, key)) {
        ("-", _) => "{identity: {}}".to_owned(),
        (name, secret) => format!("{{aescbc: {{keys: [{{name: {name}, secret: {}}}]}}}}", key_bytes(secret)),
    });
    format!(
        "clusterConfiguration:\n  apiServer:\n    extraArgs: \
         {{encryption-provider-config: /etc/kubernetes/pki/keys.yaml}}\n\
         files:\n- path: /etc/kubernetes/pki/keys.yaml\n  permissions: \"0600\"\n  content: |\n    apiVersion: \
         apiserver.config.k8s.io/v1\n    \
         kind: EncryptionConfiguration\n    resources: [{{resources: [secrets], providers: [{}]}}]\n",
        providers.collect::<Vec<_>>().join(", ")
    )
}

/// 32 bytes in base64.
pub fn key_bytes(letter: &str) -> String {
    format!("{}Zm9yIHRlc3RzIG9ubHk7IG5vIHJhbmRvbW5lc3M=", letter.repeat(4))
}
