//! Where the releases of Cluster API differ, and what each compares.

use capiler::{ClusterApi, Code, Plan, PlanOptions};

use crate::harness::*;
use crate::site::Provider::{Dcs, Hcs};
use crate::site::Site;

fn under(release: Option<&str>, old: &str, new: &str) -> Plan {
    let [old, new] = [old, new].map(|spec| Site::on(Dcs).with(|site| site.control_plane = spec.to_owned()).yaml());
    let release = release.map(|release| ClusterApi::parse(release).unwrap());
    plan_with(&old, &new, &release.into_iter().fold(PlanOptions::default(), PlanOptions::cluster_api))
}

#[test]
fn each_release_has_its_own_answer_and_v1beta1_gets_the_oldest() {
    let sections =
        |init| format!("initConfiguration: {{skipPhases: [{init}]}}\njoinConfiguration: {{skipPhases: [preflight]}}");
    let ignition = |more| format!("ignition: {{containerLinuxConfig: {{additionalConfig: '{{}}'{more}}}}}");
    let timeout = "joinConfiguration: {discovery: {timeout: 10m}}";
    for (old, new, replaced) in [
        (String::new(), "clusterConfiguration: {apiServer: {timeoutForControlPlane: 10m}}".to_owned(), [3, 0, 0]),
        (timeout.to_owned(), "joinConfiguration: {}".to_owned(), [0, 0, 0]),
        (sections("preflight"), sections("bootstrap-token"), [1, 1, 0]),
        (ignition(""), ignition(", strict: true"), [3, 3, 3]),
        ("files: [{path: /a}]".to_owned(), "files: [{path: /a, append: false}]".to_owned(), [0, 0, 0]),
    ] {
        let count =
            |release| changes(&under(release, &old, &new)).iter().filter(|one| one.starts_with("replace")).count();
        assert_eq!(["v1.10", "v1.11", "v1.14"].map(Some).map(count), replaced, "{new}");
        assert_eq!(count(None), replaced[0], "{new}");
    }
}

#[test]
fn a_path_that_the_webhook_does_not_list_is_refused_whatever_its_value() {
    let plan = under(Some("v1.14"), "", "clusterConfiguration: {certificatesDir: /etc/kubernetes/pki}");
    assert_eq!(errors(&plan), [Code::ForbiddenChange]);
}

#[test]
fn the_skew_check_holds_back_no_other_bootstrap_provider() {
    let plain = include_str!("../fixtures/conformance/plain-v1beta2.yaml");
    let old = plain.replace("      version: v1.32.3", "      version: v1.31.4");
    let old = old.replace("KubeadmConfigTemplate", "EKSConfigTemplate");
    let new = old.replace("replicas: 1\n  selector", "replicas: 2\n  selector");
    assert_eq!(changes(&plan(&old, &new)), ["create workers-2"]);
}

#[test]
fn only_known_releases_are_taken() {
    let known = ["1.9", "v1.10.10", "1.14", "v1.15", "2.10", "latest"].map(|text| ClusterApi::parse(text).is_some());
    assert_eq!(known, [false, true, true, false, false, false]);
}

#[test]
fn ignition_settings_need_the_format() {
    let with = |spec: &str| Site::on(Hcs).with(|site| site.control_plane = spec.to_owned()).yaml();
    let plan = plan(&with(""), &with("ignition: {containerLinuxConfig: {strict: true}}"));
    assert_eq!(errors(&plan), [Code::ClusterApiRefuses]);
}

#[test]
fn a_timeout_cannot_be_removed_where_conversion_would_keep_half_of_it() {
    let join = "joinConfiguration: {discovery: {timeout: 10m}}\nclusterConfiguration: {imageRepository: a.org";
    let (old, new) = (format!("{join}, apiServer: {{timeoutForControlPlane: 10m}}}}"), format!("{join}}}"));
    assert_eq!(errors(&under(Some("v1.14"), &old, &new)), [Code::ForbiddenChange]);
    assert_eq!(errors(&under(Some("v1.10"), &old, &new)), []);
}
