//! What becomes of each machine, add-on and stored setting, and the order in which machines go and come.

pub(super) mod addons;
mod config_edits;
pub(super) mod config_maps;
mod hostnames;
mod managed;
pub(super) mod node;
mod standalone;
mod topology;
mod triggers;
pub(super) mod update;

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use self::addons::AddonMoves;
use self::hostnames::Migration;
use self::node::Nodes;
use self::update::Verdict;
use super::inventory::{Existing, Inventory};
use super::notes::Notes;
use super::result::Action;
use crate::model::{Machine, Stored};

#[derive(Default)]
pub(crate) struct Moves<'a> {
    /// In the order of the inventory.
    pub machines: Vec<Decided<'a>>,
    pub list: Vec<Move<'a>>,
    pub migration: Migration<'a>,
    pub addons: AddonMoves,
    /// The ConfigMaps that a step overwrites.
    pub config_maps: Vec<Stored>,
}

/// A machine that exists, and what becomes of it.
pub(crate) struct Decided<'a> {
    existing: &'a Existing<'a>,
    pub action: Action,
    pub reasons: Vec<String>,
    /// What it takes in place. It has no class unless that was asked.
    pub verdict: Arc<Verdict>,
    /// Whether it is replaced only because its pool is not updated in place.
    pub could_stay: bool,
    /// The edit that would end its drift.
    pub remedy: Option<String>,
    /// What the new manifests would boot in its place.
    pub counterpart: Option<Machine<'a>>,
    pub successor: Option<Machine<'a>>,
}

impl<'a> Decided<'a> {
    /// The machine as it is once it has taken what it takes in place.
    pub fn updated(&self) -> Machine<'a> {
        self.counterpart.unwrap_or(self.machine)
    }
}

impl<'a> Deref for Decided<'a> {
    type Target = Existing<'a>;

    fn deref(&self) -> &Existing<'a> {
        self.existing
    }
}

/// One machine going or coming. Moves of one wave happen at once.
#[derive(Clone, Copy)]
pub(crate) enum Move<'a> {
    /// An index into the machines.
    Remove {
        old: usize,
        wave: usize,
    },
    Add {
        new: Machine<'a>,
        replaces: Option<usize>,
        wave: usize,
    },
}

pub(super) fn decide<'a>(inventory: &'a Inventory<'a>, nodes: &mut Nodes<'a>, notes: &mut Notes) -> Moves<'a> {
    let kept = inventory.existing.iter().map(|existing| {
        let (reasons, verdict, could_stay, remedy, counterpart, successor) = Default::default();
        Decided { existing, action: Action::Keep, reasons, verdict, could_stay, remedy, counterpart, successor }
    });
    let mut moves = Moves { machines: kept.collect(), ..Moves::default() };
    match inventory.new {
        Some(new) if new.is_managed() => managed::decide(inventory, new, &mut moves, nodes, notes),
        Some(new) => standalone::decide(inventory, new, &mut moves, nodes, notes),
        None => moves.delete_all(),
    }
    moves.migration = hostnames::decide(inventory, &mut moves.machines, notes);
    moves.addons = addons::decide(inventory, notes);
    let is_read = moves.added().next().is_some() || moves.updated().next().is_some();
    moves.config_maps = config_maps::decide(inventory, is_read);
    moves
}

impl<'a> Moves<'a> {
    pub fn machine(&self, one: &Move<'a>) -> Machine<'a> {
        match *one {
            Move::Remove { old, .. } => self.machines[old].machine,
            Move::Add { new, .. } => new,
        }
    }

    pub fn added(&self) -> impl Iterator<Item = Machine<'a>> {
        self.list.iter().filter_map(|one| if let Move::Add { new, .. } = one { Some(*new) } else { None })
    }

    pub fn updated(&self) -> impl Iterator<Item = &Decided<'a>> + Clone {
        self.machines.iter().filter(|one| one.action == Action::Update)
    }

    /// Whether `kubeadm upgrade` runs on the control plane, and so moves its add-ons too.
    pub fn upgrades_in_place(&self) -> bool {
        self.updated().any(|one| one.machine.is_control_plane() && one.verdict.acts.contains(&update::Act::Upgrade))
    }

    /// Workers go first, while there is an API server to drain them with.
    fn delete_all(&mut self) {
        for (index, one) in self.machines.iter_mut().enumerate().rev() {
            (one.action, one.reasons) = (Action::Delete, vec!["the cluster is gone from the manifests".to_owned()]);
            self.list.push(Move::Remove { old: index, wave: usize::from(one.machine.is_control_plane()) });
        }
    }
}

/// What two running machines cannot share.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Address(IpAddr),
    NodeName(String),
}

pub(crate) fn identities(machine: Machine<'_>) -> impl Iterator<Item = Identity> {
    let name = machine.slot().and(machine.node_name()).filter(|name| !name.contains("{{"));
    machine.addresses().map(Identity::Address).chain(name.map(|name| Identity::NodeName(name.into_owned())))
}
