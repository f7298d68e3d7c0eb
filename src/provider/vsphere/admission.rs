//! The vSphere provider's admission, and NICs on which its three sources disagree.

use std::collections::{HashMap, HashSet};

use super::kinds::{
    ClusterSpec, DeploymentZoneSpec, FailureDomainSpec, KINDS, MachineSpec, PoolSpec, Slot, TemplateSpec,
};
use super::lifecycle::RULES;
use crate::diagnostic::{Code, Finding, Findings};
use crate::manifest::common::LoadBalancerType;
use crate::manifest::{Manifests, Object, share_namespace};
use crate::model::{Cluster, given, parse_range};
use crate::resolve::by_cluster;
use crate::resolve::capi::admission::{Scene, check_unset, platform, refused};
use crate::yaml::Text;

pub(super) fn check(scene: &Scene<'_>, findings: &mut Findings) {
    let manifests = scene.manifests;
    let Some(own) = scene.infrastructure::<ClusterSpec>(KINDS.cluster.name) else { return };
    findings.extend(platform::check_chart(scene, RULES.picks_repositories_since));
    let kind = own.spec.control_plane_load_balancer.as_ref().and_then(|balancer| balancer.r#type);
    if let Some(kind) = kind.filter(|kind| kind.value == LoadBalancerType::Internal) {
        findings.extend(scene.needs_provider("v1.0.17", "`type: internal`", kind.span));
    }

    for (template, zone) in scene.templates(manifests.of::<TemplateSpec>()) {
        let machine = &template.spec.template.spec;
        findings.extend(check_unset("providerID", &machine.providerID));
        let Some(pool) =
            machine.machine_config_pool_ref.as_ref().and_then(|to| scene.get(manifests.of::<PoolSpec>(), to))
        else {
            continue;
        };
        findings.extend(check_owner(scene, pool));
        findings.extend(check_old_kind(scene, machine));
        let zone = zone.and_then(|name| manifests.of::<DeploymentZoneSpec>().get(None, name));
        let domain = zone.and_then(|zone| manifests.of::<FailureDomainSpec>().get(None, &zone.spec.failure_domain));
        for slot in &pool.spec.configs {
            check_nics(machine, slot, domain.map_or(&[], |domain| &domain.spec.topology.networks), findings);
            if let Some(disk) = slot.ephemeral_disks.first() {
                findings.extend(scene.needs_provider("v1.0.17", "`ephemeralDisks`", disk.name.span));
            }
            for unit in slot.persistent_disks.iter().filter_map(|disk| disk.unit_number).filter(|unit| unit.value == 0)
            {
                let finding =
                    Finding::warning(Code::DuplicateDisk, unit.span, "SCSI unit 0 is normally the image's own disk");
                findings.push(finding.help("use 1 to 15 except 7, or remove `unitNumber`"));
            }
        }
    }
}

/// The pool's kind was renamed in v1.0.5, with no conversion.
fn check_old_kind(scene: &Scene<'_>, machine: &MachineSpec) -> Option<Finding> {
    let kind = machine.machine_config_pool_ref.as_ref()?.kind.as_ref()?;
    let too_old = scene.needs_provider("v1.0.5", KINDS.pools[0].kind.name, kind.span);
    if kind.value != KINDS.pools[1].kind.name {
        return too_old;
    }
    let installed = scene.cluster.provider_version.as_ref().filter(|_| too_old.is_none())?;
    let finding =
        Finding::error(Code::ProviderVersion, kind.span, format!("provider {installed} has no VSphereResourcePool"));
    Some(finding.help("make it a VSphereMachineConfigPool, with `configs` for `resources` and `machineConfigPoolRef`"))
}

/// Admission wants names and addresses unique in all of a cluster's pools, even where no machine could use a slot.
pub(super) fn check_across(manifests: &Manifests, clusters: &[Cluster], findings: &mut Findings) {
    let owned =
        manifests.of::<PoolSpec>().iter().filter_map(|pool| Some((&pool.spec.cluster_ref.as_ref()?.name, pool)));
    let pools = by_cluster(owned, |(cluster, _)| cluster);
    for cluster in clusters {
        let named = pools.get(cluster.name.as_str()).into_iter().flatten().map(|(_, pool)| pool);
        let own = named.filter(|pool| share_namespace(pool.namespace(), cluster.namespace.as_deref()));
        check_other_slots(cluster, own.flat_map(|pool| &pool.spec.configs), findings);
    }
}

fn check_other_slots<'s>(cluster: &Cluster, slots: impl Iterator<Item = &'s Slot>, findings: &mut Findings) {
    let names = cluster.places().map(|place| &place.member.name);
    // Of two slots with one name, the model has the one that is written where its member is.
    let in_model: HashSet<_> = names.map(|name| (name.as_str(), name.span)).collect();
    let (checked, others): (Vec<_>, Vec<_>) =
        slots.partition(|slot| in_model.contains(&(slot.hostname.as_str(), slot.hostname.span)));
    let mut seen = HashMap::new();
    for (index, slot) in checked.iter().chain(&others).enumerate().filter(|_| !others.is_empty()) {
        let primary = slot.network.0.iter().take(1).flat_map(|nic| [&nic.ip, &nic.ipv6]).filter_map(given);
        let addresses = primary
            .filter_map(|text| parse_range(text).ok())
            .map(|own| (Code::DuplicateAddress, own.with(own.addr().to_string())));
        for (code, text) in [(Code::DuplicateHostname, slot.hostname.clone())].into_iter().chain(addresses) {
            let (first_slot, first) = *seen.entry(text.value.clone()).or_insert((index, text.span));
            if first_slot != index && index >= checked.len() {
                let finding =
                    Finding::error(code, text.span, format!("`{text}` is in two slots of this cluster's pools"));
                findings.push(
                    finding.related(first, "first used here").help("change one: admission counts unused pools too"),
                );
            }
        }
    }
}

fn check_owner(scene: &Scene<'_>, pool: &Object<PoolSpec>) -> Option<Finding> {
    let (name, cluster) = (&pool.name, &scene.object.name);
    let fix = format!("write `clusterRef: {{name: {cluster}}}`");
    let Some(owner) = &pool.spec.cluster_ref else {
        return Some(refused(name.span, format!("the pool `{name}` has no `clusterRef`"), fix));
    };
    let fields = [
        ("name", Some(&owner.name), Some(cluster.as_str())),
        ("kind", given(&owner.kind), Some("Cluster")),
        ("namespace", given(&owner.namespace), pool.namespace()),
    ];
    fields.into_iter().find_map(|(field, written, expected)| {
        let (written, expected) = written.zip(expected).filter(|(written, expected)| written.value != *expected)?;
        Some(refused(
            written.span,
            format!("the pool `{name}` has `clusterRef.{field}: {written}`, and needs `{expected}`"),
            &fix,
        ))
    })
}

fn check_nics(machine: &MachineSpec, slot: &Slot, of_domain: &[Text], findings: &mut Findings) {
    let (devices, nics) = (&machine.network.devices, &slot.network.0);
    if nics.is_empty() {
        return findings.push(refused(slot.hostname.span, "a slot has no `network`", "add `network.primary`"));
    }
    for (index, nic) in nics.iter().enumerate() {
        let Some(name) = given(&nic.network_name) else {
            let span = given(&nic.ip).unwrap_or(&slot.hostname).span;
            findings.push(refused(span, "a slot's NIC has no `networkName`", "name its port group"));
            continue;
        };
        let position =
            devices.iter().position(|device| given(&device.network_name).is_some_and(|own| own.value == name.value));
        let own_device = devices.get(index).and_then(|device| given(&device.network_name));
        if let Some((other, position)) = own_device.filter(|other| other.value != name.value).zip(position) {
            let message = format!(
                "`{name}` is NIC {} of a slot and NIC {} of the template, whose settings go by position",
                index + 1,
                position + 1
            );
            let finding = Finding::warning(Code::NicMismatch, name.span, message)
                .related(other.span, "the template has this there");
            findings.push(finding.help("list the NICs in the same order"));
        } else if let Some(other) = of_domain.get(index).filter(|other| other.value != name.value) {
            let message = format!("the failure domain puts this NIC on `{other}`, and its address is for `{name}`");
            let finding = Finding::warning(Code::NicMismatch, name.span, message).related(other.span, "this wins");
            findings.push(finding.help("name the same port group in both"));
        }
    }
    let is_leased = devices.first().is_some_and(|device| {
        device.dhcp4
            || device.dhcp6
            || device.skipIPAllocation
            || !device.ip_addrs.is_empty()
            || !device.addresses_from_pools.is_empty()
    });
    if given(&nics[0].ip).or(given(&nics[0].ipv6)).is_none() && !is_leased {
        let message = "a slot's primary NIC has no `ip`, and the template gives it no address either";
        let finding = Finding::warning(Code::NicMismatch, slot.hostname.span, message);
        findings.push(finding.help("add `ip`, or set `dhcp4: true` on the template's first device"));
    }
}
