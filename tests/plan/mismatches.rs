//! Cluster API's rules where its recorded verdicts say little: with a state, a clock, or an annotation.

use capiler::{ClusterApi, Code, Plan, PlanOptions};

use crate::harness::*;
use crate::support::{self, edit};

const V1BETA1: &str = include_str!("../fixtures/conformance/plain-v1beta1.yaml");
const V1BETA2: &str = include_str!("../fixtures/conformance/plain-v1beta2.yaml");
const JOIN: &str = "{nodeRegistration: {name: \"{{ local_hostname }}\"}}";

fn under(release: &str, old: &str, new: &str) -> Plan {
    plan_with(old, new, &PlanOptions::default().cluster_api(ClusterApi::parse(release).unwrap()).now(support::now()))
}

/// With more entries in a section of the control plane's KubeadmConfigSpec.
fn with(manifests: &str, section: &str, entries: &str) -> String {
    let start = format!("\n    {section}Configuration: {{");
    edit(manifests, &start, &format!("{start}{entries}, "))
}

/// Three control planes with this command, and one worker.
fn running(command: &str) -> String {
    let spec = format!("  kubeadmConfigSpec:\n    preKubeadmCommands: [{command}]\n");
    edit(&edit(V1BETA2, "replicas: 1", "replicas: 3"), "  kubeadmConfigSpec:\n", &spec)
}

/// Joined control planes with these commands, and a worker of 20 January in a MachineSet of `day`.
fn state(commands: [&str; 3], day: u8) -> String {
    let object = |kind: &str, name: &str, day: u8, owner: &str, spec: &str| {
        let group = if kind == "KubeadmConfig" { "bootstrap.cluster" } else { "cluster" };
        format!(
            "---\napiVersion: {group}.x-k8s.io/v1beta2\nkind: {kind}\nmetadata: {{name: {name}, namespace: lab, \
             creationTimestamp: '2026-01-{day:02}T00:00:00Z', ownerReferences: [{{{owner}}}]}}\nspec: {{{spec}}}\n"
        )
    };
    let machine = |name: &str, owner: &str| {
        let spec = format!("clusterName: lab, bootstrap: {{configRef: {{kind: KubeadmConfig, name: {name}}}}}");
        object("Machine", name, 20, owner, &spec)
    };
    let mut text = object("MachineSet", "workers-a", day, "kind: MachineDeployment, name: workers", "replicas: 1");
    text += &machine("w", "kind: MachineSet, name: workers-a");
    // With what Cluster API adds to each Machine's copy.
    let rest = "clusterConfiguration: {featureGates: {ControlPlaneKubeletLocalMode: true}, \
        controllerManager: {extraArgs: [{name: profiling, value: 'false'}]}}, \
        joinConfiguration: {controlPlane: {}, nodeRegistration: {name: '{{ local_hostname }}'}, \
        discovery: {bootstrapToken: {token: abcdef.0123456789abcdef}}}";
    for (name, command) in ["cp-1", "cp-2", "cp-3"].into_iter().zip(commands) {
        let (owner, spec) =
            ("kind: KubeadmControlPlane, name: lab", format!("preKubeadmCommands: [{command}], {rest}"));
        text += &machine(name, owner);
        text += &object("KubeadmConfig", name, 20, owner, &spec);
    }
    text
}

#[test]
fn only_a_previous_time_that_has_passed_tells_a_machines_age() {
    let after = |day: &str| {
        edit(&running("a"), "replicas: 3", &format!("replicas: 3\n  rollout: {{after: '{day}T00:00:00Z'}}"))
    };
    let replaced = |before: &str| changes(&under("v1.14", &after(before), &after("2026-01-10"))).len();
    assert_eq!(["2099-01-01", "2026-02-01", "2026-01-01"].map(replaced), [3, 0, 3]);
}

#[test]
fn a_worker_is_as_old_as_its_machine_set() {
    let old = running("a");
    let new = edit(&old, "replicas: 1", "replicas: 1\n  rollout: {after: '2026-01-10T00:00:00Z'}");
    assert_eq!(changes(&plan_in(&state(["a"; 3], 5), &old, &new)), ["replace w"]);
    assert!(changes(&plan_in(&state(["a"; 3], 15), &old, &new)).is_empty());
}

#[test]
fn an_empty_section_is_refused_at_v1beta2_and_the_advice_is_not() {
    let join = |to: &str| {
        let section = "\n    joinConfiguration: ";
        plan(V1BETA2, &edit(V1BETA2, &format!("{section}{JOIN}"), &format!("{section}{to}")))
    };
    let advice = "{nodeRegistration: {imagePullPolicy: IfNotPresent}}";
    assert!(errors(&join("{}")).contains(&Code::ClusterApiRefuses));
    assert_says(&join("{}").report().to_string(), advice);
    assert_says(&join("{}").report().to_string(), "unless a running control plane has it");
    assert_eq!(changes(&join(advice)), ["replace lab-cp-1"]);
}

#[test]
fn a_stall_names_the_field_of_the_deployments_own_version() {
    let hcs = include_str!("../../examples/hcs.yaml");
    let old = edit(hcs, "v1beta1\nkind: MachineDeployment", "v1beta2\nkind: MachineDeployment");
    let old = edit(&old, "  strategy:\n    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}\n", "");
    let new = edit(&old, "      version: v1.33.7-2", "      version: v1.33.7-1");
    assert_says(&plan(&old, &new).report().to_string(), "`spec.rollout.strategy.rollingUpdate`");
}

#[test]
fn a_control_plane_is_judged_by_its_own_config() {
    let planned = |old, new| changes(&plan_in(&state(["a", "b", "b"], 5), &running(old), &running(new)));
    assert_eq!(planned("a", "b"), ["replace cp-1"]);
    assert_eq!(planned("b", "b"), ["replace cp-1"]);
    assert_eq!(planned("b", "a"), ["replace cp-2", "replace cp-3"]);
}

#[test]
fn a_references_group_counts_and_its_version_does_not() {
    let edited = |old: &str, from: &str, to: &str| {
        let start = "\n      infrastructureRef: {";
        let (head, deployment) = old.split_at(old.find("kind: MachineDeployment").unwrap());
        let deployment = edit(deployment, &format!("{start}{from}"), &format!("{start}{to}"));
        changes(&plan(old, &format!("{head}{deployment}")))
    };
    assert_eq!(edited(V1BETA2, "apiGroup: infrastructure", "apiGroup: other"), ["replace workers-1"]);
    assert_eq!(edited(V1BETA1, "apiVersion: infrastructure", "apiVersion: other"), ["replace workers-1"]);
    let [from, to] = [1, 2].map(|number| format!("apiVersion: infrastructure.cluster.x-k8s.io/v1beta{number}"));
    assert!(edited(V1BETA1, &from, &to).is_empty());
}

#[test]
fn from_v1_14_a_template_can_skip_the_skew_check() {
    let stalls = |release, check: &str| {
        let start = "KubeadmConfigTemplate\nmetadata: {";
        let skip = format!("{start}annotations: {{machineset.cluster.x-k8s.io/skip-preflight-checks: {check}}}, ");
        let old = edit(&edit(&running("a"), "      version: v1.32.3", "      version: v1.31.4"), start, &skip);
        errors(&under(release, &old, &edit(&old, "replicas: 1", "replicas: 2"))) == [Code::RolloutStalls]
    };
    assert!(!stalls("v1.14", "All") && !stalls("v1.14", "KubeadmVersionSkew"));
    assert!(stalls("v1.13", "All") && stalls("v1.14", "ControlPlaneIsStable"));
}

#[test]
fn an_init_section_is_read_as_a_join_section_without_the_ca_path() {
    let old = with(V1BETA2, "join", "caCertPath: /etc/kubernetes/pki/ca.crt");
    assert!(changes(&plan(&old, &with(&old, "init", "skipPhases: [preflight]"))).is_empty());
}

#[test]
fn at_v1beta1_a_zero_value_is_an_absence_unless_the_field_is_a_pointer() {
    let spec = |entry: &str| edit(V1BETA1, "  kubeadmConfigSpec:\n", &format!("  kubeadmConfigSpec:\n    {entry}\n"));
    for release in ["v1.10", "v1.14"] {
        let replaced = |new: String| changes(&under(release, V1BETA1, &new)).len();
        assert_eq!(replaced(with(V1BETA1, "init", "localAPIEndpoint: {bindPort: 0, advertiseAddress: ''}")), 0);
        assert_eq!(replaced(with(V1BETA1, "cluster", "imageRepository: ''")), 0);
        assert_eq!(replaced(spec("useExperimentalRetryJoin: false")), 0);
        assert_eq!(replaced(spec("verbosity: 0")), 1);
    }
}
