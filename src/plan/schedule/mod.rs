//! The steps of a change, in order.

mod commands;
mod components;
mod machines;
mod manifests;
mod updates;
mod way_back;

use std::sync::Arc;

pub(super) use self::commands::node_name;
use self::machines::MachineSteps;
use super::decide::Moves;
use super::inventory::Inventory;
use super::notes::Notes;
use super::result::{Deed, Operation, Step, StepKind, WayBack};
use crate::model::Machine;

pub(super) fn schedule<'a>(
    inventory: &Inventory<'a>,
    moves: &Moves<'a>,
    notes: &mut Notes,
) -> (Vec<Step>, Option<WayBack>) {
    let steps = &mut Steps { cluster: inventory.name.into(), list: Vec::with_capacity(moves.list.len() + 16) };
    updates::back_up(moves, steps);
    components::prepare(inventory, moves, steps);
    steps.add_addons(&moves.addons.early);
    components::before_control_plane(inventory, moves, steps);
    let last = moves.list.iter().rposition(|one| moves.machine(one).is_control_plane());
    let (control_plane, workers) = moves.list.split_at(last.map_or(0, |last| last + 1));
    let mut machines = MachineSteps::new(inventory, moves);
    machines.add(control_plane, steps);
    updates::add(moves.updated().filter(|one| one.machine.is_control_plane()), steps);
    components::after_control_plane(inventory, moves, steps);
    inventory.sides().into_iter().for_each(|(old, new)| manifests::apply_edits(old.cluster, new.cluster, steps));
    machines.add(workers, steps);
    updates::add(moves.updated().filter(|one| !one.machine.is_control_plane()), steps);
    steps.add_addons(&moves.addons.late);
    machines.patch_nodes(steps);
    verify_names(&moves.migration.successors, steps);
    let way_back = way_back::write(inventory, moves, notes);
    let way_back = (!steps.list.is_empty()).then_some(way_back);
    (std::mem::take(&mut steps.list), way_back)
}

struct Steps {
    cluster: Arc<str>,
    list: Vec<Step>,
}

impl Steps {
    /// Adds a step in a batch of its own.
    fn add(&mut self, kind: StepKind, summary: impl Into<String>, operations: Vec<Operation>) -> &mut Step {
        let (cluster, summary) = (self.cluster.clone(), summary.into());
        let batch = self.list.last().map_or(1, |last| last.batch + 1);
        let index = self.list.len();
        self.list.push(Step {
            cluster,
            kind,
            batch,
            pool: None,
            machine: None,
            summary,
            operations,
            deed: Deed::ByHand,
        });
        &mut self.list[index]
    }

    fn add_for(
        &mut self,
        machine: Machine<'_>,
        kind: StepKind,
        summary: String,
        operations: Vec<Operation>,
    ) -> &mut Step {
        let step = self.add(kind, summary, operations);
        (step.pool, step.machine) =
            (Some(machine.pool.name.as_str().into()), Some(machine.member.name.as_str().into()));
        step
    }

    fn add_addons(&mut self, summaries: &[String]) {
        summaries.iter().for_each(|summary| _ = self.add(StepKind::AddOn, summary, Vec::new()));
    }
}

fn verify_names(successors: &[Machine<'_>], steps: &mut Steps) {
    let Some(name) = successors.iter().map(|new| &new.member.name).find(|name| name.fqdn().is_some()) else { return };
    let summary = format!(
        "on each new node, check the names: on {name}, `hostname` prints {} and `hostname -f` the whole name",
        name.short()
    );
    steps.add(
        StepKind::Verify,
        summary,
        vec![Operation::run("hostname; hostname -f; grep -F \"$(hostname -f) $(hostname)\" /etc/hosts")],
    );
}
