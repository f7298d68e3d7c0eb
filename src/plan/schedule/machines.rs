//! Spells each move out as the operations that it takes.

use super::Steps;
use super::commands::{self, node_name};
use crate::kubeadm::{self, NodeEdit};
use crate::model::{Lifecycle, Machine, Role, shell_word};
use crate::plan::count;
use crate::plan::decide::{Decided, Move, Moves};
use crate::plan::inventory::Inventory;
use crate::plan::result::{Action, Deed, Operation, OperationKind as Kind, StepKind};
use crate::secrets::Disclosure;
use crate::yaml::Map;

pub(super) struct MachineSteps<'a, 'm> {
    moves: &'m Moves<'a>,
    /// Whether the steps need commands, since no controller takes them.
    is_manual: bool,
    is_running: bool,
    is_deleted: bool,
    lifecycle: Option<&'static Lifecycle>,
    spreads: bool,
    /// The control planes that are running.
    members: Vec<Machine<'a>>,
    /// Those that have no Node. Deleting it leaves the etcd member, which counts against the quorum and lets none join.
    leftovers: Vec<Machine<'a>>,
}

impl<'a, 'm> MachineSteps<'a, 'm> {
    pub fn new(inventory: &Inventory<'a>, moves: &'m Moves<'a>) -> Self {
        let management = inventory.new.or(inventory.old).and_then(|side| side.management);
        let absent = inventory.absent.iter().map(|&(old, _)| old);
        Self {
            moves,
            is_manual: management.is_none(),
            is_running: inventory.old.is_some(),
            is_deleted: inventory.new.is_none(),
            lifecycle: management.and_then(|own| own.lifecycle),
            spreads: management.is_some_and(|own| own.spreads_control_planes),
            members: inventory.existing.iter().map(|one| one.machine).filter(Machine::is_control_plane).collect(),
            leftovers: absent.filter(|old| old.has_etcd() && inventory.new.is_some()).collect(),
        }
    }

    pub fn add(&mut self, moves: &[Move<'a>], steps: &mut Steps) {
        let (mut last_wave, decided, peer) = (None, &self.moves.machines, self.peer());
        let mut first = Vec::new();
        for (old, peer) in self.leftovers.drain(..).filter_map(|old| Some((old, peer?))) {
            let leave = Operation::new(Kind::RemoveEtcdMember).by(Some(commands::remove_member(&node_name(old), peer)));
            if moves.is_empty() {
                steps.add_for(old, StepKind::Remove, format!("take {} out of etcd", old.member.name), vec![leave]);
            } else {
                first.push(leave);
            }
        }
        for one in moves {
            let (kind, wave, (summary, operations)) = match *one {
                Move::Remove { old, wave } => (StepKind::Remove, wave, self.removal(&decided[old])),
                Move::Add { new, replaces, wave } => {
                    (StepKind::Add, wave, self.addition(new, replaces.map(|old| &decided[old])))
                }
            };
            let step =
                steps.add_for(self.moves.machine(one), kind, summary, first.drain(..).chain(operations).collect());
            if self.is_manual {
                let node = node_name(self.moves.machine(one));
                step.deed = if kind == StepKind::Add { Deed::Add(node) } else { Deed::Remove(node) };
            }
            step.batch -= usize::from(last_wave.replace(wave) == Some(wave));
        }
    }

    /// A control plane on which `etcdctl` can run.
    fn peer(&self) -> Option<Machine<'a>> {
        let healthy = self.moves.machines.iter().filter(|one| one.trouble.is_none());
        healthy.map(|one| one.machine).rfind(Machine::is_control_plane)
    }

    fn command(&self, make: impl FnOnce() -> String) -> Option<String> {
        self.is_manual.then(make)
    }

    fn etcd_remark(&self, machine: Machine<'_>) -> String {
        if machine.has_etcd() {
            format!("; etcd then has {}", count(self.members.len(), "member"))
        } else {
            String::new()
        }
    }

    fn removal(&mut self, one: &Decided<'a>) -> (String, Vec<Operation>) {
        let (machine, is_last_act) = (one.machine, self.is_deleted);
        let node = if self.is_manual { node_name(machine) } else { String::new() };
        self.members
            .retain(|member| !std::ptr::eq(member.member, machine.member) || !std::ptr::eq(member.pool, machine.pool));
        let mut operations = Vec::new();
        if !is_last_act {
            operations
                .push(Operation::new(Kind::Drain).by(self.command(|| commands::drain(&node, one.trouble.is_some()))));
        }

        let leave = self.members.last().filter(|_| machine.has_etcd() && !is_last_act).map(|&peer| {
            Operation::new(Kind::RemoveEtcdMember).by(self.command(|| commands::remove_member(&node, peer)))
        });
        // Stopping first moves the VIP at once, and is safe while the others are a majority without it.
        let (early, late) = if self.is_manual && self.members.len() >= 2 { (None, leave) } else { (leave, None) };
        operations.extend(early);
        if one.is_retained() {
            operations.push(Operation::new(Kind::Retain));
        } else {
            operations.push(Operation::new(Kind::Stop));
            operations.extend(late);
            let next = one.successor.map_or(&[][..], |new| new.disks());
            let is_taken_over = |path| next.iter().any(|new| new.is_persistent && new.path() == path);
            let lasting = machine.disks().iter().filter(|disk| disk.is_persistent || is_taken_over(disk.path()));
            operations.extend(lasting.map(|disk| Operation::on(Kind::Detach, disk.path())));
            operations.push(Operation::new(Kind::Delete));
        }
        if !is_last_act {
            operations.push(Operation::new(Kind::DeleteNode).by(self.command(|| commands::delete_node(&node))));
        }
        operations
            .extend(one.place.iter().filter(|_| !one.is_retained()).map(|(_, key)| Operation::on(Kind::Release, key)));
        operations.extend((self.spreads && machine.is_control_plane()).then(|| Operation::new(Kind::AntiAffinity)));
        let object = one.observed.map(|seen| &seen.name).filter(|name| *name != one.name());
        let object = object.map(|name| format!(" (Machine {name})")).unwrap_or_default();
        (format!("remove {}{object}{}", one.name(), self.etcd_remark(machine)), operations)
    }

    fn addition(&mut self, new: Machine<'a>, replaces: Option<&Decided<'a>>) -> (String, Vec<Operation>) {
        let name = &new.member.name;
        self.members.extend(new.is_control_plane().then_some(new));
        let claim = new.pool.slot_pool().map(|slots| Operation::on(Kind::Claim, slots.key_of(new.member)));
        let mut operations = Vec::from_iter(claim);
        operations.extend(
            new.disks().iter().filter(|disk| disk.is_persistent).map(|disk| Operation::on(Kind::Attach, disk.path())),
        );
        operations.push(Operation {
            target: self.command(|| format!("{}/{name}", new.cluster.title)).map(Box::from),
            ..Operation::new(Kind::Boot)
        });
        operations.push(Operation::new(Kind::Wait).by(self.command(|| commands::wait(new, self.is_running))));
        if self.is_manual {
            operations.extend(kubeadm::node_patch(new).map(|patch| patch_node(new, &patch)));
        }
        operations.extend(self.lifecycle.is_some_and(|own| own.ejects_userdata).then(|| Operation::new(Kind::Eject)));
        operations.extend((self.spreads && new.is_control_plane()).then(|| Operation::new(Kind::AntiAffinity)));
        let summary = match replaces.map(|old| old.name()) {
            Some(old) if old == name.as_str() || new.slot().is_none() => format!("add the successor of {old}"),
            Some(old) => format!("add {name} to succeed {old}"),
            None if new.role == Role::Init => format!("add {name}, which runs `kubeadm init`"),
            None => format!("add {name}"),
        };
        (summary + &self.etcd_remark(new), operations)
    }

    /// A Node that stays takes its labels, annotations and taints through the API.
    pub fn patch_nodes(&self, steps: &mut Steps) {
        for (index, one) in self.moves.machines.iter().enumerate().filter(|_| self.is_manual) {
            let Some(new) = one.counterpart.filter(|_| matches!(one.action, Action::Keep | Action::Update)) else {
                continue;
            };
            let NodeEdit { patch, taints } = NodeEdit::between(one.machine, new);
            let what = if taints.is_empty() { "labels and annotations" } else { "labels, annotations and taints" };
            let taints = taints.iter().map(|taint| Operation::run(commands::taint(&node_name(new), taint)));
            let operations: Vec<_> = patch.map(|patch| patch_node(new, &patch)).into_iter().chain(taints).collect();
            if !operations.is_empty() {
                let summary = format!("update the {what} of {}", new.member.name);
                steps.add_for(one.machine, StepKind::Patch, summary, operations).deed = Deed::Node(index);
            }
        }
    }
}

fn patch_node(machine: Machine<'_>, patch: &Map<'_>) -> Operation {
    let node = shell_word(&node_name(machine)).into_owned();
    Operation::run(if Disclosure::None.settings(patch.clone()) == *patch {
        commands::patch(&format!("patch node {node}"), patch)
    } else {
        format!(
            "kubectl edit node {node} # an annotation holds a secret; `capiler render` writes it into node-patch.yaml"
        )
    })
}
