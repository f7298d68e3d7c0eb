//! No name or setting can write a line of output, or drive a terminal.

use capiler::{Color, Options, PlanOptions, compile};

use crate::harness::*;
use crate::support::{VSPHERE, edit, small_cluster};

/// In YAML's double quotes.
const BREAKS: [&str; 8] = ["\\n", "\\r", "\\e[2J", "\\x85", "\\u2028", "\\u2029", "\\u202e", "\\v"];
const FORGED: &str = "No changes.";

#[track_caller]
fn assert_unforged(output: &str) {
    let is_raw = |one: char| (one.is_control() && one != '\n') || "\u{2028}\u{2029}\u{202e}".contains(one);
    assert!(!output.contains(is_raw), "{output:?}");
    let is_forged = |line: &str| line.trim_start_matches('*').starts_with(&format!("{FORGED}!"));
    assert!(!output.lines().any(is_forged), "{output}");
}

#[test]
fn no_text_of_the_users_starts_a_line() {
    let old = small_cluster("", "");
    for text in BREAKS.map(|gap| format!("a{gap}{FORGED}!{gap}b")) {
        let flags =
            format!("joinConfiguration: {{nodeRegistration: {{kubeletExtraArgs: {{\"{text}\": \"{text}\"}}}}}}");
        for new in [
            edit(&small_cluster("", "image: a"), "name: workers", &format!("name: \"{text}\"")),
            small_cluster("", &format!("image: \"{text}\"")),
            small_cluster("", &format!("annotations: {{a: \"{text}\"}}")),
            small_cluster("", &format!("kubeadm: {{{flags}}}")),
            small_cluster(
                "",
                &format!("kubeadm: {{preKubeadmCommands: [\"{text}\"], files: [{{path: /a, content: \"{text}\"}}]}}"),
            ),
            small_cluster("", &format!("kubeadm: {{files: [{{path: \"/{text}\"}}]}}")),
            small_cluster("", &format!("kubelet: {{\"{text}\": 1}}")),
            small_cluster(&format!("addons: [{{name: \"{text}\", version: 1.0.0}}]"), ""),
            small_cluster("", "unknown: \"\u{2028}\u{202e}\""),
        ] {
            let name: String = serde_yaml::from_str(&format!("\"{text}\"")).unwrap();
            let plan = capiler::plan(Some(sources(&name, &old)), sources(&name, &new), &PlanOptions::default().diff());
            assert_unforged(&plan.to_text(Color::Never));
            assert_unforged(&plan.to_markdown());
            if let Ok(model) = compile(sources(&name, &new), &Options::new()) {
                model.machines().for_each(|machine| assert_unforged(&machine.contents().to_text()));
            }
        }
    }
}

#[test]
fn a_name_that_could_be_misread_is_quoted() {
    let heading = |name: &str| {
        let manifests = edit(&small_cluster("", ""), "name: workers", &format!("name: \"{name}\""));
        text(&plan(&manifests, &manifests)).lines().rfind(|line| line.ends_with(": keep 1")).unwrap().to_owned()
    };
    assert_eq!(heading("workers_1.a"), "workers_1.a: keep 1");
    assert_eq!(heading("workers "), "\"workers \": keep 1");
    assert_eq!(heading("No changes. Machines"), "\"No changes. Machines\": keep 1");
    assert_eq!(heading("work\\u200bers"), "\"work\\u{200b}ers\": keep 1");
}

#[test]
fn a_table_takes_a_cell_of_any_width() {
    let (pool, name) = ("      machineConfigPoolRef: {name: shop-cp}", "a".repeat(70_000));
    let manifests = edit(VSPHERE, pool, &format!("{pool}\n      dataDisks: [{{name: {name}, sizeGiB: 5}}]"));
    assert!(text(&capiler::plan(None, sources("new.yaml", &manifests), &PlanOptions::default())).contains(&name));
}
