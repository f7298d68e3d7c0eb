//! Names, network, disks, the VIP and the guards.

use capiler::{Code, Format, Options};

use crate::support::*;

#[test]
fn a_dotted_name_is_split_the_same_in_both_formats() {
    let [cloud, ignition] = [Format::CloudConfig, Format::Ignition]
        .map(|format| Node::of(&try_compile(QUICKSTART, &Options::new().format(format)).unwrap(), "cp-2.example.org"));
    assert_eq!([&cloud.config["hostname"], &cloud.config["fqdn"]], ["cp-2", "cp-2.example.org"]);
    assert_eq!(
        [&cloud.config["prefer_fqdn_over_hostname"], &cloud.config["manage_etc_hosts"]],
        [&Value::from(false); 2]
    );
    assert_eq!(ignition.text("/etc/hostname"), "cp-2\n");
    for node in [cloud, ignition] {
        assert!(node.text("/etc/hosts").ends_with("\n192.0.2.12 cp-2.example.org cp-2\n"));
        assert_eq!(node.text("/etc/resolv.conf"), "nameserver 192.0.2.2\nsearch example.org\n");
        assert_eq!(node.registration()["name"], "cp-2");
    }
}

#[test]
fn a_users_file_replaces_ours_or_adds_to_it() {
    let files =
        "kubeadm: {files: [{path: /etc/resolv.conf, content: mine}, {path: /etc/hosts, append: true, content: more}]}";
    for format in ["cloud-config", "ignition"] {
        let model = preview(&small_cluster("dns: {nameservers: [192.0.2.2]}", &format!("format: {format}, {files}")));
        let node = Node::of(&model, "w");
        assert!(node.text("/etc/resolv.conf") == "mine" && node.text("/etc/hosts").ends_with("192.0.2.21 w\nmore"));
        assert_eq!(codes(model.report()), [Code::GeneratedFileReplaced]);
    }
}

#[test]
fn a_second_gateway_ranks_below_the_first() {
    let nics = Node::of(&preview(VSPHERE), "shop-worker-1").beside("network-config")["ethernets"].clone();
    assert_eq!(nics["eth0"]["routes"], yaml("[{to: 0.0.0.0/0, via: 203.0.113.1, metric: 100}]"));
    assert_eq!(nics["eth1"]["routes"], yaml("[{to: 0.0.0.0/0, via: 10.30.0.1, metric: 101}]"));
}

#[test]
fn the_renderer_and_the_spec_version_can_be_chosen() {
    let node =
        Node::of(&preview(&small_cluster("networkRenderer: networkd, ignitionVersion: 3.1", "format: ignition")), "w");
    assert!(
        node.has("/etc/systemd/network/10-capiler-eth0.network")
            && !node.files.keys().any(|path| path.ends_with(".nmconnection"))
    );
    assert_eq!(node.config["ignition"]["version"], "3.1.0");
}

#[test]
fn a_leased_address_means_no_serving_certificate_and_no_check_of_it() {
    let checks = |manifests: &str| {
        let init = Node::of(&preview(manifests), "cp");
        flag(&init.document("ClusterConfiguration")["apiServer"]["extraArgs"], "kubelet-certificate-authority")
            .is_some()
    };
    let leased = edit(&small_cluster("", "network: {dhcp4: true}"), ", address: 192.0.2.21/24", "");
    assert!(checks(&small_cluster("", "")) && !checks(&leased));
    let node = Node::of(&preview(&leased), "w");
    assert!(!node.has("/etc/kubernetes/pki/kubelet.crt") && node.kubelet_flag("node-ip").is_none());
}

#[test]
fn users_text_stays_one_word_in_the_disk_script() {
    let disk = r#"disks: [{name: d, serial: "$(x)", mountPath: "/a b/'c'//d/", mkfsOptions: ["; reboot"]}]"#;
    let row = Node::of(&preview(&small_cluster("", disk)), "w").disks().remove(0);
    assert_eq!([&row[2], &row[5], &row[10]], ["$(x)", "/a b/'c'/d", "; reboot"]);
}

#[test]
fn a_disks_label_never_changes_and_parents_mount_first() {
    let disks =
        "disks: [{name: a, serial: a, mountPath: /var/lib/containerd}, {name: b, serial: b, mountPath: /var/lib}]";
    let rows = Node::of(&preview(&small_cluster("", disks)), "w").disks();
    assert_eq!([&rows[0][0], &rows[1][7]], ["b", "cap-399dacdf"]);
}

#[test]
fn pod_logs_follow_the_containerd_disk_unless_told_otherwise() {
    let target = |pool: &str| {
        let node = Node::of(&preview(&small_cluster("", pool)), "w");
        let script = node.has("/etc/disk-setup.sh").then(|| node.text("/etc/disk-setup.sh"))?;
        script.lines().find_map(|line| line.strip_prefix("logs=")).map(str::to_owned)
    };
    let disk = "disks: [{name: a, serial: a, mountPath: /var/lib/containerd}]";
    assert_eq!(target(disk).unwrap(), "/var/lib/containerd/pods");
    assert_eq!(target("podLogsPath: /data/pods").unwrap(), "/data/pods");
    assert_eq!([target(""), target(&format!("{disk}, podLogsPath: /var/log/pods"))], [None, None]);
}

#[test]
fn keepalived_runs_on_control_planes_and_the_boot_vip_on_init_only() {
    let holders = |manifests: &str, path: &str| -> Vec<bool> {
        let model = preview(manifests);
        model.machines().map(|machine| Node::of(&model, machine.name()).has(path)).collect()
    };
    assert_eq!(holders(QUICKSTART, "/etc/kubernetes/manifests/keepalived.yaml"), [true, true, true, false, false]);
    assert_eq!(holders(VSPHERE, "/etc/capiler/boot-vip.sh"), [true, false, false, false]);
    assert_eq!(holders(VSPHERE, "/etc/kubernetes/manifests/keepalived.yaml"), [false; 4]);
}

#[test]
fn the_boot_vip_is_never_enabled_and_comes_with_its_module_info() {
    let node = Node::of(&preview(VSPHERE), "shop-cp-1.example.org");
    assert!(!node.text("/etc/systemd/system/capiler-boot-vip.service").contains("WantedBy"));
    let expected = "{vip: 203.0.113.10, vrid: 71, apiserverPort: 6443, httpPort: 11780, httpsPort: 11781, extraPorts: '', interface: ''}";
    assert_eq!(node.beside("module-info.yaml")["spec"]["config"], yaml(expected));
}

#[test]
fn api_servers_listen_on_the_vips_port_and_list_its_address() {
    let node = Node::of(&preview(PLAIN_VMS), "edge-cp-1");
    assert_eq!(node.document("InitConfiguration")["localAPIEndpoint"]["bindPort"], 8443);
    assert_eq!(node.document("ClusterConfiguration")["apiServer"]["certSANs"], yaml("[198.51.100.10]"));
    assert_eq!(node.text("/etc/keepalived/keepalived.conf").matches("real_server").count(), 3);
}

#[test]
fn init_and_every_preview_are_guarded_before_their_disks() {
    let is_guarded = |model: &capiler::Model, name| {
        let node = Node::of(model, name);
        ["/etc/disk-setup.sh", "/etc/capiler/prepare.sh"].map(|script| node.text(script).contains("guard.sh || exit 1"))
    };
    let (real, preview) = (bootable(VSPHERE), preview(VSPHERE));
    assert_eq!(is_guarded(&real, "shop-cp-1.example.org"), [true; 2]);
    assert_eq!(is_guarded(&real, "shop-cp-2.example.org"), [false; 2]);
    assert_eq!(is_guarded(&preview, "shop-worker-1"), [true; 2]);
}

#[test]
fn contents_say_which_field_put_each_file_there() {
    let model = preview(QUICKSTART);
    let contents = listed_items(&model.machines().next().unwrap().contents());
    assert!(contents.iter().all(|item| item["line"].is_u64()));
    let resolver = contents.iter().find(|item| item["name"] == "/etc/resolv.conf").unwrap();
    let line = QUICKSTART.lines().position(|line| line.contains("nameservers")).unwrap() + 1;
    assert_eq!([&resolver["kind"], &resolver["field"], &resolver["file"]], ["file", "dns", "cluster.yaml"]);
    assert_eq!(resolver["line"], line);
}
