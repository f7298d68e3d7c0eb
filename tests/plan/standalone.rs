//! Our own kinds, where any difference in a node replaces it and the steps carry commands.

use capiler::{Code, Plan, PlanOptions};

use crate::harness::*;
use crate::site::{Provider::Own, Site};
use crate::support::{PLAIN_VMS, QUICKSTART, edit, preview};

fn commands(plan: &Plan) -> String {
    plan.steps()
        .flat_map(|step| step.operations())
        .filter_map(|operation| operation.command())
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn spelled_out_defaults_replace_nothing() {
    for (from, to) in [
        ("    vip: {vrid: 51}", "    port: 6443\n    vip: {vrid: 51, mode: keepalived}"),
        (
            "    pods: [10.244.0.0/16]",
            "    pods: [10.244.0.0/16]\n    services: [10.96.0.0/12]\n    serviceDomain: cluster.local",
        ),
        ("  role: worker\n", "  role: worker\n  format: cloud-config\n  version: v1.34.3\n"),
        ("provider: secretbox", "provider: secretbox\n    resources: [secrets]"),
        (
            "  users:",
            "  commandFailure: stop\n  kubeadm: \
             {joinConfiguration: {nodeRegistration: {imagePullPolicy: IfNotPresent}}}\n  users:",
        ),
        ("filesystem: xfs}", "filesystem: xfs, mountOptions: [defaults], persistent: false}"),
        ("name: quickstart-workers", "name: renamed"),
    ] {
        let plan = plan(QUICKSTART, &edit(QUICKSTART, from, to));
        assert!(changes(&plan).is_empty() && plan.steps().next().is_none(), "{to}: {}", text(&plan));
    }
}

/// `configHash` is worked out from the emitted bytes, and the plan from the fields.
#[test]
fn a_machine_is_replaced_exactly_when_its_hash_changes() {
    for (manifests, from, to, field) in [
        (QUICKSTART, "192.0.2.22/24", "192.0.2.23/24", "network"),
        (QUICKSTART, "ops@example.org", "other@example.org", "users"),
        (QUICKSTART, "shell: /bin/bash", "shell: /bin/sh", "users"),
        (QUICKSTART, "search: [example.org]", "search: [example.com]", "dns"),
        (QUICKSTART, "filesystem: xfs", "filesystem: ext4", "disks"),
        (QUICKSTART, "  role: worker\n", "  role: worker\n  labels: {tier: web}\n", "labels"),
        (QUICKSTART, "  role: worker\n", "  role: worker\n  format: ignition\n", "format"),
        (QUICKSTART, "  users:", "  commandFailure: continue\n  users:", "commands"),
        (
            QUICKSTART,
            "  users:",
            "  kubeadm: {clusterConfiguration: {scheduler: {extraArgs: {v: '2'}}}}\n  users:",
            "scheduler.extraArgs.v",
        ),
        (PLAIN_VMS, "maxPods: 30", "maxPods: 31", "kubelet"),
        (PLAIN_VMS, "time.example.org", "time.example.com", "ntp"),
        (PLAIN_VMS, "mtu: 9000", "mtu: 1500", "network"),
        (PLAIN_VMS, "value: storage,", "value: other,", "taints"),
        (PLAIN_VMS, "tableType: gpt", "tableType: mbr", "diskSetup"),
        (PLAIN_VMS, "defaults,noatime", "defaults", "mounts"),
        (PLAIN_VMS, "echo booted", "echo started", "bootCommands"),
        (PLAIN_VMS, "sh /run/tune.sh", "bash /run/tune.sh", "preKubeadmCommands"),
        (PLAIN_VMS, "permissions: \"0755\"", "permissions: \"0700\"", "files"),
        (PLAIN_VMS, "  users:", "  ignitionVersion: '3.2'\n  users:", "ignitionVersion"),
    ] {
        let new = edit(manifests, from, to);
        let (before, after, plan) = (preview(manifests), preview(&new), plan(manifests, &new));
        let differing =
            before.machines().zip(after.machines()).filter(|(old, new)| old.config_hash() != new.config_hash());
        let expected: Vec<_> = differing.map(|(old, _)| format!("replace {}", old.name())).collect();
        assert!(!expected.is_empty() && changes(&plan) == expected, "{to}: {expected:?}\n{}", text(&plan));
        plan.machines()
            .filter(|one| !one.reasons().is_empty())
            .for_each(|one| assert_says(&one.reasons().concat(), field));
    }
}

#[test]
fn a_slot_that_masks_a_change_is_not_taken_for_its_neighbour() {
    let with = |tier: &str| {
        let labelled = edit(QUICKSTART, "192.0.2.21/24", "192.0.2.21/24, labels: {tier: own}");
        edit(&labelled, "  role: worker\n", &format!("  role: worker\n  labels: {{tier: {tier}}}\n"))
    };
    assert_eq!(changes(&plan(&with("a"), &with("b"))), ["replace worker-2.example.org"]);
}

#[test]
fn config_maps_come_first_and_each_member_leaves_before_its_successor_boots() {
    let plan = edited(&Site::on(Own), |site| site.version = "v1.33.4".to_owned());
    let kinds: Vec<_> = plan.steps().map(|step| step.kind().name()).collect();
    assert_eq!(kinds[..5], ["prepare", "config-map", "config-map", "remove", "add"]);
    assert_eq!(kinds[9..], ["add-on", "add-on", "remove", "add", "remove", "add"]);
    let commands = commands(&plan);
    let at = |words: &str| commands.find(words).unwrap_or_else(|| panic!("no `{words}` in {commands}"));
    assert!(at("kubernetesVersion: v1.33.4") < at("kubelet-config") && at("kubelet-config") < at("drain master-1"));
    assert!(
        at("name=master-1") < at("delete node master-1") && at("delete node master-1") < at("kube-apiserver-master-1")
    );
}

#[test]
fn a_secret_in_a_flag_reaches_neither_a_command_nor_the_diff() {
    let with = |value: &str| {
        let flags = format!(
            "{{audit-log-path: '-', oidc-issuer-url: 'https://id.example.org', oidc-client-id: a, \
             oidc-required-claim: 'password={value}'}}"
        );
        Site::on(Own)
            .with(|site| site.control_plane = format!("clusterConfiguration: {{apiServer: {{extraArgs: {flags}}}}}"))
            .yaml()
    };
    let plan = plan_with(&with("MARKER1"), &with("MARKER2"), &PlanOptions::default().diff());
    assert_eq!(errors(&plan), []);
    assert_says(&commands(&plan), "edit configmap kubeadm-config");
    assert!(!text(&plan).contains("MARKER"), "{}", text(&plan));
}

#[test]
fn a_renamed_machine_is_replaced_and_keeps_its_disks() {
    let site = Site::on(Own).with(|site| site.workers.persistent = vec!["/data"]);
    let plan = edited(&site, |site| site.domain = ".example.org");
    assert!(moves(&plan).starts_with("-master-1 +master-1.example.org -master-2"));
    assert_eq!(fates(&plan, "worker-1"), ["/var/lib/kubelet emptied", "/data kept"]);
}

#[test]
fn an_address_is_freed_before_it_is_taken() {
    let old = Site::on(Own).yaml();
    let new = edit(&edit(&old, "192.0.2.102", "192.0.2.103"), "192.0.2.101", "192.0.2.102");
    assert_eq!(moves(&plan(&old, &new)), "-worker-2 +worker-2 -worker-1 +worker-1");
}

#[test]
fn a_lone_control_plane_is_replaced_once_others_have_joined() {
    let lone = Site::on(Own).with(|site| site.masters.replicas = 1);
    let plan = edited(&lone, |site| (site.masters.replicas, site.masters.command) = (3, 2));
    assert_eq!(moves(&plan), "+master-2 +master-3 -master-1 +master-1");
}

#[test]
fn annotations_and_kube_proxy_need_no_new_node() {
    let with = |annotations: &str| {
        edit(QUICKSTART, "  role: worker\n", &format!("  role: worker\n  annotations: {{{annotations}}}\n"))
    };
    let patched = plan(&with("a: x"), &with("b: z"));
    assert!(changes(&patched).is_empty());
    assert_says(
        &commands(&patched),
        "patch node worker-2 --type merge --patch-file /dev/stdin <<'END'\nmetadata:\n  annotations:\n    a: \
         null\n    b: z\nEND",
    );

    let proxy = plan(QUICKSTART, &edit(QUICKSTART, "  users:", "  kubeProxy: {mode: nftables}\n  users:"));
    assert!(changes(&proxy).is_empty());
    assert_says(&commands(&proxy), "rollout restart daemonset/kube-proxy");
}

#[test]
fn nodes_in_the_state_say_which_machines_exist_and_which_go_first() {
    let node = |name: &str, ready: &str| {
        format!(
            "---\napiVersion: v1\nkind: Node\nmetadata: {{name: {name}}}\nstatus: \
             {{conditions: [{{type: Ready, status: '{ready}'}}]}}\n"
        )
    };
    let state =
        [node("master-1", "True"), node("master-2", "True"), node("master-3", "Unknown"), node("worker-1", "True")]
            .concat();
    let site = Site::on(Own);
    let rolled = plan_in(&state, &site.yaml(), &site.with(|site| site.masters.command = 2).yaml());
    assert_eq!(moves(&rolled), "-master-3 +master-3 -master-1 +master-1 -master-2 +master-2 +worker-2");
    let grown = site.with(|site| (site.masters.replicas, site.masters.slots) = (5, (1..=5).collect()));
    assert_eq!(errors(&plan_in(&state, &site.yaml(), &grown.yaml())), [Code::QuorumAtRisk]);
}
