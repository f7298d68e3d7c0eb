//! Our own kinds: a NodeCluster and its NodePools.

use super::ranges;
use super::settings::{Parts, component_fields, on_failure};
use crate::diagnostic::{Code, Finding, Span};
use crate::manifest::kubeadm::KubeadmConfigSpec;
use crate::manifest::own::node;
use crate::manifest::own::node::{ClusterSettingsSpec, NodeClusterSpec, NodePoolSpec};
use crate::manifest::own::update::KeyDelivery;
use crate::manifest::{Layer, Object};
use crate::model::{
    AbsolutePath, Cluster, Dialect, Disk, DiskLocation, Format, Hostname, Member, OnFailure, OsImage, Owner, Platform,
    PlatformKind, PodLogs, Pool, PoolRole, Slot, given, is_within, number_in, single_line, single_word,
};
use crate::resolve::Context;
use crate::resolve::encryption::EncryptionAuthor;
use crate::resolve::node::bootstrap::Scope;
use crate::resolve::node::disks::{VolumeFields, disk_name};
use crate::yaml::Text;

/// `VIRTIO_BLK_ID_BYTES` in Linux's `virtio_blk.h`.
const VIRTIO_SERIAL_BYTES: usize = 20;

pub(crate) fn resolve(
    context: &mut Context<'_>,
    cluster: &Object<NodeClusterSpec>,
    mut written: Vec<&Object<NodePoolSpec>>,
) -> Option<Cluster> {
    let (spec, settings, manifests) = (&cluster.spec, cluster.spec.settings(), context.manifests);
    for pool in &written {
        let (count, span) = (ranges::count(&pool.spec.machines), pool.name.span);
        context.admit_machines(&pool.name, count, span).then_some(())?;
        context.admit_reference(cluster, span)?;
        context.admit_reference(pool, span)?;
        context.admit_slots(count, pool)?;
        context.admit_ranges(pool)?;
    }
    written.sort_by_key(|pool| (pool.spec.role, pool.spec.machines.is_empty()));
    let has_control_plane =
        written.first().is_some_and(|pool| pool.spec.role == PoolRole::ControlPlane && !pool.spec.machines.is_empty());
    if !has_control_plane && !context.has_stray_pool && !manifests.incomplete && !manifests.node_pools.has_broken() {
        context.report(
            Finding::error(
                Code::NoControlPlane,
                cluster.name.span,
                format!("`{}` has no control-plane machine", cluster.name),
            )
            .help(format!("add a NodePool with `cluster: {}`, `role: control-plane` and `machines`", cluster.name)),
        );
    }
    for pool in written.iter().skip(1).filter(|pool| pool.spec.kubeadm.cluster_configuration.span != Span::NONE) {
        let (span, message) =
            (pool.spec.kubeadm.cluster_configuration.span, "only the first node reads `clusterConfiguration`");
        context
            .report(Finding::warning(Code::IgnoredField, span, message).help("move it to the NodeCluster's `kubeadm`"));
    }
    context.version(&spec.version);
    let mut pools: Vec<_> = written.iter().map(|pool| node_pool(context, cluster, &settings, pool)).collect();
    verify_kubelets(&mut pools, cluster.name.span);
    move_flex_volumes(&mut pools, cluster.name.span);

    let missing =
        Finding::error(Code::MissingEndpoint, cluster.name.span, format!("`{}` has no `endpoint.host`", cluster.name))
            .help("give the address of the VIP, of the load balancer, or of the only control plane");
    let endpoint = context.endpoint(&[(spec.endpoint.host.as_ref(), spec.endpoint.port.as_ref())], Some(missing));
    let parts = Parts {
        name: &cluster.name,
        namespace: cluster.namespace(),
        vip: context.vip(&endpoint, None, spec.endpoint.vip.as_ref()),
        endpoint,
        pods: &spec.cluster_network.pods,
        services: &spec.cluster_network.services,
        domain: given(&spec.cluster_network.service_domain),
        extra_names: Vec::new(),
        encryption: EncryptionAuthor::User,
        pools,
    };
    let mut resolved = context.cluster(parts, &settings)?;
    resolved.pushes_keys = spec.key_delivery.filter(|own| own.value == KeyDelivery::Push).map(|own| own.span);
    resolved.is_restored = context.request.restores;
    context.software(&mut resolved, cluster, &written);
    Some(resolved)
}

/// Has the API server check kubelets' certificates, if every node has an address that its certificate can list.
fn verify_kubelets(pools: &mut [Pool], span: Span) {
    const FLAG: &str = Pool::KUBELET_AUTHORITY;
    let can_verify = pools.iter().all(|pool| pool.unverifiable_member().is_none());
    let Some(configuration) = pools.first_mut().map(|pool| &mut pool.bootstrap.kubeadm.cluster.value) else { return };
    if can_verify && configuration.api_server.extra_args.0.get(FLAG).is_none() {
        let authority = format!("{}/ca.crt", configuration.certificates_directory());
        configuration.api_server.extra_args.0.0.push((Text::new(FLAG, span), Text::new(authority, span)));
    }
}

/// Where Ignition runs, `/usr` is usually read-only, and the controller manager's pod could not make its volume there.
fn move_flex_volumes(pools: &mut [Pool], span: Span) {
    const FLAG: &str = Pool::FLEX_VOLUME_FLAG;
    let is_needed = pools.iter().any(|pool| pool.role == PoolRole::ControlPlane && pool.lacks_flex_volume_directory());
    let Some(first) = pools.first_mut().filter(|_| is_needed) else { return };
    let flags = &mut first.bootstrap.kubeadm.cluster.value.controller_manager.extra_args.0;
    if flags.get(FLAG).is_none() {
        flags.0.push((Text::new(FLAG, span), Text::new(Pool::FLEX_VOLUMES, span)));
    }
}

fn node_pool(
    context: &mut Context<'_>,
    cluster: &Object<NodeClusterSpec>,
    settings: &ClusterSettingsSpec,
    pool: &Object<NodePoolSpec>,
) -> Pool {
    let spec = &pool.spec;
    let mut kubeadm = KubeadmConfigSpec::default();
    kubeadm.users.clone_from(&cluster.spec.users);
    kubeadm.overlay(&cluster.spec.kubeadm);
    if spec.role == PoolRole::Worker {
        kubeadm.join_configuration.control_plane = None;
    }
    kubeadm.overlay(&spec.kubeadm);
    if let Some(days) = &kubeadm.cluster_configuration.certificate_validity_period_days {
        context.take(number_in::<u32>(days, "certificateValidityPeriodDays", 1..=36500));
    }

    let version = context.version(&cluster.spec.version).to_string();
    let scope = Scope {
        namespace: cluster.namespace(),
        role: spec.role,
        dialect: Dialect::Literal,
        on_failure: on_failure(settings, OnFailure::Stop),
        control_plane_version: Some(&version),
    };
    let mut kubelet = component_fields(&settings.kubelet);
    kubelet.value.overlay(&component_fields(&spec.kubelet));
    if !spec.kubelet.is_empty() {
        kubelet.span = spec.kubelet.span;
    }
    let moved_logs = context.optional(given(&spec.pod_logs_path), |path| Ok(path.with(AbsolutePath::parse(path)?)));
    let pod_logs = match moved_logs {
        Some(path) if path.as_str() == "/var/log/pods" => PodLogs::Unmoved,
        Some(path) if is_within(path.as_str(), "/var/log/pods") => {
            let finding = Finding::error(
                Code::InvalidPath,
                path.span,
                "`/var/log/pods` cannot lead to a directory inside itself",
            );
            context.report(finding.help("name one on a data disk"));
            PodLogs::Unmoved
        }
        Some(path) => PodLogs::At(path),
        None => PodLogs::WithContainerd("pods"),
    };
    if spec.role == PoolRole::ControlPlane && spec.taints.is_empty() && spec.taints.span != Span::NONE {
        let message = "a pool's `taints` are added to kubeadm's, so these machines keep the control plane's taint";
        let help = "to run workloads on them, set `nodeRegistration: {taints: []}` in both `initConfiguration` and \
            `joinConfiguration` under `kubeadm`";
        context.report(Finding::warning(Code::IgnoredField, spec.taints.span, message).help(help));
    }
    let shared_disks: Vec<_> = spec.disks.iter().filter_map(|entry| disk(context, entry)).collect();
    let mut members = Vec::new();
    for entry in &spec.machines {
        let machines = context.take(ranges::expand(entry)).unwrap_or_default();
        members.extend(machines.iter().filter_map(|machine| member(context, spec, &shared_disks, machine)));
    }
    let format = spec.format.or(kubeadm.format).unwrap_or(pool.name.with(Format::default()));
    Pool {
        id: context.next_pool(),
        name: pool.name.value.clone(),
        role: spec.role,
        owner: Owner::Standalone,
        version: context.version(given(&spec.version).unwrap_or(&cluster.spec.version)),
        format: context.output_format(format),
        bootstrap: context.bootstrap(&kubeadm, &scope),
        node: context.node_metadata(&spec.labels, &spec.annotations, &spec.taints),
        software: Default::default(),
        update: context.update_policy(&cluster.spec.update, &spec.update),
        kubelet,
        resolver: None,
        platform: Platform {
            pod_logs,
            image: OsImage::new(given(&spec.image), None, ""),
            ..Platform::new(PlatformKind::Stock)
        },
        members,
        rollout: None,
        span: pool.name.span,
    }
}

fn member(
    context: &mut Context<'_>,
    pool: &NodePoolSpec,
    shared_disks: &[Disk],
    machine: &node::Machine,
) -> Option<Member> {
    let is_inherited = |disk: &&Disk| machine.disks.iter().all(|own| own.name.value != disk.name.as_str());
    let mut disks: Vec<_> = shared_disks.iter().filter(is_inherited).cloned().collect();
    disks.extend(machine.disks.iter().filter_map(|entry| disk(context, entry)));
    let nics = context.nics(pool, machine);
    let slot = Slot {
        holder: None,
        node_name: context.optional(given(&machine.node_name), |name| Hostname::parse(name, "node name")),
        provider_id: context.optional(given(&machine.providerID), |id| single_line(id, "providerID")),
        nics,
        disks,
        node: context.node_metadata(&machine.labels, &machine.annotations, &machine.taints),
    };
    let hostname = context.take(Hostname::parse(&machine.hostname, "hostname"))?;
    Some(Member { id: None, name: machine.hostname.with(hostname), slot: Some(slot), is_spare: false })
}

fn disk(context: &mut Context<'_>, disk: &node::Disk) -> Option<Disk> {
    let location = context.take(location(disk));
    let volume = context.volume(VolumeFields {
        mount_path: &disk.mount_path,
        filesystem: &disk.filesystem,
        mount_options: &disk.mount_options,
        mkfs_options: &disk.mkfs_options,
        wipe: disk.wipe_filesystem,
        ..VolumeFields::EXT4
    });
    if given(&disk.mount_path).is_none() && (disk.filesystem.is_some() || disk.wipe_filesystem) {
        let message = format!("`{}` has no `mountPath`, so it stays raw: it is neither formatted nor wiped", disk.name);
        context.report(Finding::warning(Code::IgnoredField, disk.name.span, message).help("add `mountPath`"));
    }
    if let Some(serial) = given(&disk.serial).filter(|serial| serial.len() > VIRTIO_SERIAL_BYTES) {
        let message = format!("a virtio disk shows only the first {VIRTIO_SERIAL_BYTES} bytes of this serial number");
        let help = "shorten it, or see that those tell the disks apart; on SCSI, SATA or NVMe, allow this code";
        context.report(Finding::warning(Code::UnstableDevice, serial.span, message).help(help));
    }
    Some(Disk {
        size: disk.sizeGiB.and_then(|size| context.disk_size(&size, "sizeGiB")),
        name: context.take(disk_name(&disk.name))?,
        location: location?,
        volume,
        is_persistent: disk.persistent,
        span: disk.name.span,
    })
}

fn location(disk: &node::Disk) -> Result<DiskLocation, Finding> {
    let refuse = |code, problem: &str, help: &str| {
        Err(Finding::error(code, disk.name.span, format!("`{}` {problem}", disk.name)).help(help))
    };
    match (given(&disk.serial), disk.scsi_unit, given(&disk.device)) {
        (Some(serial), None, None) => single_word(serial, "serial").map(DiskLocation::Serial),
        (None, Some(unit), None) => Ok(DiskLocation::Scsi { unit: number_in(&unit, "scsiUnit", 0..=255)?, uuid: None }),
        (None, None, Some(device)) => {
            let path = AbsolutePath::parse(device)?;
            if disk.sizeGiB.is_none() && !path.as_str().starts_with("/dev/disk/") {
                let problem = "goes by a kernel name, which another disk may have at boot, and has no size to check";
                return refuse(
                    Code::MissingField,
                    problem,
                    "add `sizeGiB`, or use `serial` or a path under `/dev/disk/`",
                );
            }
            Ok(DiskLocation::Path(path))
        }
        (None, None, None) => {
            refuse(Code::MissingField, "does not say which disk it is", "add `serial`, `scsiUnit` or `device`")
        }
        _ => refuse(
            Code::ConflictingFields,
            "says in two ways which disk it is",
            "keep one of `serial`, `scsiUnit` and `device`",
        ),
    }
}
