//! Our own kinds have no controller: a node that differs is updated in place, or replaced, one machine at a time.

use std::collections::HashMap;
use std::sync::Arc;

use super::node::Nodes;
use super::update::Verdict;
use super::{Decided, Move, Moves, identities};
use crate::diagnostic::{Code, Finding};
use crate::kubeadm::NodeEdit;
use crate::model::{Machine, Role};
use crate::plan::inventory::{Inventory, Side, Wishes};
use crate::plan::notes::Notes;
use crate::plan::result::{Action, Class};
use crate::plan::some_of;

/// One machine to create, replace or delete.
#[derive(Clone, Copy)]
struct Task<'a> {
    old: Option<usize>,
    new: Option<Machine<'a>>,
}

pub(super) fn decide<'a>(
    inventory: &Inventory<'a>,
    new: Side<'a>,
    moves: &mut Moves<'a>,
    nodes: &mut Nodes<'a>,
    notes: &mut Notes,
) {
    let mut tasks: Vec<_> = pair(moves, new).into_iter().map(|new| Task { old: None, new: Some(new) }).collect();
    if let Some(first) = tasks.first_mut().and_then(|task| task.new.as_mut()).filter(|_| inventory.old.is_none()) {
        first.role = Role::Init;
    }
    for index in 0..moves.machines.len() {
        let one = &mut moves.machines[index];
        (one.action, one.reasons) = match one.counterpart {
            None => (Action::Delete, vec![format!("it is gone from `machines` of `{}`", one.machine.pool.name)]),
            Some(new) => fate(one, new, &inventory.wishes, nodes),
        };
        if matches!(one.action, Action::Keep | Action::Update) {
            continue;
        }
        one.successor = one.counterpart;
        tasks.push(Task { old: Some(index), new: one.counterpart });
        if let Some(new) = one.counterpart.filter(|new| new.role != one.machine.role) {
            let message = format!("`{}` cannot change between worker and control plane in one step", one.name());
            let help = "remove it in one change, and add it in the next";
            notes.report(Finding::error(Code::ForbiddenChange, new.member.name.span, message).help(help));
        }
    }
    // The sick go first, since etcd takes no new member while one is down. After that, capacity comes before loss.
    tasks.sort_by_key(|task| {
        let old = task.old.map(|index| &moves.machines[index]);
        let is_worker = old.map(|old| old.machine).or(task.new).is_some_and(|machine| !machine.is_control_plane());
        (is_worker, old.is_none_or(|old| old.trouble.is_none()), task.old.is_some(), task.new.is_none())
    });
    order(moves, &tasks);
}

/// A Node's version tells of an upgrade that is under way, or that was never carried out. An image's kubelet may be
/// of another patch release than the manifests', so only the minor counts against a machine.
fn fate<'a>(one: &mut Decided<'a>, new: Machine<'a>, wishes: &Wishes, nodes: &mut Nodes<'a>) -> (Action, Vec<String>) {
    let (kubelet, is_in_place) = (one.node.and_then(|node| node.kubelet.as_ref()), new.pool.update.is_in_place);
    let runs = |machine: Machine<'_>| kubelet.is_some_and(|kubelet| machine.pool.version.is_release(kubelet));
    let difference = nodes.compare(one.machine, new);
    let (mut reasons, verdict) = (difference.reasons.clone(), &difference.verdict);
    let is_stray = one.minor() != one.machine.pool.version.minor() && one.minor() != new.pool.version.minor();
    let is_forced = wishes.replaced.iter().any(|name| Wishes::names(name, one.name()));
    let is_updatable = is_in_place && verdict.obstacles.is_empty() && new.role == one.machine.role;
    // In place, the script asks the machine itself how far it has come.
    if runs(new) && !runs(one.machine) && !is_updatable {
        reasons.clear();
    } else if !is_stray && !is_forced && (is_updatable || reasons.is_empty()) {
        return update(one, new, reasons, verdict, wishes);
    } else if !verdict.obstacles.is_empty() {
        let fields = verdict.obstacles.iter().map(|field| format!("`{field}`"));
        reasons.insert(0, format!("{} cannot change in place", some_of(fields, 4)));
    }
    if is_stray {
        reasons.insert(0, format!("its Node runs {}, and `version` is {}", one.minor(), new.pool.version));
    }
    reasons.extend(is_forced.then(|| Wishes::FORCED.to_owned()));
    one.could_stay = difference.lacks_only_strategy && !is_stray && !is_forced && new.role == one.machine.role;
    if is_in_place && !reasons.is_empty() {
        one.verdict = Arc::new(Verdict { class: Some(Class::Replace), ..Verdict::default() });
    }
    (if reasons.is_empty() { Action::Keep } else { Action::Replace }, reasons)
}

fn update(
    one: &mut Decided<'_>,
    new: Machine<'_>,
    mut reasons: Vec<String>,
    verdict: &Arc<Verdict>,
    wishes: &Wishes,
) -> (Action, Vec<String>) {
    let edits_node = || new.pool.update.is_in_place && !NodeEdit::between(one.machine, new).is_empty();
    one.verdict = match verdict.class {
        Some(class) if class < Class::Replace => Arc::clone(verdict),
        _ if edits_node() => Arc::new(Verdict { class: Some(Class::Api), ..Verdict::default() }),
        _ => return (Action::Keep, Vec::new()),
    };
    let is_rekeyed = one.machine.cluster.kubelet_key != new.cluster.kubelet_key;
    let others = [
        (is_rekeyed, "`kubeletKeyAlgorithm` changed"),
        (wishes.renews && new.is_control_plane(), "`--renew-certificates` asks for it"),
        (wishes.repairs, "`--repair` overwrites any drift"),
    ];
    reasons.extend(others.into_iter().filter(|&(applies, _)| applies).map(|(_, reason)| reason.to_owned()));
    reasons.extend(reasons.is_empty().then(|| "its Node's `labels` or `annotations` changed".to_owned()));
    (Action::Update, reasons)
}

/// Gives each existing machine its counterpart: by host name, or else by address or Node name, for one
/// that is renamed. Gives the machines that are left.
fn pair<'a>(moves: &mut Moves<'a>, new: Side<'a>) -> Vec<Machine<'a>> {
    let by_name: HashMap<_, _> = moves.machines.iter().enumerate().map(|(index, one)| (one.name(), index)).collect();
    let mut left = Vec::new();
    for place in new.cluster.places() {
        match by_name.get(place.member.name.as_str()) {
            Some(&index) => moves.machines[index].counterpart = Some(place),
            None => left.push(place),
        }
    }
    let unpaired = moves.machines.iter().enumerate().filter(|(_, one)| one.counterpart.is_none());
    let by_identity: HashMap<_, _> =
        unpaired.flat_map(|(index, one)| identities(one.machine).map(move |identity| (identity, index))).collect();
    left.retain(|&place| {
        let is_open = |&&index: &&usize| {
            moves.machines[index].counterpart.is_none() && moves.machines[index].machine.role == place.role
        };
        let found = identities(place).find_map(|identity| by_identity.get(&identity).filter(is_open));
        found.map(|&index| moves.machines[index].counterpart = Some(place)).is_none()
    });
    left
}

/// A machine that holds a name or an address which another needs is dealt with first. Where two need
/// each other's, no order will do, and the replay of the moves says so.
fn order<'a>(moves: &mut Moves<'a>, tasks: &[Task<'a>]) {
    let mut held_by = HashMap::new();
    for (position, old) in tasks.iter().enumerate().filter_map(|(position, task)| Some((position, task.old?))) {
        held_by.extend(identities(moves.machines[old].machine).map(|identity| (identity, position)));
    }
    let mut is_started = vec![false; tasks.len()];
    for first in 0..tasks.len() {
        let mut waiting = Vec::from_iter((!std::mem::replace(&mut is_started[first], true)).then_some(first));
        while let Some(&position) = waiting.last() {
            let Task { old, new } = tasks[position];
            // A worker must not run a new version before the control plane does.
            let may_go_first = |&holder: &usize| {
                !is_started[holder] && tasks[holder].new.zip(new).is_none_or(|(theirs, own)| theirs.role == own.role)
            };
            let mut holders =
                new.into_iter().flat_map(identities).filter_map(|identity| held_by.get(&identity).copied());
            if let Some(holder) = holders.find(may_go_first) {
                is_started[holder] = true;
                waiting.push(holder);
                continue;
            }
            waiting.pop();
            let wave = moves.list.len();
            moves.list.extend(old.map(|old| Move::Remove { old, wave }));
            let wave = moves.list.len();
            moves.list.extend(new.map(|new| Move::Add { new, replaces: old, wave }));
        }
    }
    // In a new cluster, or a larger one, workers can all boot at once.
    let mut shared = None;
    for one in &mut moves.list {
        match one {
            Move::Add { new, replaces: None, wave } if !new.is_control_plane() => *wave = *shared.get_or_insert(*wave),
            _ => shared = None,
        }
    }
}
