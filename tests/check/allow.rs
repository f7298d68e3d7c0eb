//! Silencing a code, and one diagnostic for one cause.

use capiler::Code::*;
use capiler::{Options, Severity};

use crate::manifests::*;
use crate::support::*;

/// The same unknown flag in the NodeCluster `c` and in the NodePool `workers`.
fn twice() -> String {
    let flags = "kubeadm: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {vendor-flag: a}}}}";
    small_cluster(flags, flags)
}

fn lines(manifests: &str, options: Options) -> Vec<usize> {
    diagnose_with(manifests, &options).diagnostics().iter().filter_map(|found| found.line()).collect()
}

#[test]
fn an_allowed_error_renders_just_what_was_asked() {
    let model = preview_allowing(UnknownFlag, &twice());
    assert_eq!((codes(model.report()), Node::of(&model, "w").kubelet_flag("vendor-flag")), (vec![], Some("a")));
    assert_eq!(codes(&diagnose_with(&twice(), &Options::new().allow(UnknownSetting))), [UnknownFlag]);
}

#[test]
fn an_object_silences_its_own_places_only() {
    let allowing = |object: &str| lines(&twice(), Options::new().allow_in(UnknownFlag, object));
    assert_eq!(allowing("c"), [14]);
    assert_eq!(allowing("nodecluster/c"), [14]);
    assert_eq!(allowing("NodePool/c"), [4]);
    assert_eq!(allowing("workers"), [4]);
    let both = Options::new().allow_in(UnknownFlag, "c").allow_in(UnknownFlag, "NodePool/workers");
    assert_eq!(lines(&twice(), both), [0usize; 0]);
}

#[test]
fn an_annotation_silences_as_the_option_does() {
    let annotated =
        |list: &str| edit(&twice(), "{name: c}", &format!("{{name: c, annotations: {{capiler.dev/allow: '{list}'}}}}"));
    assert_eq!(lines(&annotated("exposed-key, unknown-flag"), Options::new()), [14]);
    let report = diagnose(&annotated("unknown-flga"));
    assert_eq!(codes(&report), [UnknownFlag, InvalidValue]);
    assert_eq!(report.diagnostics()[1].help(), Some("did you mean `unknown-flag`?"));
}

#[test]
fn an_error_that_leaves_no_correct_output_stays() {
    for (code, to) in [(InvalidAddress, "192.0.2.300/24"), (LeftoverPlaceholder, "<node-ip>")] {
        let report = diagnose_with(&edit(QUICKSTART, "192.0.2.22/24", to), &Options::new().allow(code));
        assert!(codes(&report) == [code] && report.to_string().contains("cannot be allowed"), "{report}");
    }
}

#[test]
fn one_mistake_in_many_places_is_one_diagnostic_with_all_of_them() {
    let machine = |n| format!("    - {{hostname: w{n}, address: 192.0.2.{n}/24, network: {{gateway: 192.0.3.1}}}}\n");
    let report = diagnose(&(QUICKSTART.to_owned() + &(100..150).map(machine).collect::<String>()));
    assert_eq!(codes(&report), [UnreachableGateway]);
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    let related = json["diagnostics"][0]["related"].as_array().unwrap();
    assert_eq!(related.iter().filter(|place| place["message"] == "and here").count(), 49);
    assert!(report.to_string().lines().count() < 60, "{report}");
}

#[test]
fn past_the_tables_only_what_is_known_to_be_gone_is_refused() {
    assert_eq!(codes(&diagnose(&at("v1.39.0", &api_flags("a-new-flag: a")))), [NotChecked]);
    assert_eq!(codes(&diagnose(&at("v1.39.0", &api_flags("cloud-provider: external")))), [UnknownFlag, NotChecked]);
}

#[test]
fn a_setting_is_judged_at_the_version_of_the_machine_that_runs_it() {
    let flag = "kubeadm: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {register-schedulable: 'true'}}}}";
    assert_eq!(codes(&diagnose(&workers(&format!("version: v1.33.4, {flag}")))), []);
    assert_eq!(codes(&diagnose(&workers(flag))), [UnknownFlag]);
}

#[test]
fn no_rule_quotes_a_value_from_a_secret() {
    let patch = r#""cgroupDriver": "MARKER", "resolvConf": "/MARKER", "maxPods": "MARKER", "tlsCertFile""#;
    let report = diagnose(&edit(&vsphere(), r#""tlsCertFile""#, patch));
    assert_eq!(codes(&report), [InvalidSetting; 2]);
    let all = [report.to_string(), report.to_json(), report.to_sarif(), report.to_markdown()].concat();
    assert!(!all.contains("MARKER"), "{all}");
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn clusters_that_work_today_get_no_error_and_few_complaints() {
    let corpus = std::env::var("CAPILER_CORPUS").expect("CAPILER_CORPUS must name the corpus");
    let paths = std::fs::read_dir(format!("{corpus}/alauda")).unwrap().map(|entry| entry.unwrap().path());
    let clusters = paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    let reports: Vec<_> = clusters.map(|path| diagnose(&std::fs::read_to_string(path).unwrap())).collect();
    assert_eq!(reports.len(), 8);
    for report in reports {
        let is_fine = report.diagnostics().iter().all(|found| found.severity() != Severity::Error);
        assert!(is_fine && report.diagnostics().len() <= 12, "{report}");
    }
}

#[test]
fn a_fault_that_each_slot_repeats_is_one_diagnostic() {
    assert_eq!(codes(&diagnose(&DCS.replace("mask: \"24\"", "mask: 255.255.255.0"))), [InvalidAddress]);
    let clashing = edit(&vsphere(), "    files:\n", "    files:\n      - path: /etc/resolv.conf\n");
    let clashing = edit(&clashing, "      files:\n", "      files:\n        - path: /etc/resolv.conf\n");
    assert_eq!(codes(&diagnose(&clashing)), [GeneratedFileReplaced]);
}
