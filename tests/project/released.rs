//! A name that has been released stays. `fixtures/names.txt` lists them, and only ever grows.

use std::collections::BTreeSet;
use std::process::Command;

use capiler::{Code, Schema};
use serde_json::Value;

/// Every command and long flag that `--help` shows.
fn flags(program: &str, words: &[&str], names: &mut BTreeSet<String>) {
    let help = Command::new(program).args(&words[1..]).arg("--help").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    names.insert(format!("command {}", words.join(" ")));
    for line in help.lines().map(str::trim_start).filter(|line| line.starts_with('-')) {
        let flag = line.split([' ', ',', '[']).find(|word| word.starts_with("--") && *word != "--help");
        names.extend(flag.map(|flag| format!("flag {} {flag}", words.join(" "))));
    }
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for command in listed.filter_map(|line| line.split_whitespace().next()).filter(|&command| command != "help") {
        flags(program, &[words, &[command]].concat(), names);
    }
}

/// The paths of a schema's fields and choices. Cluster API's part is Cluster API's to keep.
fn fields(root: &Value, schema: &Value, path: &str, names: &mut BTreeSet<String>) {
    let referenced = schema["$ref"].as_str().and_then(|pointer| root.pointer(&pointer[1..]));
    let parts = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    for part in parts.chain(referenced).chain(schema.get("items")) {
        fields(root, part, path, names);
    }
    let choices = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
    names.extend(choices.filter_map(Value::as_str).map(|choice| format!("value {path} {choice}")));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        names.insert(format!("field {path}.{name}"));
        if name != "kubeadm" && name != "metadata" {
            fields(root, field, &format!("{path}.{name}"), names);
        }
    }
}

#[test]
#[cfg_attr(not(feature = "controller"), ignore = "needs the `controller` feature")]
fn codes_flags_and_fields_are_kept() {
    let mut names: BTreeSet<_> = Code::ALL.iter().map(|code| format!("code {code}")).collect();
    flags(env!("CARGO_BIN_EXE_capiler"), &["capiler"], &mut names);
    #[cfg(feature = "controller")]
    flags(env!("CARGO_BIN_EXE_capiler-controller"), &["capiler-controller"], &mut names);
    for schema in Schema::ALL {
        let root = serde_json::from_str(&schema.to_json()).unwrap();
        fields(&root, &root, schema.kind(), &mut names);
    }
    let released: BTreeSet<_> = include_str!("../fixtures/names.txt").lines().map(str::to_owned).collect();
    let lines = |one: &BTreeSet<String>, other| one.difference(other).cloned().collect::<Vec<_>>().join("\n");
    assert!(released.is_subset(&names), "these are released, and must come back:\n{}", lines(&released, &names));
    assert!(names.is_subset(&released), "add these to tests/fixtures/names.txt:\n{}\n", lines(&names, &released));
}

/// A private field can take this away, and a controller's tasks rely on it.
#[test]
fn what_a_controller_holds_may_cross_threads() {
    use capiler::reconcile::{Answer, Outcome, Pass, Policy, Request};
    use capiler::{Machine, Model, NewSecrets, Options, Plan, Rendered, Report, Sources, State, slots};

    fn shared<T: Send + Sync>() {}
    shared::<(Sources, Options, State, Report, Model, Machine<'_>, Rendered, NewSecrets, Plan, slots::Pool)>();
    shared::<(Pass, Policy, Request, Answer, Outcome)>();
}
