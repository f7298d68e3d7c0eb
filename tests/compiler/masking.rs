//! What one output masks, all do. The controller's messages get the same samples in `tests/controller`.

use capiler::{Color, PlanOptions, Report, Sources, inspect};
use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_hidden(output: &str, text: &str) {
    let shown: Vec<_> = text.lines().filter(|line| shows_sample(line)).collect();
    assert!(shown.is_empty(), "{output} shows {shown:?}");
}

fn all_forms(report: &Report) -> String {
    [report.to_string(), report.to_json(), report.to_sarif(), report.to_markdown()].concat()
}

/// `text` in every place that takes free text.
fn everywhere(text: &str, format: &str) -> String {
    let kubeadm = json!({
        "bootCommands": [text],
        "preKubeadmCommands": [text],
        "files": [{"path": "/a", "content": text}],
        "mounts": [["//a/b", "/mnt/a", "cifs", if text.contains(char::is_whitespace) { "ro" } else { text }]],
        "clusterConfiguration": {"apiServer": {"extraArgs": {"etcd-prefix": text}, "extraEnvs": [{"name": "A", "value": text}]}},
    });
    let (kubelet, annotations) = (json!({"staticPodURL": text}), json!({"a": text}));
    let pool = format!("format: {format}, kubelet: {}, annotations: {annotations}", json!({"kubeletCgroups": text}));
    let manifests = small_cluster(&format!("kubeadm: {kubeadm}, kubelet: {kubelet}"), &pool);
    edit(&manifests, "{name: c}", "{name: c, annotations: {capiler.dev/allow: shell-syntax}}")
}

#[test]
fn no_preview_listing_or_plan_shows_a_sample() {
    for (index, sample) in secret_samples().enumerate() {
        let format = ["cloud-config", "ignition"][index % 2];
        let manifests = everywhere(&sample, format);
        let (model, real) = (preview(&manifests), bootable(&manifests));
        for (machine, real) in model.machines().zip(real.machines()) {
            let rendered = machine.render().unwrap();
            rendered.files().for_each(|(name, content)| assert_hidden(name, &String::from_utf8_lossy(content)));
            assert_hidden("a preview", &listed_text(&inspect("a", rendered.user_data()).unwrap().with_secrets()));
            assert_hidden("show", &(listed_text(&machine.contents()) + &machine.contents().to_json()));

            let contents = inspect("a", real.render().unwrap().user_data()).unwrap();
            assert!(shows_sample(&listed_text(&contents.clone().with_secrets())));
            assert_hidden("inspect", &(listed_text(&contents) + &contents.to_json()));
        }
        let sides = [everywhere("a", format), manifests].map(|text| {
            let mut sources = Sources::new();
            let more = "11/24}, {hostname: cp-2, address: 192.0.2.12/24}, {hostname: cp-3, address: 192.0.2.13/24}";
            sources.add("a.yaml", edit(&text, "11/24}", more));
            sources
        });
        let [old, new] = sides;
        let plan = capiler::plan(Some(old), new, &PlanOptions::default().diff());
        assert!(!plan.is_blocked() && plan.to_json().contains("/a"), "{}", plan.report());
        assert_hidden("a plan", &[plan.to_text(Color::Never), plan.to_json(), plan.to_markdown()].concat());
    }
}

#[test]
fn no_excerpt_or_message_shows_a_sample() {
    for sample in secret_samples() {
        // A message quotes a faulty path, and a flag that is gone draws a warning to its line.
        let marked = sample
            .lines()
            .map(|line| format!("        {line}{}\n", if shows_sample(line) { " --prune-whitelist" } else { "" }));
        let block = format!("  kubeadm:\n    preKubeadmCommands:\n      - |\n{}  users:", marked.collect::<String>());
        for manifests in [
            edit(QUICKSTART, "  users:", &block),
            small_cluster(&format!("kubeadm: {}", json!({"files": [{"path": sample}]})), ""),
            small_cluster(&format!("kubeadm: {{preKubeadmCommands: [{{{}: a}}]}}", json!(sample)), ""),
            small_cluster(&format!("'{}': a", sample.replace('\'', "''").replace('\n', "\n\n  ")), ""),
        ] {
            let report = diagnose(&manifests);
            assert!(!report.diagnostics().is_empty(), "{manifests}");
            assert_hidden("a report", &all_forms(&report));
        }
    }
}

/// A short document between two bare `---` lines is searched alone, and any other as part of a block of its file.
#[test]
fn an_excerpt_is_masked_alike_however_its_document_is_marked() {
    for sample in secret_samples() {
        let manifests = small_cluster(&format!("kubeadm: {}", json!({"files": [{"path": sample}]})), "");
        let bare = format!("# a\n---\n{manifests}");
        let [alone, in_block] = [&bare, &bare.replace("\n---\n", "\n--- # a\n")].map(|text| diagnose(text).to_string());
        assert!(alone.contains("***"), "{alone}");
        assert_hidden("a report", &alone);
        assert_eq!(alone, in_block);
    }
}

#[test]
fn a_name_or_a_path_can_say_that_all_of_a_value_is_secret() {
    let binary = "/3Bhc3N3b3JkPU1BUktFUg=="; // 0xff, and `password=MARKER`
    let settings = format!(
        "kubelet: {{staticPodURLHeader: {{Authorization: [MARKER]}}}}, kubeadm: {{
          files: [{{path: /a.key, content: MARKER}}, {{path: /b, encoding: base64, content: '{binary}'}}],
          ignition: {{containerLinuxConfig: {{additionalConfig: 'storage: {{files: [{{path: /c.key, append: true, contents: {{inline: MARKER}}}}]}}'}}}},
          format: ignition,
          joinConfiguration: {{discovery: {{file: {{kubeConfigPath: /d, kubeConfig: {{user: {{exec: {{command: a, args: [--token, MARKER]}}}}}}}}}}}},
          clusterConfiguration: {{scheduler: {{extraEnvs: [{{name: A_TOKEN, value: two MARKER}}]}}}}}}"
    );
    for machine in preview(&small_cluster(&settings, "")).machines() {
        assert_hidden(
            "a preview",
            &listed_text(&inspect("a", machine.render().unwrap().user_data()).unwrap().with_secrets()),
        );
    }
}

#[test]
fn a_variable_that_stands_for_a_secret_is_named() {
    let mut sources = capiler::Sources::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  t: ${TOKEN}\n";
    sources.add_template("a.yaml", secret, &capiler::Variables::default());
    let report = capiler::compile(sources, &capiler::Options::new()).unwrap_err().to_string();
    assert!(report.contains("needs a value for `TOKEN`"), "{report}");
}
