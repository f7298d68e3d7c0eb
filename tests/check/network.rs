//! Names and addresses.

use capiler::Code::*;

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn network() {
    let quick = |code, from, failing, near_miss| Case::edit(code, QUICKSTART, from, failing, near_miss);
    let services = |ranges: &str| cluster(&format!("clusterNetwork: {{services: [{ranges}]}}"));
    prove("network", [
        quick(DuplicateAddress, "192.0.2.22/24", "192.0.2.11/25", "192.0.2.111/25"),
        quick(DuplicateAddress, "192.0.2.22/24", "192.0.2.10/24", "192.0.2.100/24"),
        quick(DuplicateHostname, "worker-2.example.org", "cp-1.example.org", "cp-10.example.org"),
        quick(DuplicateHostname, "worker-2.example.org", "cp-1.other.org", "cp-1.other.org, nodeName: other"),
        Case::with(AddressFamily, services, "'fd00:2::/112', 10.96.0.0/16", "10.96.0.0/16, 'fd00:2::/112'"),
        quick(TooManyNameservers, "[192.0.2.2]", "[192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.5]", "[192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.2]"),
        Case::edit(VipNeedsPlatform, VSPHERE, "  encryption:", "  encryption:", "  endpoint: {vip: {mode: keepalived}}\n  encryption:"),
    ]);
}
