//! A disaster-recovery pair.

use capiler::{Code, Color, Comparison, Options, Severity};

use crate::harness::*;
use crate::site::{Provider::Own, Site};
use crate::support::{Case, authorities, edit};

fn side(host: &str, keys: &[&str]) -> String {
    let manifests = Site::on(Own).with(|site| site.control_plane = encrypting(keys)).yaml();
    edit(&manifests, "host: 192.0.2.5", &format!("host: {host}, certSANs: [192.0.2.5, 192.0.2.6, api.example.org]"))
        + &authorities("prod")
}

fn compare(standby: &str) -> Comparison {
    capiler::compare(
        sources("primary.yaml", &side("192.0.2.5", &["a", "b"])),
        sources("standby.yaml", standby),
        &Options::new(),
    )
}

fn differing(standby: &str) -> Vec<String> {
    let json: serde_json::Value = serde_json::from_str(&compare(standby).to_json()).unwrap();
    let checks = json["checks"].as_array().unwrap().iter().filter(|check| check["result"] != "same");
    checks
        .map(|check| format!("{} {}", check["subject"].as_str().unwrap(), check["result"].as_str().unwrap()))
        .collect()
}

#[test]
fn each_difference_is_found() {
    let good = side("192.0.2.6", &["a", "b"]);
    assert!(differing(&good).is_empty());
    for keys in [&["b", "a"][..], &["a"], &["a", "b=c"], &["a", "c=b"]] {
        assert_eq!(differing(&side("192.0.2.6", keys)), ["encryption-keys different"]);
    }
    let flagged = |flag: &str| edit(&good, "extraArgs: {", &format!("extraArgs: {{{flag}, "));
    let other_key = edit(&edit(&good, "prod-sa", "unused"), "prod-proxy", "prod-sa");
    for (standby, expected) in [
        (flagged("service-account-issuer: 'https://other'"), "service-account-issuer different"),
        (flagged("api-audiences: other"), "api-audiences different"),
        (edit(&good, ", api.example.org", ""), "certificate-names different"),
        (edit(&good, "[192.0.2.5, ", "["), "certificate-names different"),
        (other_key, "service-account-key different"),
    ] {
        assert_eq!(differing(&standby), [expected]);
        assert!(compare(&standby).report().has_errors());
    }
    assert!(differing(&flagged("service-account-issuer: 'https://kubernetes.default.svc.cluster.local'")).is_empty());
}

#[test]
fn what_is_not_in_the_input_does_not_pass() {
    let standby = edit(&side("192.0.2.6", &["a", "b"]), "prod-sa", "unused");
    assert_eq!(differing(&standby), ["service-account-key not-checked"]);
    assert_eq!(found(compare(&standby).report(), Severity::Warning), [Code::StandbyMismatch]);
}

#[test]
fn keys_appear_as_fingerprints() {
    let pair = compare(&side("192.0.2.6", &["b", "a"]));
    let (text, markdown, json) = (pair.to_text(Color::Never), pair.to_markdown(), pair.to_json());
    assert!(![&*text, &markdown, &json].concat().contains(&key_bytes("a")[4..20]));
    snapshot_forms("compare", &text, &markdown, &json);
}

pub fn mismatch() -> Case {
    let [failing, near_miss] = [["b", "a"], ["a", "b"]].map(|keys| compare(&side("192.0.2.6", &keys)).report().clone());
    Case::new(Code::StandbyMismatch, failing, near_miss)
}
