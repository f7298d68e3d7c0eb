//! Rules that take more than one value to decide. Reads a [`Cluster`] and its hosts, and only reports.

mod accepts;
mod cluster;
mod contents;
mod effective;
mod files;
mod kubeadm;
mod node;
mod version;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use rayon::prelude::*;

use self::cluster::{catalog, endpoint, identity, keepalived, ranges, rollout, skew, stored};
use self::files::{commands, keys, wiring};
use self::kubeadm::{kubelet, node_sections, patches, placeholders};
use self::node::{coreos, disks, format, links, nics, software, storage, users};
use crate::diagnostic::{Code, Findings, Span};
use crate::host::{self, Inputs, Likeness, Purpose};
use crate::model::{Cluster, Machine, Role};
use crate::release::KubernetesVersion;
use crate::secrets::{Disclosure, Material, StandIn, Vault};

/// Each cluster comes with its stand-ins.
pub(crate) fn check(clusters: &[(&Cluster, &Material)], findings: &mut Findings) {
    // Some at a time, since each may have any number of findings.
    for batch in clusters.chunks(64) {
        let judge = |&(cluster, stand_ins): &(&Cluster, &Material)| {
            let mut faults = findings.branch();
            check_soundness(cluster, stand_ins, &mut faults);
            (faults, verdicts(cluster, stand_ins))
        };
        for (faults, mut verdicts) in batch.par_iter().map(judge).collect::<Vec<_>>() {
            findings.append(faults);
            if findings.has_gaps() {
                // These count machines or disks, or need the endpoint, and would only echo an error.
                let echoes = [Code::EvenControlPlanes, Code::UnreachableVip, Code::MissingDisk];
                verdicts.retain(|code, _| !echoes.contains(&code));
            }
            findings.append_verdicts(verdicts);
        }
    }
}

/// What would leave no correct userdata.
fn check_soundness(cluster: &Cluster, stand_ins: &Material, findings: &mut Findings) {
    identity::check(cluster, findings);
    for pool in &cluster.pools {
        format::check(cluster, pool, findings);
        disks::check(pool, findings);
    }
    check_hosts(cluster, stand_ins, findings);
}

/// The rules that hold a cluster against the key material that it is to boot with.
pub(crate) fn check_stored(cluster: &Cluster, vault: Vault<'_>, findings: &mut Findings) {
    let mut verdicts = Findings::default();
    stored::check(cluster, vault, &mut verdicts);
    findings.append_verdicts(verdicts);
}

/// The rules that take more than one cluster.
pub(crate) fn check_across<'c>(clusters: impl Iterator<Item = &'c Cluster>, findings: &mut Findings) {
    let mut verdicts = Findings::default();
    endpoint::check_across(clusters, &mut verdicts);
    findings.append_verdicts(verdicts);
}

/// The rules that depend on the version of Kubernetes, as if every machine ran `version`.
pub(crate) fn at_version(cluster: &Cluster, version: &KubernetesVersion, findings: &mut Findings) {
    let mut verdicts = Findings::default();
    version::check(cluster, Some(version), &mut verdicts);
    contents::check(cluster, Some(version), &mut verdicts);
    findings.append_verdicts(verdicts);
}

/// What would go wrong with userdata that is just as the manifests ask.
fn verdicts(cluster: &Cluster, stand_ins: &Material) -> Findings {
    let mut verdicts = Findings::default();
    let findings = &mut verdicts;
    version::check(cluster, None, findings);
    contents::check(cluster, None, findings);
    kubeadm::check_cluster(cluster, findings);
    software::check(cluster, findings);
    for pool in &cluster.pools {
        node_sections::check(cluster, pool, findings);
        kubelet::check(pool, findings);
        wiring::check(cluster, pool, findings);
        placeholders::check(cluster, pool, stand_ins, findings);
        patches::check(cluster, pool, findings);
        commands::check(cluster, pool, findings);
        keys::check(pool, findings);
        users::check(pool, findings);
        links::check(pool, findings);
        coreos::check(cluster, pool, findings);
        nics::check_pool(cluster, pool, findings);
        storage::check_pool(pool, findings);
    }
    for place in cluster.places() {
        nics::check_machine(place, findings);
        storage::check_machine(place, findings);
    }
    // A controller is shown one machine of a cluster that runs.
    if !cluster.is_bound() {
        for rules in [ranges::check, endpoint::check, keepalived::check, rollout::check, skew::check, catalog::check] {
            rules(cluster, findings);
        }
    }
    verdicts
}

/// Building a host reports the files that collide on it and the settings that its kubeadm cannot take.
fn check_hosts(cluster: &Cluster, material: &Material, findings: &mut Findings) {
    let serving = StandIn::Label.pair(cluster.kubelet_key, 0);
    // The first machine's successor will join, even where no other control plane does today.
    let init = cluster.machines().next().filter(|machine| machine.role == Role::Init);
    let machines: Vec<_> = init.into_iter().chain(cluster.places()).collect();
    let (mut shapes, shape) = (HashSet::new(), |one: &Machine<'_>| (one.pool.id, one.role, Likeness::of(*one).shape));
    for batch in machines.chunks(1024) {
        let own: Vec<_> = batch.par_iter().with_min_len(64).map(shape).collect();
        for machine in batch.iter().zip(own).filter_map(|(&machine, own)| shapes.insert(own).then_some(machine)) {
            let serving = machine.needs_serving_certificate().then_some(&serving);
            let inputs = Inputs { material, serving, disclosure: Disclosure::All, purpose: Purpose::Boot };
            let host = host::build(machine, inputs, findings);
            format::check_links(machine.pool, &host, findings);
        }
    }
}

/// Remembers where each value was first seen.
struct FirstSeen<T>(HashMap<T, Span>);

impl<T: Hash + Eq> FirstSeen<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    /// Where `value` was seen before, if it was.
    fn repeat(&mut self, value: T, span: Span) -> Option<Span> {
        let known = self.0.len();
        let first = *self.0.entry(value).or_insert(span);
        (self.0.len() == known).then_some(first)
    }
}
