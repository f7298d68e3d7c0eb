//! Eight clusters that run today, which are not ours to copy. `CAPILER_CORPUS` names their directory.

use capiler::{Code, Model, Severity};

use crate::support::*;

const ENCRYPTION: &str = "/etc/kubernetes/encryption-provider.conf";

fn load(name: &str) -> Model {
    let corpus = std::env::var("CAPILER_CORPUS").expect("CAPILER_CORPUS must name the corpus");
    let model = bootable(&std::fs::read_to_string(format!("{corpus}/alauda/{name}.yaml")).unwrap());
    assert!(model.report().diagnostics().iter().all(|diagnostic| diagnostic.severity() != Severity::Error));
    for machine in model.machines() {
        let node = Node::of(&model, machine.name());
        assert!(node.has("/etc/kubernetes/pki/kubelet.crt") && node.has("/etc/kubernetes/pki/kubelet.key"));
        assert!(node.has("/etc/kubernetes/patches/kubeletconfiguration0+strategic.json"));
        for path in [ENCRYPTION, "/etc/kubernetes/pki/ca.key", "/etc/kubernetes/audit/policy.yaml"] {
            assert_eq!(node.has(path), machine.role().name() != "worker", "{path} on {}", machine.name());
        }
        for (path, file) in &node.files {
            let text = String::from_utf8_lossy(&file.content);
            assert!(
                ["NODE_IP", "PROVIDER_ID", "bootstrap-placeholder"].iter().all(|word| !text.contains(word)),
                "{path}"
            );
        }
    }
    model
}

/// `name role node-name node-ip` for each machine.
fn table(model: &Model) -> Vec<String> {
    let row = |machine: capiler::Machine<'_>| {
        let node = Node::of(model, machine.name());
        let name = node.registration()["name"].as_str().unwrap();
        format!("{} {} {name} {}", machine.name(), machine.role().name(), node.kubelet_flag("node-ip").unwrap())
    };
    model.machines().map(row).collect()
}

/// Rows for machines whose Nodes have their host names: `stem` and a number, from `first_address` up.
fn rows(stem: &str, count: u8, role: &str, network: &str, first_address: u8) -> Vec<String> {
    let role = |number| if role == "control-plane" && number == 1 { "init" } else { role };
    (1..=count).map(|n| format!("{stem}{n} {} {stem}{n} {network}.{}", role(n), first_address + n - 1)).collect()
}

/// `where path type` for each disk, and `wipe` if it is.
fn disks(model: &Model, name: &str) -> Vec<String> {
    let row = |row: Vec<String>| {
        [&row[2], &row[5], &row[6], &row[9].replace("keep", "")].map(String::as_str).join(" ").trim().to_owned()
    };
    let mut disks: Vec<_> = Node::of(model, name).disks().into_iter().map(row).collect();
    disks.sort();
    disks
}

fn cluster_configuration(model: &Model) -> Value {
    Node::of(model, model.machines().next().unwrap().name()).document("ClusterConfiguration").clone()
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn vsphere_basic() {
    let model = load("vsphere-basic");
    assert_eq!(
        table(&model),
        [rows("cp-0", 3, "control-plane", "192.0.2", 11), rows("worker-0", 2, "worker", "192.0.2", 21)].concat()
    );
    assert_eq!(
        disks(&model, "cp-02"),
        ["1 /var/cpaas ext4", "2 /var/lib/containerd ext4", "3 /var/lib/etcd ext4 wipe"]
    );
    assert_eq!(cluster_configuration(&model)["dns"]["imageRepository"], "registry.example.org:11443/tkestack");
    let node = Node::of(&model, "cp-01");
    assert!(node.rendered.user_data().starts_with("## template: jinja\n#cloud-config\n"));
    assert!(node.script().contains("{{ ds.meta_data.hostname }}"));
    assert!(node.text("/etc/disk-setup.sh").contains("logs=/var/lib/containerd/logs\n"));
    assert!(!node.has("/etc/capiler/boot-vip.sh") && node.kubelet_flag("provider-id").is_none());
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn vsphere_vip_disks() {
    let model = load("vsphere-vip-disks");
    assert_eq!(
        table(&model),
        [rows("cp-0", 3, "control-plane", "198.51.100", 11), rows("worker-0", 2, "worker", "198.51.100", 21)].concat()
    );
    assert_eq!(
        disks(&model, "cp-01"),
        ["1 /var/cpaas ext4", "2 /var/lib/etcd ext4 wipe", "3 /var/lib/containerd ext4"]
    );
    assert_eq!(
        disks(&model, "worker-01"),
        ["1 /var/cpaas ext4", "2", "3 /var/lib/containerd ext4", "4 /var/lib/kubelet xfs"]
    );
    assert_eq!(
        disks(&model, "worker-02"),
        ["1 /var/cpaas ext4", "2 /var/lib/containerd ext4", "3 /var/lib/kubelet xfs", "8"]
    );
    assert_eq!(cluster_configuration(&model)["dns"]["imageRepository"], "registry.example.org:11443/acp");
    let first = Node::of(&model, "cp-01");
    assert!(first.has("/etc/capiler/boot-vip.sh") && !Node::of(&model, "cp-02").has("/etc/capiler/boot-vip.sh"));
    assert_eq!(first.beside("module-info.yaml")["metadata"]["name"], "vs-vip-6b42a9e1e1af713457001dfad3180c68");
    assert_eq!(first.beside("network-config")["ethernets"]["eth1"]["addresses"][0], "10.20.10.11/24");
    assert!(codes(model.report()).contains(&Code::VipNeedsPlatform));
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn vsphere_global() {
    let model = load("vsphere-global");
    let expected = [("cp-1", "init", 11), ("cp-2", "control-plane", 12), ("cp-3", "control-plane", 13)]
        .into_iter()
        .chain([("worker-1", "worker", 21), ("worker-2", "worker", 22), ("worker-3", "worker", 23)])
        .map(|(name, role, last)| format!("global-{name}.example.org {role} global-{name}.example.org 10.30.0.{last}"));
    assert_eq!(table(&model), expected.collect::<Vec<_>>());
    let (first, second) =
        (Node::of(&model, "global-worker-1.example.org"), Node::of(&model, "global-worker-2.example.org"));
    assert!(first.disks().iter().any(|row| row[3] == "6000c290000000000000000000000001"));
    assert!(first.beside("network-config")["ethernets"]["ens192"].is_mapping());
    assert!(second.beside("network-config")["ethernets"]["eth0"].is_mapping());
    assert_eq!(disks(&model, "global-worker-2.example.org")[2], "3");
    assert_eq!(second.registration()["taints"], yaml("[{key: dedicated, value: db, effect: NoSchedule}]"));
    assert_eq!(items(&cluster_configuration(&model)["etcd"]["local"]["serverCertSANs"]).len(), 4);
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn dcs_basic() {
    let model = load("dcs-basic");
    let expected = [
        rows("dcs-basic-cp-", 3, "control-plane", "192.0.2", 11),
        rows("dcs-basic-worker-", 3, "worker", "192.0.2", 21),
    ];
    assert_eq!(table(&model), expected.concat());
    assert_eq!(
        disks(&model, "dcs-basic-cp-1"),
        [
            "/dev/vdb /var/lib/kubelet xfs",
            "/dev/vdc /var/lib/containerd xfs",
            "/dev/vdd /var/lib/etcd xfs",
            "/dev/vde /var/cpaas xfs"
        ]
    );
    let (node, configuration) = (Node::of(&model, "dcs-basic-worker-1"), cluster_configuration(&model));
    assert_eq!(configuration["controlPlaneEndpoint"], "api.dcs-basic.example.org:6443");
    assert_eq!(configuration["imageRepository"], "cloud.alauda.io/alauda");
    assert_eq!(node.text("/etc/resolv.conf"), "nameserver 192.0.2.2\n");
    assert_eq!(node.config["storage"]["filesystems"][0]["path"], "/home");
    assert!(node.text("/etc/disk-setup.sh").contains("logs=/var/lib/containerd/pods\n"));
    assert!(node.has("/etc/NetworkManager/system-connections/eth0.nmconnection"));
    assert!(Node::of(&model, "dcs-basic-cp-2").text(ENCRYPTION).contains("secret: ZHVtbXk"));
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn dcs_vip_disks() {
    let model = load("dcs-vip-disks");
    let expected = [
        rows("dcs-vip-cp-", 3, "control-plane", "198.51.100", 11),
        rows("dcs-vip-worker-", 2, "worker", "198.51.100", 21),
    ];
    assert_eq!(table(&model), expected.concat());
    assert_eq!(
        disks(&model, "dcs-vip-worker-1")[2..],
        ["/dev/vdd /var/cpaas xfs", "/dev/vde /var/lib/data ext4", "/dev/vdf"]
    );
    let node = Node::of(&model, "dcs-vip-worker-1");
    assert!(node.disks().iter().any(|row| row[8..] == ["defaults,noatime", "keep", "-m", "0"]));
    assert_eq!(node.text("/etc/resolv.conf"), "nameserver 198.51.100.2\nnameserver 198.51.100.3\n");
    assert!(!node.kubelet_flag("node-labels").unwrap().contains("infra"));
    assert_eq!(node.beside("node-patch.yaml")["metadata"]["labels"], yaml("{node-role.kubernetes.io/infra: ''}"));
    assert!(Node::of(&model, "dcs-vip-cp-3").text(ENCRYPTION).contains("secret: ZHVtbXk"));
    assert!(Node::of(&model, "dcs-vip-cp-1").has("/etc/capiler/boot-vip.sh"));
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn dcs_global() {
    let model = load("dcs-global");
    assert_eq!(
        table(&model),
        [rows("global-cp-", 3, "control-plane", "192.0.2", 11), rows("worker-node-", 4, "worker", "10.0.1", 11)]
            .concat()
    );
    assert_eq!(disks(&model, "worker-node-1")[2], "/dev/vdd /var/cpaas xfs");
    let configuration = cluster_configuration(&model);
    assert_eq!(flag(&configuration["apiServer"]["extraArgs"], "encryption-provider-config"), None);
    assert_eq!(configuration["dns"]["imageRepository"], "192.0.2.5:11443/tkestack");
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn hcs_basic() {
    let model = load("hcs-basic");
    assert_eq!(
        table(&model),
        [rows("master-", 3, "control-plane", "192.168.1", 11), rows("worker-", 3, "worker", "192.168.1", 21)].concat()
    );
    assert_eq!(
        disks(&model, "worker-1"),
        ["/dev/vdb /var/lib/kubelet xfs", "/dev/vdc /var/lib/containerd xfs", "/dev/vdd /var/cpaas xfs"]
    );
    let (node, configuration) = (Node::of(&model, "master-1"), cluster_configuration(&model));
    assert_eq!(configuration["controlPlaneEndpoint"], "192.168.1.10:6443");
    assert!(configuration["dns"].get("imageRepository").is_none());
    assert!(node.config.get("manage_etc_hosts").is_none() && node.rendered.file("network-config").is_none());
}

#[test]
#[ignore = "needs CAPILER_CORPUS"]
fn hcs_fqdn() {
    let model = load("hcs-fqdn");
    let expected = [
        "master-1.example.org init master-1 192.168.1.11",
        "master-2.example.org control-plane master-2 192.168.1.12",
        "master-3.example.org control-plane master-3 192.168.1.13",
        "worker-1.example.org worker worker-1 192.168.1.21",
        "worker-2.rack1.example.org worker worker-2 192.168.1.22",
        "worker-3 worker worker-3 192.168.1.23",
    ];
    assert_eq!(table(&model), expected);
    assert_eq!(disks(&model, "worker-3")[2..], ["/dev/vdd /var/cpaas xfs", "/dev/vde"]);
    let configuration = cluster_configuration(&model);
    assert_eq!(configuration["controlPlaneEndpoint"], "api.hcs-fqdn.example.org:6443");
    assert!(items(&configuration["apiServer"]["certSANs"]).contains(&"192.168.1.10".into()));
    let dotted = Node::of(&model, "worker-2.rack1.example.org");
    assert!(dotted.text("/etc/hosts").contains("192.168.1.22 worker-2.rack1.example.org worker-2\n"));
    assert!(Node::of(&model, "worker-3").config.get("fqdn").is_none());
}
