//! Names and addresses.

use capiler::Code::*;

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn network() {
    let quick = |code, from, failing, near_miss| Case::edit(code, QUICKSTART, from, failing, near_miss);
    let services = |ranges: &str| cluster(&format!("clusterNetwork: {{services: [{ranges}]}}"));
    let pods = |range: &str| cluster(&format!("clusterNetwork: {{pods: [{range}]}}"));
    let second = |host: &str, vrid: &str| {
        let other = edit(&cluster(""), ".10}", &format!(".100, vip: {{vrid: {vrid}}}}}"));
        format!("{QUICKSTART}---\n{}", other.replace("192.0.2.", host))
    };
    let endpoint = |host: &str| edit(&cluster(""), "192.0.2.10", host);
    let bound = |address: &str| edit(&api_flags(&format!("bind-address: {address}")), ".10}", ".10, vip: {vrid: 51}}");
    let node_ip = |flags: &str| edit(&kubelet_flags(flags), "21/24}", "21/24}, {hostname: x, address: 192.0.2.22/24}");
    let balancer = |ips: &str| edit(HCS, "vipSubnetName: nodes", &format!("vipSubnetName: nodes,\n    elbVirsubnetL4Ips: [{{subnetName: nodes, ips: [{ips}]}}]"));
    let vm_names = |name: &str| edit(&edit(DCS, "plant-cp-1,", "plant-cp-1, machineName: vm,"), "plant-cp-2,", &format!("plant-cp-2, machineName: {name},"));
    let unallowed = edit(DCS, "capiler.dev/allow: second-gateway", "");
    let unused = |slot: &str| {
        let head = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: VSphereMachineConfigPool\nmetadata: {name: old}";
        format!("{}---\n{head}\nspec: {{clusterRef: {{name: shop}}, configs: [{{{slot}}}]}}\n", vsphere())
    };
    prove("network", [
        quick(DuplicateAddress, "192.0.2.22/24", "192.0.2.11/25", "192.0.2.111/25"),
        quick(DuplicateAddress, "192.0.2.22/24", "192.0.2.10/24", "192.0.2.100/24"),
        quick(DuplicateHostname, "worker-2.example.org", "cp-1.example.org", "cp-10.example.org"),
        quick(DuplicateHostname, "worker-2.example.org", "cp-1.other.org", "cp-1.other.org, nodeName: other"),
        Case::with(AddressFamily, services, "'fd00:2::/112', 10.96.0.0/16", "10.96.0.0/16, 'fd00:2::/112'"),
        quick(TooManyNameservers, "[192.0.2.2]", "[192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.5]", "[192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.2]"),
        Case::edit(VipNeedsPlatform, VSPHERE, "  encryption:", "  encryption:", "  endpoint: {vip: {mode: keepalived}}\n  encryption:"),
        Case::with(DuplicateAddress, balancer, "10.50.0.4, 10.50.0.11", "10.50.0.4, 10.50.0.5"),
        Case::edit(DuplicateAddress, &second("192.0.2.", "52"), "192.0.2.100", "192.0.2.10", "192.0.2.100"),
        Case::with(DuplicateHostname, vm_names, "vm", "vm2"),
        quick(UnreachableGateway, "gateway: 192.0.2.1", "gateway: 192.0.3.1", "gateway: 192.0.2.254"),
        Case::edit(UnreachableGateway, &workers("network: {gateway: 192.0.3.1}"), "21/24", "21/31", "21/32"),
        Case::with(UnreachableGateway, workers, "network: {gateway: 192.0.2.21}", "network: {gateway: 192.0.2.11}"),
        Case::edit(SecondGateway, &unallowed, ", gateway: 10.40.0.1", ", gateway: 10.40.0.1", ""),
        Case::edit(NicMismatch, &vsphere(), "nodes, ip: 203.0.113.21", "storage, ip: 203.0.113.21", "other, ip: 203.0.113.21"),
        Case::with(OverlappingRanges, cluster, "clusterNetwork: {pods: [10.96.0.0/16], services: [10.96.0.0/12]}", "clusterNetwork: {pods: [10.112.0.0/16], services: [10.96.0.0/12]}"),
        Case::with(OverlappingRanges, pods, "192.0.0.0/16", "192.1.0.0/16"),
        Case::with(OverlappingRanges, services, "192.0.2.128/25", "192.0.3.0/25"),
        Case::with(OverlappingRanges, pods, "10.100.0.0/16", "10.112.0.0/16"),
        Case::with(RangeSize, pods, "10.244.0.0/25", "10.244.0.0/23"),
        Case::with(RangeSize, pods, "10.244.0.0/24", "10.244.0.0/23"),
        Case::with(RangeSize, services, "10.96.0.0/11", "10.96.0.0/12"),
        Case::with(RangeSize, services, "10.96.0.0/29", "10.96.0.0/28"),
        Case::with(EndpointMismatch, configuration, "controlPlaneEndpoint: api.example.org", "controlPlaneEndpoint: api.example.org, apiServer: {certSANs: [192.0.2.10]}"),
        Case::with(EndpointMismatch, endpoint, "192.0.2.21", "192.0.2.11"),
        quick(UnreachableVip, "host: 192.0.2.10", "host: 192.0.3.10", "host: 192.0.2.250"),
        Case::with(UnreachableVip, bound, "127.0.0.1", "'::'"),
        Case::of(DuplicateVrid, &second("192.0.2.", "51"), &second("198.51.100.", "51")),
        Case::with(FixedIdentity, node_ip, "node-ip: 192.0.2.21", "node-ip: '::'"),
        Case::with(FixedIdentity, kubelet_flags, "node-ip: 192.0.2.22", "node-ip: 192.0.2.21"),
        Case::with(FixedIdentity, kubelet_flags, "node-ip: NODE-IP", "node-ip: NODE_IP"),
        Case::of(FixedIdentity, &node_ip("provider-id: 'dcs://a'"), &kubelet_flags("provider-id: 'dcs://a'")),
        Case::edit(FixedIdentity, HCS, "imageName: node-1.33", "serverId: 0a1b", "serverId: ''"),
        Case::with(UnusableResolver, cluster, "dns: {nameservers: [127.0.0.53]}", "dns: {nameservers: [127.0.0.53]}, kubelet: {resolvConf: /run/systemd/resolve/resolv.conf}"),
        Case::with(DuplicateAddress, unused, "hostname: a, network: {primary: {ip: 203.0.113.11/25}}", "hostname: a, network: {primary: {ip: 203.0.113.111/25}}"),
        Case::with(DuplicateHostname, unused, "hostname: shop-worker-1", "hostname: shop-worker-3"),
        quick(DuplicateAddress, "host: 192.0.2.10", "host: 192.0.2.1", "host: 192.0.2.3"),
        quick(DuplicateAddress, "host: 192.0.2.10", "host: 192.0.2.2", "host: 192.0.2.3"),
        quick(InvalidAddress, "host: 192.0.2.10", "host: 192.0.2.255", "host: 192.0.2.254"),
        quick(MissingField, "vip: {vrid: 51}", "vip:", "vip: null"),
        quick(InvalidName, "worker-1.example.org", "192.0.2.21", "192-0-2-21"),
    ]);
}
