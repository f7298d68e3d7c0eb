//! Selectors that select nothing or the wrong thing, and references to the wrong sort of object.

use super::Scene;
use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::manifest::capi::{
    CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL, CONTROL_PLANE_NAME_LABEL, DEPLOYMENT_LABEL, POOL_LABEL, SET_LABEL,
};
use crate::manifest::common::{Reference, TextMap};
use crate::manifest::selector::{Selecting, Selector};
use crate::manifest::{Manifests, Object, share_namespace};
use crate::resolve::capi::machine_groups::GroupKind;
use crate::yaml::Text;

/// A label's value is a hash where the name is longer.
const MAX_LABEL: usize = 63;

pub(super) fn check(scene: &Scene<'_>, findings: &mut Findings) {
    let cluster = &scene.object.spec;
    let mut references = Vec::from_iter(cluster.infrastructure_ref.iter().map(|to| (to, "Cluster")));
    references.extend(cluster.control_plane_ref.iter().map(|to| (to, "ControlPlane")));
    references.extend(
        scene.control_plane.map(|object| (&object.spec.machine_template.infrastructure_ref, "MachineTemplate")),
    );
    for (group, machine) in scene.groups.iter().filter_map(|group| Some((group, group.machine?))) {
        let (infrastructure, bootstrap) = match group.kind {
            GroupKind::Deployment | GroupKind::Set => ("MachineTemplate", "ConfigTemplate"),
            GroupKind::Pool => ("MachinePool", "Config"),
            GroupKind::Machine => ("Machine", "Config"),
        };
        references.push((&machine.infrastructure_ref, infrastructure));
        // Following a reference to kubeadm's kinds judges it.
        let is_other = |to: &&Reference| to.kind.as_ref().is_some_and(|kind| !kind.starts_with("Kubeadm"));
        references.extend(machine.bootstrap.config_ref.iter().filter(is_other).map(|to| (to, bootstrap)));
    }
    findings.extend(references.into_iter().filter_map(|(to, wanted)| wrong_kind(to.kind.as_ref()?, wanted)));

    let deployments =
        scene.groups.iter().filter(|group| group.kind == GroupKind::Deployment && group.name.len() <= MAX_LABEL);
    for object in deployments.filter_map(|group| scene.manifests.deployments.get(group.namespace, group.name)) {
        if let Some(old) =
            object.spec.selector.match_labels.get(DEPLOYMENT_LABEL).filter(|own| own.value != object.name.value)
        {
            let message = format!(
                "`{}` selects the machines of `{old}`, and Cluster API gives that label its own name",
                object.name
            );
            findings.push(
                Finding::error(Code::WrongSelector, old.span, message)
                    .help("remove the label here and from the template"),
            );
        }
    }

    let is_own = |check: &&Selecting| {
        check.cluster.as_deref() == Some(scene.object.name.as_str())
            && share_namespace(check.namespace.as_deref(), scene.object.namespace())
    };
    for check in scene.manifests.survey.health_checks.iter().filter(is_own).filter(|_| !scene.manifests.incomplete) {
        if labels_of_machines(scene).is_some_and(|all| !all.iter().any(|labels| may_match(&check.selector, labels))) {
            let message =
                format!("the MachineHealthCheck `{}` selects no machine of `{}`", check.name, scene.object.name);
            let help =
                format!("select a label that they have, such as `{DEPLOYMENT_LABEL}`, or pass their manifests too");
            findings.push(Finding::warning(Code::WrongSelector, check.span, message).help(help));
        }
    }
}

/// These may be for a cluster that is kept elsewhere, so only a near miss is reported.
pub(super) fn check_across(manifests: &Manifests, findings: &mut Findings) {
    for Selecting { name, cluster, span, .. } in &manifests.survey.health_checks {
        let only = manifests.clusters.names().next().filter(|_| manifests.clusters.names().nth(1).is_none());
        if let Some((cluster, only)) = cluster.as_deref().zip(only).filter(|(cluster, only)| cluster != only) {
            let message =
                format!("the MachineHealthCheck `{name}` is for `{cluster}`, and the cluster here is `{only}`");
            findings.push(Finding::warning(Code::WrongSelector, *span, message).help("correct its `clusterName`"));
        }
    }
    for Selecting { name, namespace, selector, span, .. } in &manifests.survey.cluster_selectors {
        let mut clusters =
            manifests.clusters.iter().filter(|cluster| share_namespace(cluster.namespace(), namespace.as_deref()));
        let labels = |cluster: &Object<_>| with(&cluster.metadata.labels, &[(CLUSTER_NAME_LABEL, &cluster.name)]);
        let problem = match () {
            () if selector.is_empty() => "has an empty `clusterSelector`, which selects no cluster",
            () if clusters.clone().count() == 1 && !clusters.any(|cluster| selector.matches(&labels(cluster))) => {
                "does not select the one cluster beside it"
            }
            () => continue,
        };
        let finding =
            Finding::warning(Code::WrongSelector, *span, format!("the ClusterResourceSet `{name}` {problem}"));
        findings.push(finding.help("select a label that is in the Cluster's `metadata.labels`"));
    }
}

/// Providers name their kinds alike. One that does not is passed over.
fn wrong_kind(kind: &Text, wanted: &str) -> Option<Finding> {
    let bare = kind.strip_suffix("Template").unwrap_or(kind);
    let sort = ["MachinePool", "Machine", "Cluster", "ControlPlane", "Config"]
        .into_iter()
        .find(|sort| bare.ends_with(sort))?;
    let is_wrong = (bare != kind.value) != wanted.ends_with("Template")
        || [("Cluster", "Machine"), ("Machine", "Cluster")].contains(&(sort, wanted.trim_end_matches("Template")));
    let meant = format!("{}{wanted}", &bare[..bare.len() - sort.len()]);
    let message = format!("this must refer to a kind such as `{meant}`, and not to a `{kind}`");
    is_wrong.then(|| Finding::error(Code::WrongKind, kind.span, message).help(format!("write `kind: {meant}`")))
}

fn with(labels: &TextMap, added: &[(&str, &str)]) -> TextMap {
    let added = added.iter().map(|(key, value)| (Text::new(*key, Span::NONE), Text::new(*value, Span::NONE)));
    let mut all: Vec<_> = added.collect();
    let own: Vec<_> =
        labels.0.iter().filter(|(key, _)| all.iter().all(|(other, _)| other.value != key.value)).cloned().collect();
    all.extend(own);
    TextMap(all)
}

/// With those that Cluster API adds. Nothing if another provider makes the control plane's machines.
fn labels_of_machines(scene: &Scene<'_>) -> Option<Vec<TextMap>> {
    let cluster = (CLUSTER_NAME_LABEL, scene.object.name.as_str());
    let of_plane = scene.control_plane.map(|object| {
        let added = [cluster, (CONTROL_PLANE_LABEL, ""), (CONTROL_PLANE_NAME_LABEL, &object.name)];
        with(&object.spec.machine_template.metadata.labels, &added)
    });
    if of_plane.is_none() && scene.object.spec.control_plane_ref.is_some() {
        return None;
    }
    let of_groups = scene.groups.iter().map(|group| {
        let own =
            [(GroupKind::Deployment, DEPLOYMENT_LABEL), (GroupKind::Set, SET_LABEL), (GroupKind::Pool, POOL_LABEL)];
        let own =
            own.into_iter().filter(|(kind, _)| *kind == group.kind).map(|(_, label)| (label, group.name.as_str()));
        with(&group.metadata.labels, &Vec::from_iter(own.chain([cluster])))
    });
    Some(of_plane.into_iter().chain(of_groups).collect())
}

/// Some labels have values that only a controller knows.
fn may_match(selector: &Selector, labels: &TextMap) -> bool {
    let is_known = |key: &Text| {
        key.value != SET_LABEL
            && !key.ends_with("-hash")
            && labels.get(key).is_none_or(|value| value.len() <= MAX_LABEL)
    };
    let mut known = selector.clone();
    known.match_labels.0.retain(|(key, _)| is_known(key));
    known.match_expressions.retain(|requirement| is_known(&requirement.key));
    known.matches(labels)
}
