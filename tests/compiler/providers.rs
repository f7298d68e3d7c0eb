//! What is particular to vSphere, DCS, HCS, and to providers without slots.

use capiler::{Code, Format, Model, Options};

use crate::support::*;

fn names(model: &Model) -> Vec<&str> {
    model.machines().map(|machine| machine.name()).collect()
}

fn user_data(manifests: &str) -> Vec<String> {
    preview(manifests).machines().map(|machine| machine.render().unwrap().user_data().to_owned()).collect()
}

#[test]
fn vsphere_keeps_the_whole_name_and_overrides_the_users() {
    let manifests = edit(VSPHERE, "{cloud-provider: external}", "{cloud-provider: external, node-ip: 10.0.0.1}");
    let node = Node::of(&preview(&manifests), "shop-cp-1.example.org");
    assert_eq!(node.registration()["name"], "shop-cp-1.example.org");
    assert_eq!((node.kubelet_flag("node-ip"), node.kubelet_flag("provider-id")), (Some("203.0.113.11"), None));
}

#[test]
fn vsphere_units_skip_template_disks_pinned_units_and_the_controller() {
    let template = edit(
        VSPHERE,
        "machineConfigPoolRef: {name: shop-workers}",
        "machineConfigPoolRef: {name: shop-workers}\n      dataDisks: [{}, {}, {}, {}, {}, {}]",
    );
    let units: Vec<_> = Node::of(&preview(&template), "shop-worker-1")
        .disks()
        .into_iter()
        .map(|row| format!("{} {}", row[0], row[2]))
        .collect();
    assert_eq!(units, ["block 9", "data 8"]);
}

#[test]
fn vsphere_slots_overlay_the_templates_nics() {
    let device = "{networkName: nodes, deviceName: ens1, dhcp4: true, dhcp6: true, dhcp6Overrides: {useDNS: false}, mtu: 1400, searchDomains: [example.org]}";
    let manifests = edit(VSPHERE, "{networkName: nodes, searchDomains: [example.org]}", device);
    let nic =
        Node::of(&preview(&manifests), "shop-cp-1.example.org").beside("network-config")["ethernets"]["ens1"].clone();
    assert_eq!([&nic["dhcp4"], &nic["dhcp6"], &nic["mtu"]], [&false.into(), &true.into(), &Value::from(1400)]);
    assert_eq!(nic["dhcp6-overrides"], yaml("{use-dns: false}"));
    assert_eq!(nic["nameservers"], yaml("{addresses: [203.0.113.2], search: [example.org]}"));
}

#[test]
fn vsphere_legacy_spellings_give_the_same_bytes() {
    let legacy = VSPHERE
        .replace("VSphereMachineConfigPool", "VSphereResourcePool")
        .replace("machineConfigPoolRef: {", "resourcePoolRef: {kind: VSphereResourcePool, ")
        .replace("  configs:", "  consumerRef: {name: x}\n  resources:")
        .replace("        primary: ", "        - ")
        .replace("        additional:\n  ", "");
    assert_eq!(user_data(&legacy), user_data(VSPHERE));
    assert_eq!(codes(&diagnose(&legacy)), [Code::VipNeedsPlatform]);
}

#[test]
fn a_failure_domain_picks_the_slot_and_its_nameservers() {
    let zone = "---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereDeploymentZone, metadata: {name: z}, spec: {failureDomain: d}}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereFailureDomain, metadata: {name: d},
 spec: {topology: {datacenter: north, networkConfigurations: [{nameservers: [203.0.113.9]}]}}}";
    let manifests = edit(VSPHERE, "      clusterName: shop", "      clusterName: shop\n      failureDomain: z") + zone;
    assert_eq!(codes(&diagnose(&manifests))[0], Code::TooFewSlots);
    let model = preview(&edit(&manifests, "shop-worker-2 # spare", "shop-worker-2\n      datacenter: north"));
    assert_eq!(names(&model)[3..], ["shop-worker-2"]);
    assert_eq!(Node::of(&model, "shop-worker-2").text("/etc/resolv.conf"), "nameserver 203.0.113.9\n");
}

#[test]
fn the_coredns_repository_follows_the_tag_and_the_provider_version() {
    let repository = |manifests: &str| {
        Node::of(&preview_allowing(Code::ProviderVersion, manifests), "shop-cp-1.example.org").kubeadm[0]["dns"]["imageRepository"].clone()
    };
    assert_eq!(repository(VSPHERE), "images.example.org:5000/acp");
    assert_eq!(repository(&edit(VSPHERE, "v4.4.6", "v4.3.11")), "images.example.org:5000/tkestack");
    assert_eq!(repository(&edit(VSPHERE, "  encryption:", "  providerVersion: v1.0.9\n  encryption:")), Value::Null);
    assert_eq!(repository(&edit(VSPHERE, "  encryption:", "  providerVersion: v1.0\n  encryption:")), Value::Null);
}

#[test]
fn a_control_plane_gets_the_local_kubelet_gate_from_1_31_to_1_35() {
    let gate = |version| {
        Node::of(&preview(&HCS.replace("v1.33.7-2", version)), "bank-cp-1.example.org").kubeadm[0]
            .get("featureGates")
            .is_some()
    };
    assert_eq!(["v1.30.1", "v1.31.0", "v1.35.6", "v1.36.0"].map(gate), [false, true, true, false]);
}

#[test]
fn dcs_disks_go_by_rank_and_home_by_the_os_family() {
    let node = Node::of(&preview(DCS), "plant-worker-1.example.org");
    assert_eq!(
        node.disks().iter().map(|row| format!("{} {} {}", row[2], row[4], row[5])).collect::<Vec<_>>(),
        ["/dev/vdc 200 /var/data", "/dev/vdb 80 /var/lib/containerd"]
    );
    assert_eq!(node.config["storage"]["filesystems"][0]["mountOptions"], yaml("[subvol=/@/home]"));
    let kubeos = edit(
        DCS,
        "{name: plant, namespace: clusters}",
        "{name: plant, namespace: clusters, annotations: {cpaas.io/os-family: kubeos}}",
    );
    assert!(Node::of(&preview(&kubeos), "plant-cp-1").config["storage"].get("filesystems").is_none());
}

#[test]
fn dcs_consumers_may_share_a_pool() {
    let model = preview_allowing(
        Code::RolloutStalls,
        &edit(DCS, "ipHostPoolRef: {name: plant-workers}", "ipHostPoolRef: {name: plant-cp}"),
    );
    assert_eq!(names(&model), ["plant-cp-1", "plant-cp-2", "plant-cp-3", "plant-cp-4"]);
    assert_eq!(model.slot("plant", "plant-cp-4").unwrap().pool(), "plant-workers");
}

#[test]
fn hcs_leaves_the_network_to_the_cloud() {
    let node = Node::of(&preview(HCS), "bank-cp-2.example.org");
    assert!(node.rendered.file("network-config").is_none() && !node.has("/etc/resolv.conf"));
    assert_eq!(node.kubelet_flag("provider-id"), Some("hcs://bank/bank-cp-2.example.org"));
    assert_eq!(
        (&node.registration()["name"], &node.disks()[0][6], &node.disks()[0][8]),
        (&"bank-cp-2".into(), &"xfs".into(), &"defaults,noatime".into())
    );
}

#[test]
fn the_format_is_judged_as_written_and_overridden_with_a_warning() {
    let model = try_compile(DCS, &Options::new().format(Format::CloudConfig)).unwrap();
    assert_eq!(codes(model.report()), [Code::FormatOverridden; 2]);
    assert!(model.machines().all(|machine| machine.format() == Format::CloudConfig));
    let refused =
        try_compile(&DCS.replace("format: ignition", "format: cloud-config"), &Options::new().format(Format::Ignition));
    assert_eq!(codes(&refused.unwrap_err())[0], Code::FormatRefused);
}

#[test]
fn another_providers_machines_are_numbered_and_get_no_identity() {
    let other = HCS.replace("HCS", "Cloudy").replace(
        "controlPlaneLoadBalancer: {vipAddress: 10.50.0.10,",
        "controlPlaneEndpoint: {host: lb, port: 443}\n  x: {",
    );
    let model = preview(&other);
    assert_eq!(names(&model), ["bank-cp-cp-1", "bank-cp-cp-2", "bank-cp-cp-3", "bank-workers-1"]);
    let node = Node::of(&model, "bank-workers-1");
    assert!(node.config.get("hostname").is_none() && node.kubeadm[0].get("nodeRegistration").is_none());
    assert_eq!(node.kubeadm[0]["discovery"]["bootstrapToken"]["apiServerEndpoint"], "lb:443");
}

#[test]
fn clusters_share_an_input_and_can_be_picked() {
    let all = [QUICKSTART, VSPHERE, DCS, HCS].join("---\n");
    assert_eq!(preview(&all).clusters().collect::<Vec<_>>(), ["bank", "plant", "quickstart", "shop"]);
    assert_eq!(try_compile(&all, &Options::new().cluster("shop")).unwrap().machines().count(), 4);
}
