//! kubeadm's documents and the Node patch.

use capiler::{Code, Options, Role};

use crate::support::*;

const TUNED: &str = "kubeadm: {
  clusterConfiguration: {apiServer: {timeoutForControlPlane: 20m, extraEnvs: [{name: A, value: 1}]}},
  joinConfiguration: {discovery: {timeout: 90s}, nodeRegistration: {kubeletExtraArgs: {max-pods: 60}}}}";

#[test]
fn v1beta4_has_lists_and_timeouts() {
    let model = preview(&small_cluster(TUNED, "").replace("v1.34.3", "v1.31.0-acp.1"));
    let (init, worker) = (Node::of(&model, "cp"), Node::of(&model, "w"));
    let (cluster, join) = (init.document("ClusterConfiguration"), worker.document("JoinConfiguration"));
    assert_eq!(cluster["apiVersion"], "kubeadm.k8s.io/v1beta4");
    assert_eq!(cluster["kubernetesVersion"], "v1.31.0-acp.1");
    assert_eq!(cluster["apiServer"]["extraEnvs"], yaml("[{name: A, value: '1'}]"));
    assert_eq!(init.document("InitConfiguration")["timeouts"], yaml("{controlPlaneComponentHealthCheck: 20m0s}"));
    assert_eq!(join["timeouts"]["tlsBootstrap"], "1m30s");
    assert_eq!(join["nodeRegistration"]["kubeletExtraArgs"][0], yaml("{name: max-pods, value: '60'}"));
    assert_eq!(codes(model.report()), []);
}

#[test]
fn v1beta3_has_maps_and_says_what_it_cannot_keep() {
    let model = preview(&small_cluster(TUNED, "").replace("v1.34.3", "1.30.3"));
    let (init, worker) = (Node::of(&model, "cp"), Node::of(&model, "w"));
    let (cluster, join) = (init.document("ClusterConfiguration"), worker.document("JoinConfiguration"));
    assert_eq!(cluster["apiServer"]["timeoutForControlPlane"], "20m0s");
    assert_eq!(join["discovery"]["timeout"], "1m30s");
    assert_eq!(join["nodeRegistration"]["kubeletExtraArgs"]["max-pods"], "60");
    assert!(cluster["apiServer"].get("extraEnvs").is_none() && join.get("timeouts").is_none());
    assert_eq!(codes(model.report()), [Code::UnsupportedByKubeadm]);
}

#[test]
fn a_worker_pool_uses_its_own_version() {
    let model = preview(&edit(&small_cluster("", "version: v1.30.3"), "v1.34.3", "v1.33.4"));
    assert_eq!(Node::of(&model, "w").kubeadm[0]["apiVersion"], "kubeadm.k8s.io/v1beta3");
    assert_eq!(Node::of(&model, "cp").kubeadm[0]["apiVersion"], "kubeadm.k8s.io/v1beta4");
}

#[test]
fn only_a_new_cluster_has_an_init() {
    let roles = |options| {
        try_compile(QUICKSTART, &options).unwrap().machines().map(|machine| machine.role()).collect::<Vec<_>>()
    };
    assert_eq!(roles(Options::new()), [Role::Init, Role::ControlPlane, Role::ControlPlane, Role::Worker, Role::Worker]);
    assert!(!roles(Options::new().initialized()).contains(&Role::Init));
}

#[test]
fn joiners_use_the_token_that_init_registers() {
    let model = bootable(QUICKSTART);
    let token =
        Node::of(&model, "cp-1.example.org").document("InitConfiguration")["bootstrapTokens"][0]["token"].clone();
    let joiner = Node::of(&model, "cp-2.example.org");
    let join = joiner.document("JoinConfiguration");
    assert_eq!(join["discovery"]["bootstrapToken"]["token"], token);
    assert_eq!(join["discovery"]["bootstrapToken"]["apiServerEndpoint"], "192.0.2.10:6443");
    assert_eq!(join["controlPlane"]["localAPIEndpoint"]["advertiseAddress"], "192.0.2.12");
    assert!(Node::of(&model, "worker-1.example.org").kubeadm[0].get("controlPlane").is_none());
}

#[test]
fn the_caller_may_choose_slot_role_and_machine_name() {
    let model = bootable(DCS);
    let spare = model.slot("plant", "plant-cp-4").unwrap();
    assert!(spare.with_role(Role::Worker).is_none());
    let chosen = spare.with_role(Role::Init).unwrap().with_object_name("plant-cp-x7k2p");
    let node = Node::read(chosen.render().unwrap(), chosen.format());
    assert_eq!(node.document("InitConfiguration")["localAPIEndpoint"]["advertiseAddress"], "192.0.2.114");
    assert_eq!(node.kubelet_flag("provider-id"), Some("dcs://plant-cp-x7k2p"));
}

#[test]
fn labels_that_a_kubelet_may_not_set_go_into_the_patch() {
    let pool = "labels: {a: b, node.kubernetes.io/c: d, node-role.kubernetes.io/web: '', x.k8s.io/e: f}, annotations: {g: 'h: i'},
      kubeadm: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {node-labels: own=1}}}}";
    let node = Node::of(&preview(&small_cluster("", pool)), "w");
    assert_eq!(node.kubelet_flag("node-labels"), Some("own=1,a=b,node.kubernetes.io/c=d"));
    let expected = "metadata: {labels: {node-role.kubernetes.io/web: '', x.k8s.io/e: f}, annotations: {g: 'h: i'}}";
    assert_eq!(node.beside("node-patch.yaml"), yaml(expected));
}

#[test]
fn a_pool_taint_does_not_displace_the_control_plane_taint() {
    let taints = |manifests: &str| Node::of(&preview(manifests), "cp").registration().get("taints").cloned();
    let tainted = edit(
        &small_cluster("", ""),
        "role: control-plane",
        "role: control-plane, taints: [{key: a, effect: NoExecute}]",
    );
    assert_eq!(
        taints(&tainted),
        Some(yaml("[{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}, {key: a, effect: NoExecute}]"))
    );
    assert_eq!(taints(&small_cluster("", "")), None);
    assert_eq!(
        taints(&small_cluster("kubeadm: {initConfiguration: {nodeRegistration: {taints: []}}}", "")),
        Some(yaml("[]"))
    );
}

#[test]
fn dual_stack_gives_two_node_addresses_in_the_order_of_the_services() {
    let manifests = small_cluster("clusterNetwork: {services: ['fd00:2::/112', 10.96.0.0/16]}", "");
    let node =
        Node::of(&preview(&edit(&manifests, "192.0.2.11/24", "192.0.2.11/24, addresses: ['2001:db8::11/64']")), "cp");
    assert_eq!(node.kubelet_flag("node-ip"), Some("2001:db8::11,192.0.2.11"));
    assert_eq!(node.document("InitConfiguration")["localAPIEndpoint"]["advertiseAddress"], "2001:db8::11");
}

#[test]
fn kube_proxy_leaves_the_vip_alone_in_ipvs_mode_only() {
    let proxy = |settings: &str| {
        let node = Node::of(
            &preview(&edit(QUICKSTART, "  users:", &format!("  kubeProxy: {settings}\n  users:"))),
            "cp-1.example.org",
        );
        node.document("KubeProxyConfiguration")["ipvs"].clone()
    };
    assert_eq!(
        proxy("{mode: ipvs, ipvs: {excludeCIDRs: [10.0.0.0/8]}}"),
        yaml("{excludeCIDRs: [10.0.0.0/8, 192.0.2.10/32], strictARP: true}")
    );
    assert_eq!(proxy("{mode: iptables}"), Value::Null);
}

#[test]
fn a_pool_is_laid_over_its_cluster() {
    let cluster = "kubelet: {maxPods: 1, evictionHard: {pid.available: 5%}}, kubeadm: {preKubeadmCommands: [first], files: [{path: /a, content: cluster}],
      joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {v: 1, root-dir: yes}}}}";
    let pool = "kubelet: {maxPods: 2}, kubeadm: {preKubeadmCommands: [second], files: [{path: /a, content: pool}],
      joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {v: 2}}}}";
    let node = Node::of(&preview(&small_cluster(cluster, pool)), "w");
    let patch = yaml(node.text("/etc/kubernetes/patches/kubeletconfiguration-capiler+merge.yaml"));
    assert_eq!((&patch["maxPods"], &patch["evictionHard"]["pid.available"]), (&2.into(), &"5%".into()));
    assert_eq!(
        (node.text("/a"), node.kubelet_flag("v"), node.kubelet_flag("root-dir")),
        ("pool", Some("2"), Some("yes"))
    );
    assert!(node.script().find("\nfirst\n").unwrap() < node.script().find("\nsecond\n").unwrap());
}

#[test]
fn the_config_hash_follows_the_node_and_not_its_keys_or_role() {
    let hashes = |model: capiler::Model| model.machines().map(|machine| machine.config_hash()).collect::<Vec<_>>();
    let base = hashes(preview(QUICKSTART));
    assert_eq!(base, hashes(bootable(QUICKSTART)));
    assert_eq!(base, hashes(try_compile(QUICKSTART, &Options::new().initialized()).unwrap()));
    let changed = |from, to| -> Vec<bool> {
        hashes(preview(&edit(QUICKSTART, from, to))).iter().zip(&base).map(|(a, b)| a != b).collect()
    };
    assert_eq!(changed("role: worker", "role: worker\n  format: cloud-config"), [false; 5]);
    assert_eq!(changed("v1.34.3", "v1.34.4"), [true; 5]);
    assert_eq!(changed("10.244.0.0/16", "10.245.0.0/16"), [true, true, true, false, false]);
    assert_eq!(changed("192.0.2.12/24", "192.0.2.12/25"), [false, true, false, false, false]);
    assert_eq!(changed("192.0.2.12/24", "192.0.2.14/24"), [false, true, false, false, false]);
    assert_eq!(changed("filesystem: xfs", "filesystem: ext4"), [false, false, false, true, true]);
}
