//! The steps that update machines in place: control planes singly, and then workers in batches.

use super::Steps;
use crate::plan::decide::update::Act;
use crate::plan::decide::{Decided, Moves};
use crate::plan::result::{Class, Deed, Operation, OperationKind, StepKind};

pub(super) fn back_up(moves: &Moves<'_>, steps: &mut Steps) {
    if moves.updated().any(|one| one.machine.has_etcd() && one.verdict.class >= Some(Class::Pods)) {
        steps.add(StepKind::Prepare, "take a snapshot of etcd", Vec::new()).deed = Deed::Snapshot;
    }
}

pub(super) fn add<'m>(machines: impl Iterator<Item = &'m Decided<'m>>, steps: &mut Steps) {
    let machines: Vec<_> = machines.filter(|one| one.verdict.has_script).collect();
    for pool in machines.chunk_by(|a, b| a.counterpart.map(|own| own.pool.id) == b.counterpart.map(|own| own.pool.id)) {
        let machine = pool[0].updated();
        // What disturbs no pod needs one canary, and no more care.
        let is_harmless =
            |one: &&Decided<'_>| !one.verdict.acts.iter().any(|act| matches!(act, Act::Health | Act::Hook(_)));
        let batches: Vec<_> = match machine.is_control_plane() {
            true => pool.chunks(1).collect(),
            false if pool.iter().all(is_harmless) => vec![&pool[..1], &pool[1..]],
            false => pool.chunks(machine.pool.update.others_at_once + 1).collect(),
        };
        for (position, one) in batches.into_iter().flat_map(|batch| batch.iter().enumerate()) {
            let (acts, class) = (&one.verdict.acts, one.verdict.class.unwrap_or(Class::Files));
            let operations = [
                acts.contains(&Act::Drain).then(|| Operation::new(OperationKind::Drain)),
                Some(Operation::on(OperationKind::Update, format!("{}/{}", machine.cluster.title, one.name()))),
                (acts.contains(&Act::Health) || machine.is_control_plane())
                    .then(|| Operation::new(OperationKind::Wait)),
            ];
            let summary = format!("update {} in place ({})", one.name(), class.name());
            let step =
                steps.add_for(one.machine, StepKind::Update, summary, operations.into_iter().flatten().collect());
            (step.deed, step.batch) = (Deed::Update, step.batch - usize::from(position > 0));
        }
    }
}
