//! The cluster's address ranges, against each other and against the machines' networks.

use ipnet::IpNet;

use crate::diagnostic::{Code, Finding, Findings, Severity, Span};
use crate::model::{Cluster, EndpointHost};
use crate::release::defaults;
use crate::yaml::Spanned;

pub(crate) fn check(cluster: &Cluster, findings: &mut Findings) {
    let network = &cluster.network;
    let default = defaults::SERVICE_SUBNET.parse::<IpNet>().ok().filter(|_| network.services.is_empty());
    let default = default.map(|range| (Spanned::new(range, Span::NONE), "kubeadm's default service range"));
    let ranges: Vec<_> = (network.pods.iter().map(|&range| (range, "the pod range")))
        .chain(network.services.iter().map(|&range| (range, "the service range")))
        .chain(network.reserved.iter().copied())
        .chain(default)
        .collect();
    for (index, &(range, name)) in ranges.iter().enumerate() {
        // Nothing is known to break while the addresses that the default range shares stay unused.
        let severity = if range.span == Span::NONE { Severity::Warning } else { Severity::Error };
        let help =
            if range.span == Span::NONE { "set `services` in `clusterNetwork`" } else { "move or narrow the range" };
        for (other, other_name) in ranges[..index].iter().filter(|(other, _)| overlap(other, &range)) {
            let message = format!("{other_name} {other} overlaps {name} {range}");
            let finding = Finding::new(severity, Code::OverlappingRanges, other.span, message);
            findings.push(finding.related(range.span, "the other range").help(help));
        }
        findings.extend(clash_with_machines(cluster, range, name, severity).map(|finding| finding.help(help)));
    }
    network.pods.iter().for_each(|range| findings.extend(check_pod_range(cluster, range)));
    for range in &network.services {
        let size = range.max_prefix_len() - range.prefix_len();
        if !(4..=20).contains(&size) {
            let (least, most) = (range.max_prefix_len() - 20, range.max_prefix_len() - 4);
            let is_fatal = size < 4 || cluster.pools[0].version.minor().limits_service_range();
            let message = format!("the service range {range} is too {}", if size < 4 { "small" } else { "large" });
            let severity = if is_fatal { Severity::Error } else { Severity::Warning };
            let finding = Finding::new(severity, Code::RangeSize, range.span, message);
            findings.push(finding.help(format!("use a prefix length from {least} to {most}")));
        }
    }
}

pub(crate) fn overlap(one: &IpNet, other: &IpNet) -> bool {
    one.contains(&other.network()) || other.contains(&one.network())
}

/// One complaint for the range, however many machines it touches.
fn clash_with_machines(cluster: &Cluster, range: Spanned<IpNet>, name: &str, severity: Severity) -> Option<Finding> {
    let endpoint = match cluster.endpoint.host {
        EndpointHost::Address(address) => Some(cluster.endpoint.with(IpNet::from(address))),
        EndpointHost::Name(_) => None,
    };
    let of_nics = || cluster.places().flat_map(|machine| machine.nics()).flat_map(|nic| &nic.addresses).copied();
    let inside = of_nics().chain(endpoint).find(|address| range.contains(&address.addr()));
    let (severity, address, problem) = match inside {
        Some(address) => (severity, address, format!("holds {}, which a machine or the endpoint has", address.addr())),
        None => {
            let address = of_nics().find(|address| overlap(address, &range))?;
            (Severity::Warning, address, format!("overlaps the machines' network {}", address.trunc()))
        }
    };
    let finding = |span| Finding::new(severity, Code::OverlappingRanges, span, format!("{name} {range} {problem}"));
    Some(if range.span == Span::NONE {
        finding(address.span)
    } else {
        finding(range.span).related(address.span, "used here")
    })
}

/// The controller manager cuts one subnet for each Node out of the range.
fn check_pod_range(cluster: &Cluster, range: &Spanned<IpNet>) -> Option<Finding> {
    let flags = &cluster.configuration().controller_manager.extra_args.0;
    let (family, default) = if range.addr().is_ipv4() { ("ipv4", 24) } else { ("ipv6", 64) };
    let flag = if cluster.network.pods.len() > 1 {
        format!("node-cidr-mask-size-{family}")
    } else {
        "node-cidr-mask-size".to_owned()
    };
    let written = flags.get(&format!("node-cidr-mask-size-{family}")).or(flags.get(&flag));
    let mask: u8 = written.map_or(Some(default), |mask| mask.parse().ok())?;
    let allocates = flags.get("allocate-node-cidrs").is_none_or(|switch| switch.value != "false");
    let machines = cluster.machines().count();
    let (severity, problem) = match mask.checked_sub(range.prefix_len()) {
        None => (Severity::Error, format!("is smaller than the /{mask} that each Node gets")),
        Some(17..) => (Severity::Error, format!("is more than 16 bits larger than the /{mask} that each Node gets")),
        Some(bits) if allocates && machines > 1 << bits => {
            // Many CNIs hand out addresses themselves, and do without these subnets.
            (Severity::Note, format!("has a /{mask} for only {} of the {machines} Nodes", 1 << bits))
        }
        Some(_) => return None,
    };
    let finding = Finding::new(severity, Code::RangeSize, range.span, format!("the pod range {range} {problem}"));
    Some(finding.help(format!("change the range, or set `{flag}` in `controllerManager.extraArgs`")))
}
