//! Our own kinds, where any difference in a node replaces it and the steps carry commands.

use capiler::{Code, OperationKind, Options, Plan, PlanOptions};

use crate::harness::*;
use crate::site::{Provider::Own, Site};
use crate::support::{PLAIN_VMS, QUICKSTART, edit, preview, small_cluster};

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
fn a_workers_reason_names_the_kubelets_setting() {
    let (without, with) = (small_cluster("", ""), small_cluster("", "kubelet: {maxPods: 50}"));
    for changed in [plan(&without, &with), plan(&with, &without)] {
        let worker = changed.machines().find(|machine| machine.name() == "w").unwrap();
        assert_eq!(worker.reasons().join("; "), "`kubelet.maxPods` changed");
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
fn a_manifest_with_a_quote_can_be_pasted_from_the_text() {
    let content = r"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: 'b'}\n";
    let new = small_cluster(&format!("manifests: [{{name: m, content: \"{content}\"}}]"), "");
    assert_says(&text(&plan(&small_cluster("", ""), &new)), "apiVersion: v1\nkind: ConfigMap\n");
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

/// A persistent disk at `/data`, by SCSI unit or as `fields` find it, gets these fields.
pub fn disk_edit(fields: &str) -> Plan {
    let with = |fields: &str| small_cluster("", &format!("disks: [{{name: data, persistent: true, {fields}}}]"));
    plan(&with(&format!("{}, mountPath: /data, sizeGiB: 100", fields.split(',').next().unwrap())), &with(fields))
}

#[test]
fn an_edit_to_a_persistent_disk_is_refused_if_its_successor_would_not_boot() {
    for (fields, refusals, cautions) in [
        ("scsiUnit: 2, mountPath: /srv, sizeGiB: 100", 1, 0),
        ("scsiUnit: 2, sizeGiB: 100", 1, 0),
        ("serial: a, mountPath: /srv, sizeGiB: 100", 0, 0),
        ("serial: a, mountPath: /srv, sizeGiB: 200", 1, 0),
        ("serial: a, mountPath: /data, sizeGiB: 50", 1, 0),
        ("serial: a, mountPath: /data, sizeGiB: 200", 0, 1),
        ("serial: a, mountPath: /data, sizeGiB: 100, filesystem: xfs", 0, 1),
        ("scsiUnit: 2, mountPath: /data, sizeGiB: 100, mountOptions: [noatime]", 0, 0),
    ] {
        let plan = disk_edit(fields);
        assert_eq!(errors(&plan), vec![Code::DiskChanged; refusals], "{fields}");
        assert_eq!(warnings(&plan), vec![Code::DiskChanged; cautions], "{fields}");
    }
}

/// The quick start's Nodes, each with its kubelet's version. An empty one has no Node.
fn nodes(versions: [&str; 5]) -> String {
    let nodes = ["cp-1", "cp-2", "cp-3", "worker-1", "worker-2"].into_iter().zip(versions);
    let node = |(name, version)| {
        format!(
            "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}}}, status: {{nodeInfo: {{kubeletVersion: {version}}}}}}}\n"
        )
    };
    nodes.filter(|(_, version)| !version.is_empty()).map(node).collect()
}

#[test]
fn the_versions_of_nodes_outrank_the_previous_manifests() {
    let [old, new, next] = ["v1.34.3", "v1.35.1", "v1.36.0"];
    let at = |version| edit(QUICKSTART, old, version);
    let skipping = plan_in(&nodes([old; 5]), &at(new), &at(next));
    assert_eq!((errors(&skipping), warnings(&skipping)), (vec![Code::VersionHop], vec![Code::InvalidState]));
    let half = nodes([new, new, old, old, old]);
    assert_eq!(errors(&plan_in(&half, &at(old), &at(old))), [Code::VersionHop]);
    let left = ["replace cp-3.example.org", "replace worker-1.example.org", "replace worker-2.example.org"];
    assert_eq!(changes(&plan_in(&half, &at(old), &at(new))), left);
    assert_eq!(changes(&plan_in(&half, &at(new), &at(new))), left);
    assert!(changes(&plan_in(&nodes(["v1.34.1+build"; 5]), &at(old), &at(old))).is_empty());
}

#[test]
fn a_dead_control_plane_leaves_etcd_before_it_comes_back() {
    let plan = plan_in(&nodes(["", "v1.34.3", "v1.34.3", "v1.34.3", "v1.34.3"]), QUICKSTART, QUICKSTART);
    let step = plan.steps().find(|step| step.machine() == Some("cp-1.example.org")).unwrap();
    assert_eq!(step.operations()[0].kind(), OperationKind::RemoveEtcdMember);
    assert_says(step.operations()[0].command().unwrap(), "-v name=cp-1 ");
}

#[test]
fn a_secret_variable_is_neither_printed_nor_replaced_by_a_stand_in() {
    for name in ["AWS_SECRET_ACCESS_KEY", "DB_PASSWORD"] {
        let section = format!(
            "  kubeadm: {{clusterConfiguration: {{apiServer: {{extraEnvs: [{{name: {name}, value: MARKER}}]}}}}}}\n  users:"
        );
        let plan = plan_with(QUICKSTART, &edit(QUICKSTART, "  users:", &section), &PlanOptions::default().diff());
        assert!(!plan.to_json().contains("MARKER"));
        assert_says(&commands(&plan), "edit configmap kubeadm-config");
    }
}

#[test]
fn a_refusal_that_rests_on_assumed_keys_can_be_allowed() {
    let plain = edit(QUICKSTART, "  encryption:\n    provider: secretbox\n", "");
    assert_eq!(errors(&plan(&plain, QUICKSTART)), [Code::UnsafeKeyChange]);
    assert!(
        !plan_with(&plain, QUICKSTART, &PlanOptions::new(Options::new().allow(Code::UnsafeKeyChange))).is_blocked()
    );
}

#[test]
fn the_deletion_of_one_cluster_can_be_planned_alone() {
    let both = format!("{QUICKSTART}---\n{}", small_cluster("", ""));
    assert_eq!(
        changes(&plan_with(&both, QUICKSTART, &PlanOptions::new(Options::new().cluster("c")))),
        ["delete cp", "delete w"]
    );
}
