//! Alauda's vSphere provider: slots overlay the template's NICs, and disks go by SCSI unit.

use std::borrow::Cow;

use super::kinds::{
    self, ClusterSpec, DeploymentZoneSpec, FailureDomainSpec, KINDS, MachineSpec, PoolSpec, TemplateSpec, Topology,
};
use crate::diagnostic::{Code, Finding};
use crate::manifest::common::Reference;
use crate::manifest::{Object, capi};
use crate::model::{
    Dhcp, Disk, DiskLocation, Format, Hostname, MacAddress, Member, Nic, OsImage, Platform, PlatformKind, PodLogs,
    PoolRole, Slot, Word, given, number_in, parse_host_address,
};
use crate::resolve::Context;
use crate::resolve::capi::infrastructure::{Claims, Consumer, Infrastructure, Members, ProviderCluster};
use crate::resolve::node::disks::{VolumeFields, disk_name};
use crate::resolve::provider::Opened;
use crate::slots::{self, Demand};
use crate::yaml::{Map, Text};

/// The SCSI controller's own unit.
const CONTROLLER_UNIT: u8 = 7;
const LAST_UNIT: u8 = 15;

pub(super) fn open<'a>(
    context: &mut Context<'a>,
    cluster: &'a Object<capi::ClusterSpec>,
    to: &Reference,
) -> Opened<'a> {
    let own = context.follow(context.manifests.of(), KINDS.cluster.name, cluster.namespace(), to)?;
    Some(Box::new(VSphere(own)))
}

struct VSphere<'a>(&'a Object<ClusterSpec>);

impl<'a> ProviderCluster<'a> for VSphere<'a> {
    fn infrastructure(&self) -> Infrastructure<'a> {
        Infrastructure {
            metadata: Some(&self.0.metadata),
            endpoint: Some(&self.0.spec.control_plane_endpoint),
            load_balancer: self.0.spec.control_plane_load_balancer.as_ref(),
            picks_coredns_since: Some(super::lifecycle::RULES.picks_repositories_since),
            ..Infrastructure::NOTHING
        }
    }

    fn members(&self, context: &mut Context<'a>, consumer: &Consumer<'_>, claims: &mut Claims) -> Option<Members> {
        let manifests = context.manifests;
        let template = context.follow(
            manifests.of::<TemplateSpec>(),
            KINDS.template.name,
            consumer.namespace,
            consumer.template,
        )?;
        let machine = &template.spec.template.spec;
        let Some(reference) = &machine.machine_config_pool_ref else { return Some(Members::Slotless) };
        // The pool's kind has had two names.
        let mut reference = reference.clone();
        reference.kind.take_if(|kind| kind.value == KINDS.pools[1].kind.name);
        let pool =
            context.follow(manifests.of::<PoolSpec>(), KINDS.pools[0].kind.name, template.namespace(), &reference)?;
        if !claims.bind(context, &pool.name, consumer) {
            return None;
        }

        let domains = self.failure_domains(context, consumer)?;
        let demand = Demand {
            replicas: consumer.replicas.value,
            datacenter: given(&machine.datacenter).map(|name| name.as_str()).filter(|&name| name != "*"),
            domains: domains.iter().map(|domain| domain.datacenter.as_str()).collect(),
        };
        let slots = &pool.spec.configs;
        context.admit_slots(slots.len(), template)?;
        let datacenter =
            |slot: &'a kinds::Slot| given(&slot.datacenter).or(given(&pool.spec.datacenter)).map(|name| name.as_str());
        let places: Vec<_> = slots.iter().map(|slot| (slot.hostname.as_str(), datacenter(slot))).collect();
        let seen = context.observed(&pool.name, consumer);
        let members =
            claims.assign(context, &pool.name, &places, consumer, &demand).into_iter().filter_map(|(id, claim)| {
                let index = id.index;
                let nearest = || demand.domains.iter().position(|&domain| places[index].1 == Some(domain));
                let domain = claim.and_then(|claim| claim.domain).or_else(nearest).map(|domain| domains[domain]);
                let status = seen.and_then(|seen| seen.slot(places[index].0));
                let mut member = member(context, machine, &with_status(&slots[index], status), domain)?;
                member.slot.as_mut()?.holder = context.holder(&pool.name, consumer, places[index].0);
                Some(Member { id: Some(id), is_spare: claim.is_none(), ..member })
            });
        let platform = Platform {
            slot_wins: true,
            refuses_surge: true,
            image: OsImage::new(given(&machine.template), machine.diskGiB, "diskGiB"),
            pod_logs: PodLogs::WithContainerd("logs"),
            ..Platform::new(PlatformKind::Managed)
        };
        Some(Members::Slotted {
            members: members.collect(),
            platform: Box::new(platform),
            only_format: Format::CloudConfig,
        })
    }
}

impl<'a> VSphere<'a> {
    /// A deployment's own zone, or all that the cluster selects for its control plane.
    fn failure_domains(&self, context: &mut Context<'a>, consumer: &Consumer<'_>) -> Option<Vec<&'a Topology>> {
        let (manifests, cluster) = (context.manifests, &self.0.spec);
        let zones = match (consumer.failure_domain, &cluster.failure_domain_selector) {
            (Some(name), _) => {
                vec![context.find(manifests.of::<DeploymentZoneSpec>(), KINDS.domains[0].name, None, name)?]
            }
            (None, Some(selector)) if consumer.role == PoolRole::ControlPlane => (manifests
                .of::<DeploymentZoneSpec>()
                .iter())
            .filter(|zone| zone.spec.control_plane.unwrap_or(true) && selector.matches(&zone.metadata.labels))
            .filter(|zone| given(&zone.spec.server).zip(given(&cluster.server)).is_none_or(|(a, b)| a.value == b.value))
            .collect(),
            _ => Vec::new(),
        };
        let domains = zones.iter().map(|zone| {
            context.find(manifests.of::<FailureDomainSpec>(), KINDS.domains[1].name, None, &zone.spec.failure_domain)
        });
        domains.map(|domain| Some(&domain?.spec.topology)).collect()
    }
}

/// A disk's record outranks the UUID in the spec, and the spec's unit outranks the record's.
fn with_status<'s>(slot: &'s kinds::Slot, status: Option<&slots::Slot>) -> Cow<'s, kinds::Slot> {
    let mut slot = Cow::Borrowed(slot);
    for record in status.map_or(&[][..], slots::Slot::disks) {
        if let Some(disk) = slot.to_mut().persistent_disks.iter_mut().find(|disk| disk.name.value == record.name()) {
            disk.diskUUID = record.uuid().filter(|_| record.exists()).map(|uuid| disk.name.with(uuid.to_owned()));
            disk.unit_number = disk.unit_number.or(record.unit().map(|unit| disk.name.with(unit.into())));
        }
    }
    slot
}

fn member(
    context: &mut Context<'_>,
    machine: &MachineSpec,
    slot: &kinds::Slot,
    domain: Option<&Topology>,
) -> Option<Member> {
    let (devices, own) = (&machine.network.devices, &slot.network.0);
    let (no_device, no_nic) = Default::default();
    let mut nics: Vec<_> = (0..devices.len().max(own.len()))
        .map(|index| {
            let overlay = domain.and_then(|domain| domain.network_configurations.get(index));
            nic(context, index, devices.get(index).unwrap_or(&no_device), own.get(index).unwrap_or(&no_nic), overlay)
        })
        .collect();
    for route in &machine.network.routes {
        let via = route.via.trim().parse::<std::net::IpAddr>().ok();
        let reaches = |nic: &Nic| via.is_some_and(|via| nic.addresses.iter().any(|address| address.contains(&via)));
        let index = nics.iter().position(reaches).unwrap_or(0);
        if let Some(nic) = nics.get_mut(index) {
            context.add_routes(nic, std::slice::from_ref(route));
        }
    }
    let disks = disks(context, machine, slot);
    let hostname = context.take(Hostname::parse(&slot.hostname, "hostname"))?;
    let resolved = Slot { node_name: Some(hostname.clone()), nics, disks, ..Slot::default() };
    Some(Member { id: None, name: slot.hostname.with(hostname), slot: Some(resolved), is_spare: false })
}

/// The template's device, then the slot's NIC, then the failure domain's settings.
fn nic(
    context: &mut Context<'_>,
    index: usize,
    device: &kinds::Device,
    own: &kinds::Nic,
    overlay: Option<&kinds::DomainNetwork>,
) -> Nic {
    fn first_filled(lists: [&[Text]; 3]) -> &[Text] {
        lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default()
    }
    let (ip, ipv6) = (given(&own.ip), given(&own.ipv6));
    let mut nic = context.nic_named(given(&own.device_name).or(given(&device.device_name)), index);
    nic.mac = context.optional(given(&device.mac_addr), MacAddress::parse);
    nic.mtu = context.mtu(device.mtu.as_ref());
    nic.addresses = context.each(ip.map_or(&device.ip_addrs[..], std::slice::from_ref), parse_host_address);
    nic.addresses.extend(context.optional(ipv6, parse_host_address));
    let dhcp4 = overlay.and_then(|overlay| overlay.dhcp4).unwrap_or(device.dhcp4 && ip.is_none());
    let dhcp6 = overlay.and_then(|overlay| overlay.dhcp6).unwrap_or(device.dhcp6 && ipv6.is_none());
    nic.dhcp4 = dhcp4.then(|| dhcp(&device.dhcp4_overrides));
    nic.dhcp6 = dhcp6.then(|| dhcp(&device.dhcp6_overrides));
    if let Some(pool) = device.addresses_from_pools.first().filter(|_| ip.is_none() && ipv6.is_none()) {
        let finding =
            Finding::error(Code::Unsupported, pool.name.span, "an address from an IPAM pool is known only at run time");
        context.report(finding.help("give each slot an `ip` for this NIC"));
    }
    context.add_gateway(&mut nic, index, given(&own.gateway).or(given(&device.gateway4)));
    context.add_gateway(&mut nic, index, given(&own.ipv6_gateway).or(given(&device.gateway6)));
    context.add_routes(&mut nic, &device.routes);
    let nameservers =
        first_filled([overlay.map_or(&[], |overlay| &overlay.nameservers), &own.dns, &device.nameservers]);
    let search = first_filled([overlay.map_or(&[], |overlay| &overlay.search_domains), &[], &device.search_domains]);
    nic.resolver = context.resolver(nameservers, search);
    nic
}

/// `useDNS` becomes netplan's `use-dns`.
fn dhcp(written: &Map<'static>) -> Dhcp {
    let kebab = |key: &str| match key.find(char::is_uppercase) {
        Some(index) => format!("{}-{}", &key[..index], key[index..].to_lowercase()),
        None => key.to_owned(),
    };
    Dhcp { overrides: written.0.iter().map(|(key, value)| (kebab(key), value.clone())).collect() }
}

/// Units go to the template's disks, then the persistent and then the ephemeral ones. The image's own disk has 0.
fn disks(context: &mut Context<'_>, machine: &MachineSpec, slot: &kinds::Slot) -> Vec<Disk> {
    let pinned: Vec<_> =
        slot.persistent_disks.iter().filter_map(|disk| disk.unit_number).map(|unit| unit.value).collect();
    let units = (1..=LAST_UNIT).filter(|&unit| unit != CONTROLLER_UNIT);
    let template_units: Vec<_> = units.clone().take(machine.data_disks.len()).collect();
    let mut free = units.skip(template_units.len()).filter(|&unit| !pinned.contains(&unit.into()));

    let persistent = slot.persistent_disks.iter().map(|disk| (disk, true));
    let all = persistent.chain(slot.ephemeral_disks.iter().map(|disk| (disk, false)));
    let mut disks = Vec::with_capacity(all.size_hint().0);
    disks.extend(all.filter_map(|(disk, is_persistent)| {
        let unit = match disk.unit_number.filter(|_| is_persistent) {
            Some(written) => number_in(&written, "unitNumber", 0..=LAST_UNIT.into()).and_then(|unit: u8| {
                if unit != CONTROLLER_UNIT && !template_units.contains(&unit) {
                    return Ok(unit);
                }
                Err(Finding::error(Code::DuplicateDisk, written.span, format!("SCSI unit {unit} is taken"))
                    .help("the controller has 7, and the template's `dataDisks` the lowest units; pick another"))
            }),
            None => free.next().ok_or_else(|| {
                Finding::error(Code::InvalidValue, disk.name.span, format!("no SCSI unit is left for `{}`", disk.name))
                    .help("a machine takes at most 14 data disks")
            }),
        };
        let unit = context.take(unit);
        let uuid = context.optional(given(&disk.diskUUID), |uuid| Word::parse(uuid, "disk UUID", "- ", 64));
        let volume = context.volume(VolumeFields {
            mount_path: &disk.mount_path,
            filesystem: &disk.fs_format,
            mount_options: &disk.mount_options,
            wipe: disk.wipe_filesystem && is_persistent,
            ..VolumeFields::EXT4
        });
        Some(Disk {
            size: context.disk_size(&disk.sizeGiB, "sizeGiB"),
            name: context.take(disk_name(&disk.name))?,
            location: DiskLocation::Scsi { unit: unit?, uuid },
            volume,
            is_persistent,
            span: disk.name.span,
        })
    }));
    disks
}
