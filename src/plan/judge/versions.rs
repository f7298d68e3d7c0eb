//! The steps that Kubernetes, etcd and CoreDNS may take, and the skew on the way.

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Finding, Span};
use crate::model::{Cluster, Pool, PoolRole, given};
use crate::plan::decide::{Decided, Moves};
use crate::plan::inventory::Side;
use crate::plan::notes::Notes;
use crate::plan::some_of;
use crate::release::{ClusterApi, EtcdStep, Minor, Version, coredns_migration_knows, flipped_gates};
use crate::yaml::{Spanned, Text};

pub(super) fn check(old: Side<'_>, new: Side<'_>, moves: &Moves<'_>, release: ClusterApi, notes: &mut Notes) {
    check_kubernetes(old, new, moves, release, notes);
    check_cni(notes, old, new);
}

fn check_kubernetes(old: Side<'_>, new: Side<'_>, moves: &Moves<'_>, release: ClusterApi, notes: &mut Notes) {
    let (control_plane, span) = (&new.cluster.pools[0], new.cluster.pools[0].version.span);
    let to = control_plane.version.minor();
    let running = || moves.machines.iter().filter(|one| one.machine.is_control_plane()).map(|one| one.minor());
    let previous = &old.cluster.pools[0].version;
    let hosted = (new.cluster.is_hosted() && previous.is_written()).then(|| (previous.minor(), previous.minor()));
    let known = running().min().zip(running().max()).or(hosted.filter(|_| control_plane.version.is_written()));
    let Some((from, newest)) = known else { return };
    let hop = |message: String, help: String| Finding::error(Code::VersionHop, span, message).help(help);
    let stops = control_plane.origin().map_or(&[][..], |origin| &origin.stops);
    if to < newest {
        let message = format!("the control plane cannot go back from {newest} to {to}: etcd holds what {newest} wrote");
        return notes.report(hop(message, format!("stay on {newest}, or restore a backup into a new cluster")));
    } else if to.since(from) > Minor::API_SERVER_LAG && stops.is_empty() {
        let message = format!("the control plane cannot skip from {from} to {to}");
        return notes
            .report(hop(message, format!("go to {} first; `capiler upgrade --to {to}` lists each hop", from.next())));
    }
    if to > from {
        let behind: Vec<_> = moves.machines.iter().filter(|one| one.minor().is_too_old_for(to)).collect();
        if let Some(first) = behind.first().filter(|_| stops.is_empty()) {
            let (names, lag) = (some_of(behind.iter().map(|one| one.name()), 3), first.minor().kubelet_lag());
            let message = format!("{names} would be more than {lag} minors behind the first API server at {to}");
            notes.report(hop(message, format!("bring those workers to {from} in a change of its own")));
        }
        notes
            .final_acts
            .push(format!("the control plane cannot return to {from} once the first {to} member has joined"));
        report_flips(notes, new.cluster, to, span);
    }
    if control_plane.origin().is_some() && to == from && *previous != control_plane.version {
        notes.final_acts.push(format!("Cluster API lets no topology return to {previous}"));
    }
    if stops.is_empty() {
        check_etcd(notes, old.cluster, new.cluster, span);
    } else {
        notes.unchecked(format!("the rollouts at {} on the way, which come before these steps", stops.join(" and ")));
    }
    check_coredns(notes, old, new);
    check_joins(notes, moves, to, release);
    check_images(notes, moves, new);
}

/// The gates whose default flips at `minor`, less those that the cluster sets.
pub(crate) fn flips(cluster: &Cluster, minor: Minor) -> Vec<(&'static str, bool)> {
    let written = cluster.configuration();
    let flags = [&written.api_server.extra_args, &written.controller_manager.extra_args, &written.scheduler.extra_args];
    let of_kubelets =
        cluster.pools.iter().map(|pool| &pool.bootstrap.kubeadm.join.node_registration.kubelet_extra_args);
    let lists = flags.into_iter().chain(of_kubelets).filter_map(|flags| flags.0.get("feature-gates"));
    let mut set: Vec<_> =
        lists.flat_map(|list| list.split(',')).filter_map(|gate| Some(gate.split_once('=')?.0.trim())).collect();
    let maps =
        [&cluster.kubelet, &cluster.kube_proxy].into_iter().filter_map(|fields| fields.get("featureGates")?.as_map());
    set.extend(maps.flat_map(|gates| &gates.0).map(|(name, _)| &**name));
    flipped_gates(minor).filter(|(name, _)| !set.contains(name)).collect()
}

fn report_flips(notes: &mut Notes, cluster: &Cluster, to: Minor, span: Span) {
    let flips = flips(cluster, to);
    if !flips.is_empty() {
        let message = format!(
            "{} feature gates that are not set change their default in {to}: {}",
            flips.len(),
            some_of(flips.iter().map(|(name, _)| name), 3)
        );
        let help = format!("`capiler upgrade --to {to}` on the previous manifests lists them all");
        notes.report(Finding::note(Code::ChangedDefaults, span, message).help(help));
    }
}

/// The etcd that a control plane runs at `minor`, and where it is written.
pub(crate) fn etcd(cluster: &Cluster, minor: Minor) -> Option<(Version, Option<Span>)> {
    let written = &cluster.configuration().etcd;
    match written.local.as_ref().and_then(|local| given(&local.image_tag)) {
        _ if written.external.is_some() || cluster.is_hosted() => None,
        Some(tag) => Some((Version::parse(tag)?, Some(tag.span))),
        None => Some((minor.default_etcd()?, None)),
    }
}

/// What is wrong with one step of etcd.
pub(crate) fn etcd_step(from: &Version, to: &Version, span: Span) -> Option<Finding> {
    let (step, [major, minor, _]) = (EtcdStep::between(from, to), from.numbers());
    if step == EtcdStep::Impossible {
        let finding = Finding::error(Code::VersionHop, span, format!("etcd cannot go from {from} to {to}"));
        return Some(finding.help(format!(
            "it moves up, one minor at a time: set `etcd.local.imageTag` to a {major}.{minor} or {major}.{} release",
            minor.saturating_add(1)
        )));
    }
    (step == EtcdStep::Premature).then(|| {
        let message = format!(
            "etcd goes to 3.6 from {from}, and before 3.5.26 that can bring back removed members or fail to start"
        );
        Finding::warning(Code::VersionHop, span, message)
            .help("first set `etcd.local.imageTag` to 3.5.26 or later, in a change of its own")
    })
}

fn check_etcd(notes: &mut Notes, old: &Cluster, new: &Cluster, version: Span) {
    let [before, after] = [old, new].map(|cluster| etcd(cluster, cluster.pools[0].version.minor()));
    if let Some(((from, _), (to, span))) = before.zip(after) {
        notes.extend(etcd_step(&from, &to, span.unwrap_or(version)));
        if matches!(EtcdStep::between(&from, &to), EtcdStep::NextMinor | EtcdStep::Premature) {
            notes.final_acts.push(format!("etcd cannot return to {from} once every member runs {to}"));
        }
    }
}

pub(crate) fn coredns_tag(cluster: &Cluster) -> Option<&Text> {
    given(&cluster.configuration().dns.image_tag)
}

/// The CNI's version before and after, if the provider installs it.
pub(crate) fn cni_move(old: Side<'_>, new: Side<'_>) -> Option<(Version, Spanned<Version>)> {
    let [before, after] = [old, new].map(|side| side.management?.cni.as_ref());
    Some((Version::parse(before?)?, after?.with(Version::parse(after?)?)))
}

fn check_cni(notes: &mut Notes, old: Side<'_>, new: Side<'_>) {
    let Some((from, to)) = cni_move(old, new) else { return };
    if to.value < from {
        let finding = Finding::error(Code::AddonMove, to.span, format!("Kube-OVN cannot go down from {from} to {to}"));
        notes.report(finding.help(format!("write {from} or later")));
    } else if to.value > from {
        notes.final_acts.push(format!("Kube-OVN cannot return to {from}"));
    }
}

fn check_coredns(notes: &mut Notes, old: Side<'_>, new: Side<'_>) {
    let Some((before, after)) = coredns_tag(old.cluster).zip(coredns_tag(new.cluster)) else { return };
    let Some((from, to)) = Version::parse(before).zip(Version::parse(after)) else { return };
    if from.numbers() == to.numbers() || !new.control_plane_updates("coredns") {
        return;
    }
    let problem = match [&from, &to].map(coredns_migration_knows) {
        _ if to < from => "it only moves CoreDNS up",
        [Some(false), _] | [_, Some(false)] => "its Corefile migration does not know both",
        [Some(true), Some(true)] => return,
        _ => return notes.unchecked(format!("whether Cluster API can migrate CoreDNS from {from} to {to}")),
    };
    let help = "choose another tag, or annotate the control plane with `controlplane.cluster.x-k8s.io/skip-coredns` \
        and update CoreDNS yourself";
    notes.report(
        Finding::error(Code::VersionHop, after.span, format!("Cluster API refuses CoreDNS {from} to {to}: {problem}"))
            .help(help),
    );
}

fn bootstrap_kind(pool: &Pool) -> &str {
    pool.managed().and_then(|owner| owner.templates.bootstrap.as_ref()).map_or("", |template| template.kind())
}

/// kubeadm joins only a cluster of its own minor, and Cluster API makes no worker that it could not join.
fn check_joins(notes: &mut Notes, moves: &Moves<'_>, control_plane: Minor, release: ClusterApi) {
    let workers = moves.added().map(|machine| machine.pool).filter(|pool| pool.role == PoolRole::Worker);
    let workers = workers.filter(|pool| !pool.is_foreign() || bootstrap_kind(pool).starts_with("KubeadmConfig"));
    let lagging: BTreeMap<_, _> =
        workers.filter(|pool| pool.version.minor() < control_plane).map(|pool| (pool.id, pool)).collect();
    for pool in lagging.into_values() {
        let (span, name, minor) = (pool.version.span, &pool.name, pool.version.minor());
        // Only a MachineSet checks, and only with this kind: `core/reconcilers/machineset/machineset_preflight.go`.
        let is_held_back = bootstrap_kind(pool) == "KubeadmConfigTemplate"
            && pool.managed().is_some_and(|owner| !owner.skips_skew_check(release));
        let is_lowered =
            |one: &Decided<'_>| one.successor.is_some_and(|own| own.pool.id == pool.id) && one.minor() > minor;
        let finding = if moves.machines.iter().any(is_lowered) {
            let message =
                format!("`{name}` would go back to {minor}, whose kubeadm does not join a {control_plane} cluster");
            Finding::error(Code::VersionHop, span, message).allowable()
        } else if is_held_back {
            let message = format!(
                "the rollout of `{name}` would wait for ever: Cluster API makes no worker at {minor} under a \
                 control plane at {control_plane}"
            );
            // A management cluster may have that check turned off.
            Finding::error(Code::RolloutStalls, span, message).allowable()
        } else {
            let message =
                format!("`{name}` joins a {control_plane} cluster with kubeadm {minor}, which is not supported");
            Finding::warning(Code::VersionHop, span, message)
        };
        let newest = ClusterApi::NEWEST;
        let hint = match pool.managed().filter(|owner| is_held_back && owner.skips_skew_check(newest)) {
            Some(_) => {
                format!("; only with `--cluster-api {newest}` does `skip-preflight-checks` count on its template")
            }
            None => String::new(),
        };
        notes.report(finding.help(format!("move `{name}` to {control_plane} too{hint}")));
    }
}

/// An image holds one kubeadm and one kubelet. Where a Catalog lists it, `check` knows which.
fn check_images(notes: &mut Notes, moves: &Moves<'_>, side: Side<'_>) {
    let pools = moves.machines.iter().filter_map(|one| Some((one.machine.pool, one.successor?.pool)));
    let pools: BTreeMap<_, _> =
        pools.filter(|(old, new)| old.version != new.version).map(|pair| (pair.1.id, pair)).collect();
    for (old, new) in pools.into_values() {
        let Some((before, image)) = old.platform.image.as_ref().zip(new.platform.image.as_ref()) else { continue };
        if before.name.value == image.name.value && side.cluster.catalog.image(&image.name).is_none() {
            let message = format!(
                "`{}` goes to {} on the image `{}` that it has at {}",
                new.name, new.version, image.name, old.version
            );
            let help = "name an image of the new version in the same edit, unless this one has been rebuilt";
            notes.report(Finding::warning(Code::ImageMismatch, image.name.span, message).help(help));
        }
    }
}
