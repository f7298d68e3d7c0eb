//! The conventions of Alauda Container Platform, on which its three providers rely and which nothing enforces.

use ipnet::IpNet;

use super::Scene;
use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::manifest::common::Metadata;
use crate::model::{Pool, parse_range};
use crate::release::{ProviderVersion, Version, kube_ovn_chart_has_moved};
use crate::yaml::{Spanned, Text};

const NAMESPACE: &str = "cpaas-system";
const JOIN_RANGE: &str = "cpaas.io/kube-ovn-join-cidr";
pub(crate) const REGISTRY_ANNOTATION: &str = "cpaas.io/registry-address";
pub(crate) const CHART_ANNOTATION: &str = "cpaas.io/kube-ovn-version";
const KIND: &str = "capi.cpaas.io/resource-kind";
/// Where the platform keeps its logs, metrics and registry.
const STATE: &str = "/var/cpaas";

/// The ranges that Kube-OVN takes for itself.
pub(crate) fn reserved_ranges(metadata: &Metadata, findings: &mut Findings) -> Vec<(Spanned<IpNet>, &'static str)> {
    let ranges = metadata
        .annotations
        .get(JOIN_RANGE)
        .into_iter()
        .flat_map(|all| all.split(',').map(|one| all.with(one.to_owned())));
    let parsed = ranges.filter(|range| !range.is_empty()).map(|range| parse_range(&range).map_err(Finding::allowable));
    parsed.filter_map(|range| Some((findings.take(range)?, "Kube-OVN's join range"))).collect()
}

/// Kube-OVN's chart moved with 4.4, and an older provider looks for it in the old place.
pub(crate) fn check_chart(scene: &Scene<'_>, since: ProviderVersion) -> Option<Finding> {
    let chart = scene.object.metadata.annotations.get(CHART_ANNOTATION).filter(|chart| !chart.is_empty())?;
    match Version::parse(chart) {
        None => Some(super::refused(
            chart.span,
            format!("`{CHART_ANNOTATION}` is `{chart}`, which is not a version"),
            "write it like `v4.4.1`",
        )),
        Some(version) if kube_ovn_chart_has_moved(&version) => {
            scene.needs_provider(&since.to_string(), &format!("Kube-OVN {chart}"), chart.span)
        }
        Some(_) => None,
    }
}

pub(crate) fn check_network_type(network_type: &Option<Text>) -> Option<Finding> {
    let written = network_type.as_ref().filter(|written| written.value != "kube-ovn")?;
    Some(super::refused(written.span, format!("`networkType` cannot be `{written}`"), "write `kube-ovn`"))
}

pub(crate) fn check(scene: &Scene<'_>, findings: &mut Findings) {
    let (name, metadata) = (&scene.object.name, &scene.object.metadata);
    let mut warn = |span: Span, message: String, help: &str| {
        findings.push(Finding::warning(Code::PlatformConvention, span, message).help(help));
    };
    let annotation = |key| metadata.annotations.get(key).filter(|value| !value.is_empty());
    if let Some(registry) =
        annotation(REGISTRY_ANNOTATION).filter(|registry| registry.trim_end_matches('/').contains('/'))
    {
        warn(registry.span, format!("the registry address `{registry}` has a scheme or a path"), "write `host:port`");
    }
    // The providers also run without the platform, and then none of the rest applies.
    if annotation(KIND).is_none() && metadata.labels.get("cluster-type").is_none() {
        return;
    }
    let missing: Vec<_> =
        [KIND, JOIN_RANGE, CHART_ANNOTATION].into_iter().filter(|key| annotation(key).is_none()).collect();
    if !missing.is_empty() {
        let message = format!("`{name}` has no annotation `{}`", missing.join("` or `"));
        warn(name.span, message, "add it: the platform installs the CNI from these");
    }
    let repeated = [
        (KIND, scene.object.spec.infrastructure_ref.as_ref().and_then(|to| to.kind.as_ref())),
        ("capi.cpaas.io/kubernetes", scene.control_plane.map(|object| &object.spec.version)),
    ];
    for (key, original) in repeated {
        if let Some((copy, original)) =
            annotation(key).zip(original).filter(|(copy, original)| copy.value != original.value)
        {
            warn(copy.span, format!("`{key}` is `{copy}`, and should repeat `{original}`"), "make them the same");
        }
    }
    if let Some(namespace) = metadata.namespace.as_ref().filter(|namespace| namespace.value != NAMESPACE) {
        warn(
            namespace.span,
            format!("the platform looks for clusters in `{NAMESPACE}`, not in `{namespace}`"),
            "move the cluster's objects there",
        );
    }
    let is_global = metadata.labels.get("is-global").is_some_and(|label| label.value == "true");
    if is_global && name.value != "global" {
        warn(
            name.span,
            format!("`{name}` has the label `is-global`, and is not named `global`"),
            "rename it, or remove the label",
        );
    } else if !is_global && (name.value == "global" || name.starts_with("global-")) {
        let message = format!("a failover takes `{name}` for a part of the management cluster, because of its name");
        warn(name.span, message, "rename it, or if it is the management cluster, label it `is-global: \"true\"`");
    }
    scene.cluster.pools.iter().for_each(|pool| check_state_disk(pool, findings));
}

fn check_state_disk(pool: &Pool, findings: &mut Findings) {
    for (member, slot) in pool.members.iter().filter_map(|member| Some((member, member.slot.as_ref()?))) {
        let (span, problem) = match slot.disks.iter().find(|disk| disk.mount_path() == Some(STATE)) {
            None => (member.name.span, "is on the system disk"),
            Some(disk) if !disk.is_persistent => (disk.span, "is on a disk that goes with the VM"),
            Some(_) => continue,
        };
        let message = format!("`{STATE}` {problem}, so the platform's data is lost at each replacement");
        findings.push(
            Finding::warning(Code::MissingDisk, span, message).help("declare it as a persistent disk of each slot"),
        );
    }
}
