//! `capiler check` and `capiler explain`, as a person or a CI job runs them.

use std::process::Command;

use serde_json::{Value, json};

use crate::manifests::*;
use crate::support::*;

/// The exit status, standard output and standard error, with `manifests` in `my cluster.yaml`.
fn run(manifests: &str, arguments: &[&str]) -> (i32, String, String) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("my cluster.yaml"), manifests).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_capiler")).current_dir(&directory).args(arguments).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

fn check(manifests: &str, options: &[&str]) -> (i32, String) {
    let (status, out, err) = run(manifests, &[&["check", "."], options].concat());
    assert_eq!(err.is_empty(), status != 2, "{err}");
    (status, out)
}

/// An error with a second place, and a warning whose text has characters that matter to Markdown and SARIF.
fn faulty() -> String {
    edit(
        &api_flags("cloud-provider: external"),
        "worker, ",
        "worker, kubeadm: {files: [{path: '/etc/kubernetes/patches/<a|b>{'}]}, ",
    )
}

#[test]
fn the_status_tells_errors_from_warnings_and_notes() {
    let warned = api_flags("audit-log-path: /var/log/audit.log");
    assert_eq!(check(QUICKSTART, &["--strict"]), (0, "no problems\n".to_owned()));
    assert_eq!(check(VSPHERE, &["--strict"]).0, 0);
    assert_eq!([check(&warned, &[]).0, check(&warned, &["--strict"]).0], [0, 4]);
    assert_eq!(check(&warned, &["--strict", "--allow", "unmounted-file:c"]).0, 0);
    assert_eq!(check(&faulty(), &["--strict"]).0, 1);
    assert_eq!(check(&faulty(), &["--strict", "--allow", "unknown-flag,unused-patch"]).0, 0);
    for usage in [["--allow", "unknown-flga"], ["--allow", "unknown-flag:"], ["--kubernetes-version", "latest"]] {
        assert_eq!(check(QUICKSTART, &usage), (2, String::new()));
    }
}

#[test]
fn render_stops_at_what_check_stops_at() {
    for (manifests, code) in
        [(faulty(), "error[unknown-flag]"), (cluster("userDataLimit: 500"), "error[userdata-too-large]")]
    {
        let ((checked, report), (rendered, out, err)) = (check(&manifests, &[]), run(&manifests, &["render", "."]));
        assert!(
            (checked, rendered) == (1, 1) && report.contains(code) && err.contains(code) && out.is_empty(),
            "{report}{err}"
        );
    }
}

#[test]
fn another_version_can_be_supposed() {
    let manifests = kubelet_flags("pod-infra-container-image: pause");
    assert_eq!(check(&manifests, &["--kubernetes-version", "v1.34.9"]).0, 0);
    let (status, report) = check(&manifests, &["--kubernetes-version", "1.35"]);
    assert!(status == 1 && report.contains("was removed in 1.35"), "{report}");
    let (status, report) = check(QUICKSTART, &["--kubernetes-version", "1.40", "--strict"]);
    assert!(
        status == 4 && report.contains("not checked for Kubernetes 1.40") && report.ends_with("1 warning\n"),
        "{report}"
    );
}

#[test]
fn colour_comes_only_when_asked_for_off_a_terminal() {
    assert!(!check(&faulty(), &[]).1.contains('\x1b'));
    assert!(check(&faulty(), &["--color", "always"]).1.contains('\x1b'));
}

#[test]
fn sarif_ties_each_result_to_its_rule_and_its_file() {
    let log: Value = serde_json::from_str(&check(&faulty(), &["-o", "sarif"]).1).unwrap();
    let (run, results) = (&log["runs"][0], log["runs"][0]["results"].as_array().unwrap());
    assert_eq!((&log["version"], results.len()), (&json!("2.1.0"), 2));
    for result in results {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
        assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "my%20cluster.yaml");
    }
    let clean: Value = serde_json::from_str(&check(QUICKSTART, &["-o", "sarif"]).1).unwrap();
    assert_eq!(clean["runs"][0]["results"], json!([]));
}

#[test]
fn forms() {
    let reports = ["text", "json", "sarif", "markdown"].map(|form| check(&faulty(), &["-o", form]).1);
    let names =
        ["unknown-flag", "KMSv2=true", "--cloud-provider", "securitycontextdeny", "container-runtime", "podLogsDir"];
    let explanations = names.map(|name| run("", &["explain", name]).1);
    let text = [reports.join("\n"), explanations.join("\n")].join("\n").replace(env!("CARGO_PKG_VERSION"), "VERSION");
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("check-forms", text);
    });
}

#[test]
fn explain_suggests_a_name_and_speaks_json() {
    for (written, meant) in [("duplicate-adress", "duplicate-address"), ("SidecarContainer", "SidecarContainers")] {
        let (status, _, err) = run("", &["explain", written]);
        assert!(status == 2 && err.contains(&format!("did you mean `{meant}`?")), "{err}");
    }
    let (_, out, err) = run("", &["explain", "KMSv2", "-o", "json"]);
    let history = &serde_json::from_str::<Value>(&out).unwrap()["names"][0];
    assert_eq!((&history["minors"][4], err.as_str()), (&json!({"minor": "1.32", "state": "removed"}), ""));
}
