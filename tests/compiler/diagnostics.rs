//! What holds for all diagnostics. Each code's own cases are in `tests/check`.

use capiler::{Code, Options, Sources, compile};

use crate::support::*;

#[test]
fn all_mistakes_are_reported_at_once_across_files() {
    let mut manifests = edit(QUICKSTART, "vrid: 51", "vrid: many");
    for (from, to) in [
        ("cp-2.example", "CP-2.example"),
        ("192.0.2.13/24", "192.0.2.300/24"),
        ("192.0.2.22/24", "192.0.2.21/24"),
        ("shell:", "shel:"),
    ] {
        manifests = edit(&manifests, from, to);
    }
    let mut sources = Sources::new();
    sources.add("a.yaml", manifests).add("b.yaml", format!("a: [\n---\n{}", edit(HCS, "replicas: 3", "replicas: 9")));
    let report = compile(sources, &Options::new()).unwrap_err();
    let expected = [
        Code::WrongType,
        Code::UnknownField,
        Code::InvalidName,
        Code::InvalidAddress,
        Code::DuplicateAddress,
        Code::YamlSyntax,
        Code::TooFewSlots,
    ];
    assert_eq!(codes(&report), expected, "{report}");
    let line = QUICKSTART.lines().position(|line| line.contains("cp-2")).unwrap() + 1;
    let name = &report.diagnostics()[2];
    assert_eq!((name.file(), name.line(), name.column()), (Some("a.yaml"), Some(line), Some(18)));
}

#[test]
fn no_diagnostic_shows_a_secret() {
    let secret = |body: &str| format!("{QUICKSTART}---\napiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{body}");
    let inputs = [
        secret("stringData:\n  a: MARKER: b\n"),
        secret("stringData:\n  a: |\n    x\n   MARKER\n"),
        secret("stringData: {a: MARKER, a: MARKER}"),
        secret("stringData: {a: [MARKER]}"),
        secret("stringData: MARKER"),
        format!("{QUICKSTART}---\nmine: MARKER\n"),
        small_cluster("users: [{name: 'a b', passwd: MARKER}]", ""),
        small_cluster("users: [{name: a, pasword: MARKER}]", ""),
        small_cluster("users: [{name: a, passwd: \"MARKER\\nMARKER\"}]", ""),
        small_cluster("kubeadm: {files: [{content: MARKER, encoding: gzip, path: a}]}", ""),
        small_cluster("kubeadm: {files: [{path: /a, contnet: MARKER}]}", ""),
        cloud_config_worker("preKubeadmCommands: ['curl https://a:MARKER@b ${#c}']"),
    ];
    for input in inputs {
        let report = diagnose(&input);
        assert!(
            !report.diagnostics().is_empty() && !format!("{report}{}", report.to_json()).contains("MARKER"),
            "{report}"
        );
    }
}
