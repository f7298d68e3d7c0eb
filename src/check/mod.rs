//! Rules that take more than one value to decide. Reads a [`Cluster`] and its hosts, and only reports.

mod disks;
mod format;
mod identity;
mod kubelet;

use std::collections::HashMap;
use std::hash::Hash;

use crate::diagnostic::{Findings, Span};
use crate::host::{self, Inputs, Purpose};
use crate::model::{Cluster, Machine, Role};
use crate::secrets::{Disclosure, Material, StandIn};

pub(crate) fn check(cluster: &Cluster, stand_ins: &Material, findings: &mut Findings) {
    identity::check(cluster, findings);
    for pool in &cluster.pools {
        format::check(cluster, pool, findings);
        kubelet::check(pool, findings);
    }
    for place in cluster.places() {
        disks::check(place, findings);
        kubelet::check_resolver(place, findings);
    }
    check_hosts(cluster, stand_ins, findings);
}

/// Building a host reports the files that collide on it and the settings that its kubeadm cannot take.
fn check_hosts(cluster: &Cluster, material: &Material, findings: &mut Findings) {
    let serving = StandIn::Label.pair(cluster.kubelet_key, 0);
    // The first machine's successor will join, even where no other control plane does today.
    let init = cluster.machines().next().filter(|machine| machine.role == Role::Init);
    let mut last_shape = None;
    for machine in init.into_iter().chain(cluster.places()) {
        if last_shape.replace(shape(machine)) != Some(shape(machine)) {
            let serving = machine.needs_serving_certificate().then_some(&serving);
            host::build(
                machine,
                Inputs { material, serving, disclosure: Disclosure::All, purpose: Purpose::Boot },
                findings,
            );
        }
    }
}

/// All that decides which paths and placeholders a host has. Most machines share it with the one before.
fn shape(machine: Machine<'_>) -> impl PartialEq {
    let nics: Vec<_> = machine.nics().iter().map(|nic| (&nic.name, nic.mac.is_some())).collect();
    let switches = [
        machine.member.name.fqdn().is_some(),
        machine.resolver().is_some(),
        machine.node_ip().is_some(),
        machine.provider_id().is_some(),
        machine.slot().is_some_and(|slot| slot.disks.is_empty()),
    ];
    (machine.pool.span, machine.role, nics, switches)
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
