//! Gives a v1beta2 object the layout of v1beta1, so that one set of types reads both.
//!
//! A KubeadmConfigSpec is left as it is: v1beta1 has no place for some of its fields, and its
//! types take both spellings.

use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::yaml::Node;

/// A field's path under `spec` in v1beta2, and in v1beta1.
type Move = (&'static str, &'static str);

const CONTROL_PLANE: &[Move] = &[
    ("machineTemplate.spec.deletion.nodeDrainTimeoutSeconds", "machineTemplate.nodeDrainTimeout"),
    ("machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds", "machineTemplate.nodeDeletionTimeout"),
    ("machineTemplate.spec.deletion.nodeVolumeDetachTimeoutSeconds", "machineTemplate.nodeVolumeDetachTimeout"),
    ("machineTemplate.spec.infrastructureRef", "machineTemplate.infrastructureRef"),
    ("machineTemplate.spec.readinessGates", "machineTemplate.readinessGates"),
    ("machineTemplate.spec.taints", "machineTemplate.taints"),
    ("rollout.strategy", "rolloutStrategy"),
    ("rollout.after", "rolloutAfter"),
    ("rollout.before", "rolloutBefore"),
    ("remediation.maxRetry", "remediationStrategy.maxRetry"),
    ("remediation.retryPeriodSeconds", "remediationStrategy.retryPeriod"),
    ("remediation.minHealthyPeriodSeconds", "remediationStrategy.minHealthyPeriod"),
    ("machineNaming", "machineNamingStrategy"),
];
const DEPLOYMENT: &[Move] = &[
    ("rollout.strategy", "strategy"),
    ("rollout.after", "rolloutAfter"),
    ("deletion.order", "strategy.rollingUpdate.deletePolicy"),
    ("remediation", "strategy.remediation"),
    ("machineNaming", "machineNamingStrategy"),
    ("template.spec.minReadySeconds", "minReadySeconds"),
];
const SET: &[Move] = &[
    ("deletion.order", "deletePolicy"),
    ("machineNaming", "machineNamingStrategy"),
    ("template.spec.minReadySeconds", "minReadySeconds"),
];
const POOL: &[Move] = &[("template.spec.minReadySeconds", "minReadySeconds")];
const MACHINE: &[Move] = &[
    ("deletion.nodeDrainTimeoutSeconds", "nodeDrainTimeout"),
    ("deletion.nodeDeletionTimeoutSeconds", "nodeDeletionTimeout"),
    ("deletion.nodeVolumeDetachTimeoutSeconds", "nodeVolumeDetachTimeout"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    V1Beta1,
    V1Beta2,
}

impl Version {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::V1Beta1, Self::V1Beta2].into_iter().find(|version| version.name() == name)
    }

    fn name(self) -> &'static str {
        if self == Self::V1Beta1 { "v1beta1" } else { "v1beta2" }
    }
}

/// Where a kind has its KubeadmConfigSpec.
pub(crate) fn config_spec_path(kind: &str) -> Option<&'static str> {
    match kind {
        "KubeadmConfig" => Some("spec"),
        "KubeadmConfigTemplate" => Some("spec.template.spec"),
        "KubeadmControlPlane" => Some("spec.kubeadmConfigSpec"),
        "NodeCluster" | "NodePool" => Some("spec.kubeadm"),
        _ => None,
    }
}

pub(crate) fn to_v1beta1(object: &mut Node<'_>, kind: &str, version: Version, findings: &mut Findings) {
    if let Some(spec) = config_spec_path(kind).and_then(|path| object.at(path)) {
        report_other_spellings(spec, version, findings);
    }
    if version != Version::V1Beta1 {
        findings.extend(super::schema::refusals(object, kind));
    }
    let tables: &[(&str, &[Move])] = match kind {
        _ if version == Version::V1Beta1 => &[],
        "KubeadmControlPlane" => &[("spec", CONTROL_PLANE)],
        "MachineDeployment" => &[("spec", DEPLOYMENT), ("spec.template.spec", MACHINE)],
        "MachineSet" => &[("spec", SET), ("spec.template.spec", MACHINE)],
        "MachinePool" => &[("spec", POOL), ("spec.template.spec", MACHINE)],
        "Machine" => &[("spec", MACHINE)],
        _ => &[],
    };
    for (path, moves) in tables {
        if let Some(spec) = object.at_mut(path) {
            apply(spec, moves, findings);
        }
    }
}

fn apply(spec: &mut Node<'_>, moves: &[Move], findings: &mut Findings) {
    for (new, old) in moves {
        if let Some(span) = spec.key_span(old) {
            findings.push(not_in(Version::V1Beta2, old, span, &format!("use `{new}`")));
        }
    }
    for (new, old) in moves {
        let Some(value) = spec.remove(new) else { continue };
        let duration = value.text().filter(|_| new.ends_with("Seconds") && !old.ends_with("Seconds"));
        spec.insert(old, duration.map(|seconds| Node::from_text(format!("{seconds}s"), value.span)).unwrap_or(value));
    }
    // What is left in a section that v1beta1 lacks is unknown to both. The tables list inner sections first.
    let sections = moves.iter().filter_map(|(new, _)| new.rsplit_once('.')).map(|(section, _)| section);
    for section in sections.filter(|&section| section != "template.spec") {
        let Some(rest) = spec.remove(section) else { continue };
        let Some(entries) = rest.entries() else {
            let message = format!("`{section}` must be a map");
            findings.push(Finding::error(Code::WrongType, rest.span, message).help("write a map"));
            continue;
        };
        let known = moves.iter().filter_map(|(new, _)| new.strip_prefix(section)?.split('.').nth(1));
        for (key, _) in entries {
            let name = key.text().unwrap_or_default();
            let finding = Finding::warning(Code::UnknownField, key.span, format!("unknown field `{name}`"));
            findings.push(finding.suggest(name, known.clone(), "remove it"));
        }
    }
}

/// These mean the same in either version, but a management cluster takes each in one only.
fn report_other_spellings(spec: &Node<'_>, version: Version, findings: &mut Findings) {
    const FLAGS: [&str; 6] = [
        "clusterConfiguration.apiServer.extraArgs",
        "clusterConfiguration.controllerManager.extraArgs",
        "clusterConfiguration.scheduler.extraArgs",
        "clusterConfiguration.etcd.local.extraArgs",
        "initConfiguration.nodeRegistration.kubeletExtraArgs",
        "joinConfiguration.nodeRegistration.kubeletExtraArgs",
    ];
    let (lacking, flag_form): (&[(&str, &str)], _) = match version {
        Version::V1Beta1 => (
            &[
                ("initConfiguration.timeouts", "use `apiServer.timeoutForControlPlane`, or move to v1beta2"),
                ("joinConfiguration.timeouts", "use `discovery.timeout`, or move to v1beta2"),
            ],
            "a map of names to values",
        ),
        Version::V1Beta2 => (
            &[
                ("clusterConfiguration.networking", "use the Cluster's `clusterNetwork`"),
                ("clusterConfiguration.clusterName", "remove it"),
                ("clusterConfiguration.kubernetesVersion", "remove it"),
                (
                    "clusterConfiguration.apiServer.timeoutForControlPlane",
                    "use `timeouts.controlPlaneComponentHealthCheckSeconds` for init and join",
                ),
                ("joinConfiguration.discovery.timeout", "use `timeouts.tlsBootstrapSeconds`"),
                ("useExperimentalRetryJoin", "remove it"),
            ],
            "a list of `name` and `value`",
        ),
    };
    for (path, help) in lacking {
        if let Some(span) = spec.key_span(path) {
            findings.push(not_in(version, path, span, help));
        }
    }
    let is_other_form = |flags: &Node<'_>| match version {
        Version::V1Beta1 => flags.items().is_some(),
        Version::V1Beta2 => flags.entries().is_some(),
    };
    for path in FLAGS.into_iter().filter(|path| spec.at(path).is_some_and(is_other_form)) {
        let message = format!("a management cluster refuses flags in this form in {}", version.name());
        let span = spec.key_span(path).unwrap_or_default();
        findings.push(Finding::warning(Code::WrongType, span, message).help(format!("write {flag_form}")));
    }
}

fn not_in(version: Version, path: &str, span: Span, help: &str) -> Finding {
    let message = format!("{} has no `{path}`, so a management cluster refuses or drops it", version.name());
    Finding::warning(Code::UnknownField, span, message).help(help)
}
