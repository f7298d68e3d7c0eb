//! What a person reads of one cluster's plan. Machines that fare alike are named together.

use std::collections::HashMap;
use std::hash::Hash;

use super::page::{Block, Item};
use crate::plan::result::{
    Action, ClusterPlan, Fate, Operation, OperationKind, PlannedDisk, PlannedMachine, Step, StepKind,
};
use crate::plan::some_of;

const MAX_NAMES: usize = 5;
const MAX_REASONS: usize = 12;

pub(super) fn cluster(plan: &ClusterPlan, is_blocked: bool) -> Vec<Block<'_>> {
    let mut blocks = vec![Block::Title(format!("Cluster {}", plan.name))];
    plan.machines.chunk_by(|a, b| a.pool == b.pool).for_each(|machines| pool(machines, &mut blocks));
    for diff in &plan.diffs {
        blocks
            .extend([Block::Line(format!("{} on {}", diff.part, some_of(&diff.machines, 3))), Block::Diff(&diff.diff)]);
    }
    if !plan.migration.is_empty() {
        let stages = plan.migration.iter().map(|stage| Item { text: stage.clone(), details: Vec::new() });
        blocks.extend([Block::Line("FQDN migration".to_owned()), Block::Numbered(stages.collect())]);
    }
    if !plan.steps.is_empty() {
        let earlier = [None].into_iter().chain(plan.steps.iter().map(Some));
        let steps = plan.steps.iter().zip(earlier).map(|(own, earlier)| step(own, earlier));
        let title = if is_blocked { "Steps that are blocked" } else { "Steps" };
        blocks.extend([Block::Line(title.to_owned()), Block::Numbered(steps.collect())]);
    }
    if !is_blocked && plan.scripts.is_empty() && plan.steps.iter().any(|own| own.kind == StepKind::Update) {
        let how = "plan again with `--secrets FILE --output-dir DIR`, which writes run.sh and each update.sh";
        blocks.extend([Block::Line("To take these steps".to_owned()), Block::Bullets(vec![how.to_owned()])]);
    }
    if let Some(way_back) = &plan.way_back {
        let title = if way_back.exists { "The way back" } else { "There is no way back" };
        blocks.extend([Block::Line(title.to_owned()), Block::Bullets(way_back.remarks.clone())]);
    }
    if !plan.unchecked.is_empty() {
        blocks.extend([Block::Line("Not checked".to_owned()), Block::Bullets(plan.unchecked.clone())]);
    }
    blocks
}

/// In the order in which each key first comes.
fn group<'m, K: Hash + Eq>(
    machines: impl IntoIterator<Item = &'m PlannedMachine>,
    key: impl Fn(&'m PlannedMachine) -> K,
) -> Vec<Vec<&'m PlannedMachine>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for machine in machines {
        let position = *positions.entry(key(machine)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(machine);
    }
    groups
}

fn pool<'p>(machines: &'p [PlannedMachine], blocks: &mut Vec<Block<'p>>) {
    let by_action = group(machines, |machine| machine.action);
    let counts: Vec<_> = by_action.iter().map(|alike| format!("{} {}", alike[0].action.name(), alike.len())).collect();
    blocks.push(Block::Line(format!("{}: {}", quoted(&machines[0].pool), counts.join(", "))));
    let changing = || machines.iter().filter(|machine| machine.action != Action::Keep);
    for alike in group(changing(), |machine| (machine.action, machine.class, machine.could_stay, &machine.reasons)) {
        let first = alike[0];
        let names = alike.iter().map(|machine| match &machine.successor {
            Some(successor) => format!("{} (by {successor})", machine.name),
            None => machine.name.clone(),
        });
        let class =
            first.class.filter(|_| first.action == Action::Update).map(|class| format!(" in place ({})", class.name()));
        let mut lines =
            vec![format!("{} {}{}", first.action.name(), some_of(names, MAX_NAMES), class.unwrap_or_default())];
        lines.extend(first.reasons.iter().take(MAX_REASONS).map(|reason| format!("because {reason}")));
        lines.extend(
            (first.reasons.len() > MAX_REASONS)
                .then(|| format!("and for {} more reasons", first.reasons.len() - MAX_REASONS)),
        );
        lines.extend(first.remedy.iter().map(|remedy| format!("to roll it, {remedy}")));
        lines.extend(first.could_stay.then(|| "to update it instead, set `update.strategy` to `in-place`".to_owned()));
        blocks.push(Block::Bullets(lines));
    }
    let mut rows = vec![["machine", "path", "disk", "fate"].map(str::to_owned).to_vec()];
    for alike in
        group(changing().filter(|machine| !matches!(machine.action, Action::Drift | Action::Update)), |machine| {
            &machine.disks
        })
    {
        let more = if alike.len() > 1 { format!(" (+{} alike)", alike.len() - 1) } else { String::new() };
        rows.extend(alike[0].disks.iter().map(|disk| disk_row(format!("{}{more}", alike[0].name), disk)));
    }
    blocks.extend((rows.len() > 1).then_some(Block::Table(rows)));
}

/// A name that starts a line could pass for a sentence of ours, or for another name.
fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|character| character.is_ascii_alphanumeric() || "._-".contains(character));
    if is_plain { name.to_owned() } else { format!("{name:?}") }
}

fn disk_row(machine: String, disk: &PlannedDisk) -> Vec<String> {
    let size = disk.size.map(|size| format!("{size}G ")).unwrap_or_default();
    let fate = if disk.fate == Fate::Destroyed { "DESTROYED" } else { disk.fate.name() };
    let outcome = if disk.detail.is_empty() { fate.to_owned() } else { format!("{fate}, {}", disk.detail) };
    vec![machine, disk.path.clone(), size + if disk.is_persistent { "persistent" } else { "ephemeral" }, outcome]
}

fn step<'p>(step: &'p Step, earlier: Option<&Step>) -> Item<'p> {
    let together = if earlier.is_some_and(|earlier| earlier.batch == step.batch) { "at the same time, " } else { "" };
    let runs = step.operations.chunk_by(|a, b| a.command.is_none() && b.command.is_none());
    let details = runs.map(|run| (run.iter().map(describe).collect::<Vec<_>>().join(", "), run[0].command.as_deref()));
    Item { text: format!("{together}{}", step.summary), details: details.collect() }
}

/// As plain lines.
pub(crate) fn describe_step(own: &Step) -> String {
    let Item { text, details } = step(own, None);
    let lines =
        details.iter().flat_map(|(words, command)| [words.as_str(), command.unwrap_or_default()]).flat_map(str::lines);
    lines.fold(text, |text, line| format!("{text}\n{line}"))
}

fn describe(operation: &Operation) -> String {
    let (verb, before_target) = match operation.kind {
        OperationKind::Drain => ("drain", ""),
        OperationKind::Stop => ("stop the VM", ""),
        OperationKind::RemoveEtcdMember => ("remove its etcd member", ""),
        OperationKind::Detach => ("detach", " "),
        OperationKind::Delete => ("delete the VM", ""),
        OperationKind::Retain => ("retain the VM and its slot", ""),
        OperationKind::DeleteNode => ("delete its Node", ""),
        OperationKind::Release => ("release", " "),
        OperationKind::Claim => ("claim", " "),
        OperationKind::Attach => ("attach", " "),
        OperationKind::Boot => ("boot", " from $OUT/"),
        OperationKind::Wait => ("wait until ready", ""),
        OperationKind::Eject => ("eject the CD-ROM", ""),
        OperationKind::AntiAffinity => ("update anti-affinity", ""),
        OperationKind::Run => ("", ""),
        OperationKind::Update => return "run its update.sh".to_owned(),
    };
    operation.target.as_ref().map_or_else(|| verb.to_owned(), |target| [verb, before_target, target].concat())
}
