//! Faults that the lab (tests/lab) found in real readers and on booted nodes, each pinned by a fast test.

mod support;

use support::*;

/// keepalived disables a check whose program is a link, as /bin/sh is, and then takes the VIP regardless.
#[test]
fn keepalived_runs_the_check_script_itself() {
    let node = Node::of(&preview(QUICKSTART), "cp-2.example.org");
    let mut lines = node.text("/etc/keepalived/keepalived.conf").lines();
    let command = lines.find_map(|line| line.trim().strip_prefix("script ")).unwrap().trim_matches('"');
    assert!(node.text(command).starts_with("#!/bin/sh\n"));
    assert_eq!(node.files[command].mode, 0o755);
}

/// cloud-init's NetworkManager renderer crashed, and left the node with no network, when the first thing that it met
/// of a family was a default route with a metric.
#[test]
fn a_default_route_is_never_the_first_of_the_second_family() {
    let destinations = |network: &str, addresses: &str| {
        let manifests = small_cluster("", &format!("network: {{{network}}}"));
        let manifests = edit(&manifests, "192.0.2.21/24", &format!("192.0.2.21/24, addresses: [{addresses}]"));
        let config = Node::of(&preview(&manifests), "w").beside("network-config");
        let routes = items(&config["ethernets"]["eth0"]["routes"]).iter();
        routes.map(|route| route["to"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let both = "gateway: 192.0.2.1, gateway6: '2001:db8::1'";
    assert_eq!(destinations(both, "'2001:db8::21/64'"), ["100::/64", "0.0.0.0/0", "::/0"]);
    assert_eq!(destinations("gateway: 192.0.2.1, dhcp6: true", ""), ["192.0.0.8/32", "0.0.0.0/0"]);
    assert_eq!(destinations("gateway: 192.0.2.1", ""), ["0.0.0.0/0"]);
}

/// cloud-init's networkd renderer drops `on-link`, so the node had no default route. Its schema refuses the key too.
#[test]
fn a_gateway_outside_the_range_gets_a_route_of_its_own() {
    let manifests = edit(&small_cluster("", "network: {gateway: 192.0.2.1}"), "192.0.2.21/24", "192.0.2.21/32");
    let config = Node::of(&preview(&manifests), "w").beside("network-config");
    let expected = "[{to: 192.0.2.1/32, via: 0.0.0.0}, {to: 0.0.0.0/0, via: 192.0.2.1, metric: 100}]";
    assert_eq!(config["ethernets"]["eth0"]["routes"], yaml(expected));
}

/// A file that cloud-init wrote with mode 4755 had 755.
#[test]
fn a_setuid_bit_is_set_by_our_own_command() {
    let mentions = |mode: &str| {
        let files = format!("kubeadm: {{files: [{{path: /etc/tool, permissions: '{mode}', content: a}}]}}");
        let model = preview(&small_cluster("", &files));
        let worker = model.machines().last().unwrap().render().unwrap();
        worker.user_data().contains(&format!(" /etc/tool {mode} root root "))
    };
    assert!(mentions("4755"));
    assert!(!mentions("0755") && !mentions("755"));
}

/// NetworkManager kept the address that the initramfs had from DHCP, and never used the node's own.
#[test]
fn network_manager_takes_over_every_nic_of_ours() {
    let nics = "address: 192.0.2.21/24, interfaces: [{name: eth1, macAddress: '52:54:00:12:34:56', dhcp4: true}]";
    let manifests = edit(&small_cluster("", "format: ignition"), "address: 192.0.2.21/24", nics);
    let node = Node::of(&preview(&manifests), "w");
    let settings = node.text("/etc/NetworkManager/conf.d/91-capiler.conf");
    assert!(settings.contains("match-device=interface-name:eth0,mac:52:54:00:12:34:56\nkeep-configuration=no\n"));
}

/// cloud-init's schema refused a time server that was named twice, and Ignition a device's path with `//`.
#[test]
fn repeats_and_spare_slashes_do_not_reach_a_reader() {
    let spec =
        "kubeadm: {ntp: {servers: [a, b, a]}, diskSetup: {filesystems: [{device: /dev//vdb/, filesystem: xfs}]}}";
    assert_eq!(Node::of(&preview(&small_cluster("", spec)), "w").config["ntp"]["servers"], yaml("[a, b]"));
    let ignition = Node::of(&preview(&small_cluster("", &format!("format: ignition, {spec}"))), "w");
    assert_eq!(ignition.config["storage"]["filesystems"][0]["device"], "/dev/vdb");
}
