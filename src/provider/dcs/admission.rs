//! The Huawei DCS provider's admission, and what it refuses when it makes a machine.

use std::collections::HashMap;

use super::kinds::{ClusterSpec, KINDS, PoolSpec, Slot, TemplateSpec};
use super::lifecycle::RULES;
use crate::diagnostic::{Code, Finding, Findings};
use crate::manifest::common::LoadBalancerType;
use crate::model::given;
use crate::resolve::capi::admission::{Scene, check_unset, platform, refused};

pub(super) fn check(scene: &Scene<'_>, findings: &mut Findings) {
    let manifests = scene.manifests;
    let Some(own) = scene.infrastructure::<ClusterSpec>(KINDS.cluster.name) else { return };
    findings.extend(platform::check_chart(scene, RULES.picks_repositories_since));
    findings.extend(platform::check_network_type(&own.spec.network_type));
    findings.extend(check_user_type(scene, &own.spec));
    match own.spec.control_plane_load_balancer.as_ref().map(|balancer| (balancer, balancer.r#type)) {
        None => findings.push(refused(
            own.name.span,
            "a DCSCluster needs `controlPlaneLoadBalancer`",
            "add its `type`, `host` and `port`",
        )),
        Some((balancer, None)) => {
            findings.push(refused(
                balancer.host.span,
                "`controlPlaneLoadBalancer` has no `type`",
                "add `type: external` or `type: internal`",
            ));
        }
        Some((_, Some(kind))) if kind.value == LoadBalancerType::Internal => {
            findings.extend(scene.needs_provider("v1.0.22", "`type: internal`", kind.span));
        }
        Some(_) => {}
    }
    for pool in
        scene.cluster.pools.iter().filter(|pool| pool.bootstrap.users.iter().all(|user| user.ssh_keys.is_empty()))
    {
        let message =
            format!("`{}` has no user with an SSH key, and the provider makes no machine without one", pool.name);
        let finding = Finding::warning(Code::ProviderRefuses, pool.span, message);
        findings.push(finding.help("add an entry to `users` with `sshAuthorizedKeys`"));
    }
    let mut vm_names = HashMap::new();
    for (template, _) in scene.templates(manifests.of::<TemplateSpec>()) {
        let machine = &template.spec.template.spec;
        findings.extend(check_unset("providerID", &machine.providerID));
        if let Some(second) = machine.vm_config.dcs_machine_disk_spec.iter().filter(|disk| disk.system_volume).nth(1) {
            findings.push(refused(
                second.quantity.span,
                "a template has two disks with `systemVolume`",
                "keep it on one",
            ));
        }
        let pool = machine.ip_host_pool_ref.as_ref().and_then(|to| scene.get(manifests.of::<PoolSpec>(), to));
        for slot in pool.iter().flat_map(|pool| &pool.spec.pool) {
            check_slot(scene, slot, findings);
            let Some(name) = given(&slot.machine_name) else { continue };
            let (first, first_name) = *vm_names.entry(name.as_str()).or_insert((slot, name.span));
            if !std::ptr::eq(first, slot) {
                let finding = Finding::error(
                    Code::DuplicateHostname,
                    name.span,
                    format!("two VMs have the `machineName` `{name}`"),
                );
                findings.push(finding.related(first_name, "first used here").help("give each its own name"));
            }
        }
    }
}

fn check_slot(scene: &Scene<'_>, slot: &Slot, findings: &mut Findings) {
    let addresses = [&slot.ip].into_iter().chain(slot.addition_nic.iter().map(|nic| &nic.ip));
    for ip in addresses.filter(|ip| ip.trim().parse::<std::net::Ipv6Addr>().is_ok()) {
        let finding = Finding::error(Code::AddressFamily, ip.span, format!("`ip` is `{ip}`, and takes IPv4 only"));
        findings.push(finding.help("put an IPv6 address in `ipv6`"));
    }
    if given(&slot.gateway).is_none() {
        let finding =
            Finding::warning(Code::ProviderRefuses, slot.ip.span, "a slot has no `gateway`, which the provider needs");
        findings.push(finding.help("add one inside the slot's subnet"));
    }
    for nic in &slot.addition_nic {
        if given(&nic.port_group_urn).or(given(&nic.dv_switch_name).and(given(&nic.port_group_name))).is_none() {
            findings.push(refused(
                nic.ip.span,
                "an `additionNic` does not say what it is plugged into",
                "add `dvSwitchName` and `portGroupName`",
            ));
        }
    }
    for disk in &slot.persistent_disk {
        findings.extend(scene.needs_provider("v1.0.16", "`persistentDisk`", disk.slot.span));
        if given(&disk.datastore_name).is_some() == given(&disk.datastore_cluster_name).is_some() {
            let message = "a `persistentDisk` needs exactly one of `datastoreName` and `datastoreClusterName`";
            findings.push(refused(disk.slot.span, message, "give one of them"));
        }
    }
}

fn check_user_type(scene: &Scene<'_>, spec: &ClusterSpec) -> Option<Finding> {
    let secret = scene.get(&scene.manifests.secrets, spec.credential_secret_ref.as_ref()?)?;
    let value = secret.spec.get("userType").ok()??.to_ascii_lowercase();
    let message = format!("`userType` in Secret `{}` is neither `interconnect` nor `domain`", secret.name);
    (![&b""[..], b"interconnect", b"domain"].contains(&&value[..]))
        .then(|| refused(secret.name.span, message, "use one of those words"))
}
