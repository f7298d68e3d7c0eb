//! The Huawei Cloud Stack provider's admission: subnets, the load balancer's addresses, and volumes.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;

use super::kinds::{ClusterSpec, KINDS, Nic, PoolSpec, Slot, Subnet, TemplateSpec};
use super::lifecycle::RULES;
use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::model::given;
use crate::resolve::capi::admission::{Scene, check_unset, platform, refused};
use crate::yaml::Text;

pub(super) fn check(scene: &Scene<'_>, findings: &mut Findings) {
    let manifests = scene.manifests;
    let Some(own) = scene.infrastructure::<ClusterSpec>(KINDS.cluster.name) else { return };
    findings.extend(platform::check_chart(scene, RULES.picks_repositories_since));
    findings.extend(platform::check_network_type(&own.spec.network_type));
    let (subnets, taken) = (&own.spec.network.subnets, check_balancer(&own.spec, findings));
    for (template, _) in scene.templates(manifests.of::<TemplateSpec>()) {
        let machine = &template.spec.template.spec;
        findings.extend(check_unset("providerID", &machine.providerID));
        findings.extend(check_unset("serverId", &machine.server_id));
        for volume in &machine.data_volumes {
            findings.extend(check_volume(&volume.r#type, &volume.format, volume.size.span));
        }
        let pool = machine.config_pool_ref.as_ref().and_then(|to| scene.get(manifests.of::<PoolSpec>(), to));
        for slot in pool.iter().flat_map(|pool| &pool.spec.configs) {
            if slot.hostname.contains('.') {
                findings.extend(scene.needs_provider("v1.0.1", "a host name with a dot", slot.hostname.span));
            }
            check_disks(slot, findings);
            for nic in &slot.networks {
                findings.extend(check_nic(nic, subnets));
                if let Some(&span) = address(&nic.ip_address).and_then(|own| taken.get(&own)) {
                    let message = format!("a machine and the load balancer both use {}", nic.ip_address);
                    let finding = Finding::error(Code::DuplicateAddress, nic.ip_address.span, message);
                    findings.push(finding.related(span, "first used here").help("give each its own address"));
                }
            }
        }
    }
}

fn address(text: &Text) -> Option<IpAddr> {
    text.trim().parse().ok()
}

/// Gives the addresses that it takes.
fn check_balancer(spec: &ClusterSpec, findings: &mut Findings) -> HashMap<IpAddr, Span> {
    let (balancer, subnets) = (&spec.control_plane_load_balancer, &spec.network.subnets);
    let mut addresses = Vec::from_iter(given(&balancer.vip_address).map(|vip| (vip, given(&balancer.vip_subnet_name))));
    for group in balancer.elbVirsubnetL4Ips.iter().chain(&balancer.elbVirsubnetL7Ips) {
        if group.ips.len() != 2 {
            let message = format!("the load balancer takes 2 `ips` in a subnet, and has {}", group.ips.len());
            findings.push(refused(group.subnet_name.span, message, "give exactly two"));
        }
        addresses.extend(group.ips.iter().map(|ip| (ip, Some(&group.subnet_name))));
    }
    let mut taken = HashMap::new();
    for (text, subnet) in addresses {
        findings.extend(subnet.and_then(|name| check_in_subnet(text, name, subnets, |subnet| &subnet.name)));
        if let Some(first) = address(text).and_then(|own| taken.insert(own, text.span)) {
            let finding =
                Finding::error(Code::DuplicateAddress, text.span, format!("the load balancer uses {text} twice"));
            findings.push(finding.related(first, "first used here").help("give each use its own address"));
        }
    }
    taken
}

fn check_nic(nic: &Nic, subnets: &[Subnet]) -> Option<Finding> {
    let ip = &nic.ip_address;
    match (given(&nic.subnet_name).or(given(&nic.subenet_name)), given(&nic.subnet_id)) {
        (None, None) => Some(refused(ip.span, "a NIC names no subnet", "add `subnetName` or `subnetId`")),
        (Some(_), Some(id)) => Some(refused(id.span, "a NIC has both a subnet's name and `subnetId`", "keep one")),
        (Some(name), None) => check_in_subnet(ip, name, subnets, |subnet| &subnet.name),
        // The controller fills the IDs in, so one that is not listed may still be right.
        (None, Some(id)) => check_in_subnet(ip, id, subnets, |subnet| &subnet.id)
            .filter(|_| subnets.iter().all(|subnet| subnet.id.is_some())),
    }
}

fn check_in_subnet(ip: &Text, name: &Text, subnets: &[Subnet], key: fn(&Subnet) -> &Option<Text>) -> Option<Finding> {
    let Some(subnet) = subnets.iter().find(|subnet| given(key(subnet)).is_some_and(|own| own.value == name.value))
    else {
        let finding = Finding::error(
            Code::DanglingReference,
            name.span,
            format!("the subnet `{name}` is not in `network.subnets`"),
        );
        let known = subnets.iter().filter_map(|subnet| Some(given(key(subnet))?.as_str()));
        return Some(finding.suggest(name, known, "add it to the HCSCluster"));
    };
    let cidr = given(&subnet.cidr)?;
    let is_inside = cidr.trim().parse::<IpNet>().ok()?.contains(&address(ip)?);
    let finding =
        refused(ip.span, format!("{ip} is outside the subnet `{name}`, which is {cidr}"), "use an address inside it");
    (!is_inside).then(|| finding.related(cidr.span, "the subnet's range"))
}

fn check_disks(slot: &Slot, findings: &mut Findings) {
    let disks = &slot.persistent_disks;
    for disk in disks {
        findings.extend(check_volume(&disk.r#type, &disk.format, disk.slot.span));
        if disk.slot.value > 0 && disks.iter().all(|other| other.slot.value != disk.slot.value - 1) {
            let message = format!("`persistentDisks` has slot {} and no slot {}", disk.slot, disk.slot.value - 1);
            findings.push(refused(disk.slot.span, message, "number them from 0, with no gap"));
        }
        if disk.size.value > 0 && !(10..=32768).contains(&disk.size.value) {
            findings.push(refused(
                disk.size.span,
                format!("the cloud makes no volume of {} GB", disk.size),
                "use 10 to 32768",
            ));
        }
    }
}

fn check_volume(kind: &Option<Text>, format: &Option<Text>, span: Span) -> Option<Finding> {
    match given(format).filter(|format| ["btrfs", "ext2", "ext3"].contains(&format.as_str())) {
        Some(format) => Some(refused(
            format.span,
            format!("the provider cannot format a volume as `{format}`"),
            "use `xfs` or `ext4`",
        )),
        None => given(kind)
            .is_none()
            .then(|| refused(span, "a volume has no `type`", "add one that the cloud has, such as `SSD`")),
    }
}
