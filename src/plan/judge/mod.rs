//! What stands in the way of a change, and what it costs.

mod admission;
mod disk_edits;
mod disk_moves;
mod disks;
mod downloads;
mod forbidden;
mod kubelets;
mod losses;
mod pool_edits;
pub(super) mod providers;
mod quorum;
mod safety;
mod shared_files;
mod state;
mod stored;
pub(super) mod versions;

use std::collections::HashSet;

pub(super) use self::losses::Losses;
pub(super) use self::shared_files::shared_files;
use super::decide::Moves;
use super::inventory::Inventory;
use super::notes::Notes;
use super::result::PlannedMachine;
use crate::diagnostic::Findings;
use crate::model::{Objects, Observed};

/// Gives every machine, with the fate of each of its disks.
pub(super) fn judge<'a>(
    inventory: &Inventory<'a>,
    moves: &Moves<'a>,
    losses: &mut Losses,
    notes: &mut Notes,
) -> Vec<PlannedMachine> {
    state::check(inventory, moves, notes);
    let release = inventory.management.release;
    inventory.new.into_iter().for_each(|new| admission::check_schemas(inventory.old, new, release, notes));
    if let Some((old, new)) = inventory.sides() {
        let is_reported = forbidden::check(old, new, notes);
        admission::check_update(old, new, inventory.management, is_reported, notes);
        let now = u64::try_from(inventory.wishes.now).unwrap_or_default();
        notes.extend(new.vault().ageing_authorities(now));
        downloads::check(old.cluster, new.cluster, notes);
        kubelets::check(old.cluster, new.cluster, notes);
        pool_edits::check(inventory, new, notes);
        providers::check(old, new, notes);
        let has_quorum = new.cluster.is_hosted() || quorum::check(inventory, moves, notes);
        safety::check(inventory, moves, has_quorum, notes);
        stored::check(inventory, moves, notes);
        versions::check(old, new, moves, release, notes);
        new.lifecycle().into_iter().for_each(|lifecycle| disk_moves::check(lifecycle, moves, notes));
        disk_edits::check(inventory, moves, notes);
    }
    let (machines, mut lost) = disks::list(inventory, moves, notes);
    if let Some(old) = inventory.old.filter(|_| inventory.new.is_none()) {
        lost.extend(losses.delete_cluster(old.cluster, notes));
    }
    losses.report(lost, notes);
    machines
}

/// A pool that no cluster refers to any more may still hold the disks of the machines that it had.
pub(super) fn unused_pools(old: &Objects, new: &Objects, state: Option<&Observed>, losses: &mut Losses) -> Findings {
    let (mut notes, in_use) = (Notes::default(), HashSet::new());
    let lost =
        old.unused_pools.iter().flat_map(|pool| losses::in_idle_slots(pool, new.slot_pool(pool), &in_use, state));
    losses.report(lost.collect(), &mut notes);
    notes.past
}
