//! Cluster API's own webhooks, for a KubeadmControlPlane and its MachineDeployments.
//!
//! Upstream: `controlplane/kubeadm/webhooks/admission/kubeadmcontrolplane.go` and
//! `core/webhooks/admission/machinedeployment.go`.

use super::Scene;
use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::manifest::Object;
use crate::manifest::capi::rollout::Naming;
use crate::manifest::capi::{CLUSTER_NAME_LABEL, ControlPlaneSpec, DeploymentSpec};
use crate::manifest::common::TextMap;
use crate::model::{ImageTag, given, is_filled_later};
use crate::release::{Version, defaults};
use crate::yaml::Text;

const MAX_CERTIFICATE_DAYS: i64 = 1095;

pub(crate) fn check(scene: &Scene<'_>, findings: &mut Findings) {
    if let Some(object) = scene.control_plane {
        check_control_plane(scene, &object.spec, findings);
    }
    let deployments = scene.groups.iter().filter(|group| group.strategy.is_some());
    for object in deployments.filter_map(|group| scene.manifests.deployments.get(group.namespace, group.name)) {
        check_deployment(object, findings);
    }
}

fn refused(span: Span, problem: impl Into<String>, help: impl Into<String>) -> Finding {
    Finding::error(Code::ClusterApiRefuses, span, problem).help(help)
}

fn check_control_plane(scene: &Scene<'_>, spec: &ControlPlaneSpec, findings: &mut Findings) {
    findings.extend(check_naming(&spec.machine_naming_strategy).into_iter().chain(check_time(&spec.rollout_after)));
    let (written, sections) =
        (&spec.kubeadm_config_spec.cluster_configuration, &scene.cluster.pools[0].bootstrap.kubeadm);
    let [init, join] =
        [&sections.init.timeouts, &sections.join.timeouts].map(|all| all.control_plane_component_health_check_seconds);
    if let Some(one) = init.or(join).filter(|_| init.map(|init| init.value) != join.map(|join| join.value)) {
        let message = "`controlPlaneComponentHealthCheckSeconds` differs between init and join";
        findings.push(refused(one.span, message, "give both the same value, or neither any"));
    }

    let etcd = written.etcd.local.as_ref().and_then(|local| given(&local.image_tag));
    let dns = given(&written.dns.image_tag);
    // What no image can have is reported for every cluster. `ImageTagIsValid` in `util/container/image.go` refuses more.
    let is_refused = |tag: &&Text| is_filled_later(tag) || ImageTag::parse(tag).is_some_and(|tag| tag.has_digest);
    for tag in etcd.into_iter().chain(dns).filter(is_refused) {
        findings.push(refused(tag.span, format!("`{tag}` is not an image tag"), "use letters, digits and `_.-`"));
    }
    let is_no_version = |tag: ImageTag<'_>| Version::parse(&tag.name.replace('_', "+")).is_none();
    if let Some(tag) = dns.filter(|tag| !is_refused(tag) && ImageTag::parse(tag).is_some_and(is_no_version)) {
        findings.push(refused(tag.span, format!("CoreDNS's tag `{tag}` is not a version"), "write it like `v1.12.1`"));
    }

    let (leaves, authority) = (written.certificate_validity_period_days, written.ca_certificate_validity_period_days);
    if let Some(days) = leaves.filter(|days| !(1..=MAX_CERTIFICATE_DAYS).contains(&days.value)) {
        let help = format!("use 1 to {MAX_CERTIFICATE_DAYS}");
        findings.push(refused(days.span, format!("`certificateValidityPeriodDays` cannot be {days}"), help));
    }
    let authority = authority.map_or(defaults::CA_DAYS, |days| days.value);
    if let Some(days) = leaves.filter(|days| days.value > authority && days.value <= MAX_CERTIFICATE_DAYS) {
        let message = format!("certificates cannot last {days} days under a CA that lasts {authority}");
        findings.push(refused(days.span, message, "lower it, or raise `caCertificateValidityPeriodDays`"));
    }
    let is_unusable = |days: i64| days < 7 || leaves.is_some_and(|leaves| days >= leaves.value);
    if let Some(days) = spec.rollout_before.certificates_expiry_days.filter(|days| is_unusable(days.value)) {
        let help = "use 7 or more, and less than `certificateValidityPeriodDays`";
        findings.push(refused(days.span, format!("`certificatesExpiryDays` cannot be {days}"), help));
    }
}

fn check_deployment(object: &Object<DeploymentSpec>, findings: &mut Findings) {
    let (name, spec) = (&object.name, &object.spec);
    findings.extend(check_naming(&spec.machine_naming_strategy).into_iter().chain(check_time(&spec.rollout_after)));
    if name.len() > 63 {
        let message = format!("the name `{name}` goes into a label, and is longer than 63 characters");
        findings.push(refused(name.span, message, "shorten it"));
    }
    let inner = spec.template.spec.as_ref().map(|machine| &machine.cluster_name);
    if let Some(inner) = inner.filter(|inner| !inner.is_empty() && inner.value != spec.cluster_name.value) {
        let message =
            format!("the template's `clusterName` is `{inner}`, and the deployment's is `{}`", spec.cluster_name);
        findings.push(
            refused(inner.span, message, "make them the same").related(spec.cluster_name.span, "the other is here"),
        );
    }
    // Cluster API adds its own label to both sides.
    let mut selector = spec.selector.clone();
    selector.match_labels.0.retain(|(key, _)| key.value != CLUSTER_NAME_LABEL);
    let mut labels: TextMap = spec.template.metadata.labels.clone();
    labels.0.push((name.with(CLUSTER_NAME_LABEL.to_owned()), spec.cluster_name.clone()));
    if !selector.matches(&labels) {
        let unmatched = selector
            .match_labels
            .0
            .iter()
            .find(|(key, value)| labels.get(key).is_none_or(|own| own.value != value.value));
        let span = unmatched.map_or(name.span, |(key, _)| key.span);
        let help = "give `template.metadata.labels` what it asks for, or remove `selector`";
        findings.push(refused(span, format!("the `selector` of `{name}` does not match its own machines"), help));
    }
}

fn check_naming(naming: &Naming) -> Option<Finding> {
    let template = given(&naming.template).filter(|template| !template.contains("{{ .random }}"))?;
    Some(refused(
        template.span,
        "a template for machines' names must hold `{{ .random }}`",
        "add it, with those spaces",
    ))
}

fn check_time(time: &Option<Text>) -> Option<Finding> {
    let time = given(time).filter(|time| !time.contains('T') || time.parse::<jiff::Timestamp>().is_err())?;
    Some(refused(time.span, format!("`{time}` is not a time with its zone"), "write it as `date -u +%FT%TZ` prints it"))
}
