//! Lists every machine, with the fate of each of its disks.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::losses::{self, Loss};
use crate::diagnostic::{Code, Finding, Span};
use crate::model::{self, Machine};
use crate::plan::decide::{Decided, Move, Moves};
use crate::plan::inventory::{Inventory, Side};
use crate::plan::notes::Notes;
use crate::plan::result::{Action, Fate, PlannedDisk, PlannedMachine};
use crate::slots::Retention;

/// A data disk of either kind: a slot's, or one that a template only attaches.
struct Disk<'a> {
    path: Cow<'a, str>,
    size: Option<u32>,
    span: Span,
    of_slot: Option<&'a model::Disk>,
    /// Whether its machine erases it at the first boot.
    is_wiped: bool,
}

impl Disk<'_> {
    fn is_persistent(&self) -> bool {
        self.of_slot.is_some_and(|disk| disk.is_persistent)
    }

    fn is(&self, other: &Self) -> bool {
        self.of_slot.zip(other.of_slot).is_some_and(|(own, other)| own.is(other))
    }

    fn is_named_in(&self, disks: &[Self]) -> bool {
        disks
            .iter()
            .filter_map(|disk| disk.of_slot.zip(self.of_slot))
            .any(|(other, own)| other.is_persistent && other.name == own.name)
    }

    /// How a machine that takes this disk over as `new` erases it. Raw data need have no signature that would save it.
    fn erasure(&self, new: &Self) -> Option<&'static str> {
        let [was_raw, is_raw] = [self, new].map(|disk| disk.of_slot.is_some_and(|own| own.volume.is_none()));
        let formatted = (was_raw && !is_raw).then_some("reattached, and formatted unless it has a signature");
        new.is_wiped.then_some("reattached, and wiped").or(formatted)
    }

    fn planned(&self, (fate, detail): (Fate, &'static str)) -> PlannedDisk {
        PlannedDisk { path: self.path.to_string(), fate, size: self.size, is_persistent: self.is_persistent(), detail }
    }
}

fn disks<'a>(side: Option<Side<'_>>, machine: Machine<'a>) -> Vec<Disk<'a>> {
    let listed = side.and_then(|side| side.lifecycle()?.bare_disks.zip(machine.pool.template()?.spec()));
    let bare = listed.into_iter().flat_map(|((list, size), template)| {
        template.items_at(list).iter().map(move |disk| Disk {
            path: disk.text_at("name").unwrap_or_default().into(),
            size: disk.text_at(size).and_then(|size| size.parse().ok()),
            span: disk.get("name").unwrap_or(disk).span,
            of_slot: None,
            is_wiped: false,
        })
    });
    let own = machine.disks().iter().map(|disk| {
        let is_overwritten = machine.pool.bootstrap.disk_setup.overwritten().any(|(device, _)| disk.is_at(device));
        let is_wiped = is_overwritten || disk.volume.as_ref().is_some_and(|volume| volume.wipe);
        Disk { path: disk.path(), size: disk.size, span: disk.span, of_slot: Some(disk), is_wiped }
    });
    bare.chain(own).collect()
}

/// The name of its slot's pool, and its key there.
fn place(machine: Machine<'_>) -> Option<(&str, String)> {
    machine.pool.slot_pool().map(|pool| (pool.name(), pool.key_of(machine.member)))
}

struct Fates<'a, 'i> {
    inventory: &'i Inventory<'a>,
    /// The slots that get a machine, and that machine.
    refilled: HashMap<(&'a str, String), Machine<'a>>,
    /// The machines that have no Node, by name.
    absent: HashMap<&'a str, Machine<'a>>,
    lost: Vec<Loss>,
}

pub(super) fn list<'a>(
    inventory: &Inventory<'a>,
    moves: &Moves<'a>,
    notes: &mut Notes,
) -> (Vec<PlannedMachine>, Vec<Loss>) {
    let refilled = moves.added().filter_map(|new| Some((place(new)?, new))).collect();
    let absent = inventory.absent.iter().map(|&(old, _)| (old.member.name.as_str(), old)).collect();
    let mut fates = Fates { inventory, refilled, absent, lost: Vec::new() };
    let pools = inventory.new.iter().chain(&inventory.old).flat_map(|side| &side.cluster.pools);
    let order: HashMap<_, _> = pools.enumerate().map(|(index, pool)| (pool.key(), (pool.role, index))).collect();
    let entry = |machine: Machine<'_>, action, reasons, disks| PlannedMachine {
        cluster: inventory.name.to_owned(),
        pool: machine.pool.name.clone(),
        name: machine.member.name.to_string(),
        object_name: None,
        action,
        class: None,
        reasons,
        could_stay: false,
        remedy: None,
        successor: None,
        disks,
    };
    let mut machines = Vec::with_capacity(moves.machines.len());
    for one in &moves.machines {
        let successor = one.successor.filter(|new| new.slot().is_some()).map(|new| new.member.name.as_str());
        let planned = PlannedMachine {
            object_name: one.observed.map(|seen| seen.name.clone()),
            class: one.verdict.class,
            could_stay: one.could_stay,
            remedy: one.remedy.clone(),
            successor: successor.filter(|&name| name != one.name()).map(str::to_owned),
            ..entry(one.machine, one.action, one.reasons.clone(), fates.of_existing(one))
        };
        machines.push((order[&one.machine.pool.key()], planned));
    }
    let field = if inventory.is_managed() { "spec.replicas" } else { "machines" };
    let old_pools: HashSet<_> =
        inventory.old.iter().flat_map(|old| &old.cluster.pools).map(|pool| pool.key()).collect();
    for &one in &moves.list {
        let Move::Add { new, replaces: None, .. } = one else { continue };
        let name = &new.pool.name;
        let reason = match old_pools.contains(&new.pool.key()) {
            true => format!("`{field}` of `{name}` asks for it"),
            false => format!("`{name}` is new"),
        };
        let disks = disks(inventory.new, new).iter().map(|disk| fates.of_new(new, disk)).collect();
        machines.push((order[&new.pool.key()], entry(new, Action::Create, vec![reason], disks)));
    }
    machines.sort_by_key(|(order, _)| *order);

    inventory.absent.iter().for_each(|&(old, new)| fates.of_absent(old, new));
    let (mut lost, in_use) = (fates.lost, inventory.slots_in_use());
    for pool in inventory.old_slot_pools() {
        let after = inventory.new.and_then(|new| new.objects.slot_pool(pool));
        lost.extend(losses::in_idle_slots(pool, after, &in_use, inventory.state));
    }
    report_left_behind(moves, notes);
    if moves.machines.iter().any(|one| {
        !matches!(one.action, Action::Keep | Action::Update) && !one.machine.pool.bootstrap.disk_setup.mounts.is_empty()
    }) {
        notes.unchecked(
            "what becomes of the disks in `diskSetup` and `mounts`, of which only the platform knows \
            whether they outlast a VM",
        );
    }
    (machines.into_iter().map(|(_, machine)| machine).collect(), lost)
}

/// What a machine with the disks `next` would do to the data of a persistent one. Nothing if it takes it as it is.
fn threat(disk: &Disk<'_>, next: &[Disk<'_>]) -> Option<(Fate, &'static str)> {
    let fate = if next.iter().any(|new| new.path == disk.path) { Fate::Emptied } else { Fate::Destroyed };
    match next.iter().find(|new| new.is(disk)) {
        Some(new) if new.is_persistent() => disk.erasure(new).map(|detail| (Fate::Emptied, detail)),
        Some(_) => Some((fate, "since it is no longer persistent")),
        None if fate == Fate::Emptied => Some((fate, "since another disk takes its path")),
        None => Some((fate, "and not made anew")),
    }
}

impl<'a> Fates<'a, '_> {
    fn record(
        &mut self,
        machine: Machine<'_>,
        disk: &Disk<'_>,
        outcome: (Fate, &'static str),
        is_deleted: bool,
    ) -> PlannedDisk {
        let planned = disk.planned(outcome);
        // That a disk was wiped at each replacement has been accepted before, or was always so.
        let needs_leave = planned.fate == Fate::Destroyed || (disk.is_persistent() && !disk.is_wiped);
        let is_expected = (planned.fate == Fate::Emptied || is_deleted) && losses::is_rebuilt(machine, &planned);
        if matches!(planned.fate, Fate::Emptied | Fate::Destroyed) && !is_expected {
            let (slot, pool) = (machine.member.name.to_string(), machine.pool.name.clone());
            self.lost.push(Loss { slot, pool, disk: planned.clone(), span: disk.span, needs_leave });
        }
        planned
    }

    /// A disk that the machine's predecessor did not have, unless one is waiting in its place.
    fn of_new(&self, new: Machine<'a>, disk: &Disk<'a>) -> PlannedDisk {
        let in_slot = || {
            let (pool, name) = (new.pool.slot_pool()?, disk.of_slot?.name.as_str());
            let slot = self.inventory.state?.slots_of(pool)?.slot(&pool.key_of(new.member))?;
            slot.disks()
                .iter()
                .find(|own| own.exists() && [name, name.trim_start_matches("slot-")].contains(&own.name()))
        };
        let mut earlier = self.absent.get(new.member.name.as_str()).into_iter().flat_map(|old| old.disks());
        let is_left = earlier.any(|old| old.is_persistent && disk.of_slot.is_some_and(|own| own.is(old)));
        disk.planned(match disk.is_persistent() && (is_left || in_slot().is_some()) {
            true if disk.is_wiped => (Fate::Emptied, "reattached, and wiped"),
            true if is_left => (Fate::Kept, "if an earlier machine made it"),
            true => (Fate::Kept, "left in the slot by an earlier machine"),
            false => (Fate::Created, ""),
        })
    }

    /// Its VM may be gone, but its persistent disks outlast that.
    fn of_absent(&mut self, old: Machine<'a>, new: Option<Machine<'a>>) {
        let next = new.map(|new| disks(None, new));
        for disk in disks(None, old).iter().filter(|disk| disk.is_persistent()) {
            let outcome = next.as_ref().map_or(Some((Fate::Destroyed, "with its machine")), |next| threat(disk, next));
            outcome.into_iter().for_each(|outcome| drop(self.record(old, disk, outcome, new.is_none())));
        }
    }

    fn of_existing(&mut self, one: &Decided<'a>) -> Vec<PlannedDisk> {
        let Inventory { old, new: side, .. } = *self.inventory;
        let (own, is_managed) = (disks(old, one.machine), self.inventory.is_managed());
        if matches!(one.action, Action::Keep | Action::Drift | Action::Update) {
            return self.of_staying(one, &own);
        }
        // In a rollout that stalls, the fates are those of the one that was meant.
        let successor = one.successor.or(one.counterpart).filter(|_| one.action == Action::Replace);
        let heir = match &one.place {
            Some((pool, key)) => (self.refilled.get(&(pool.name(), key.clone())).copied())
                .or(successor.filter(|_| one.successor.is_none())),
            None => successor.filter(|_| !is_managed),
        };
        let [next, inherited] = [successor, heir].map(|new| new.map(|new| disks(side, new)).unwrap_or_default());
        let is_taken_over = side.and_then(|side| side.lifecycle()).is_some_and(|own| own.disk_move.is_some());
        let mut planned = Vec::with_capacity(own.len());
        for disk in &own {
            let same = inherited.iter().filter(|new| new.is_persistent()).find(|new| {
                match disk.is_persistent() || !is_managed {
                    true => new.is(disk),
                    false => is_taken_over && new.path == disk.path,
                }
            });
            let outcome = match (same, same.and_then(|new| disk.erasure(new))) {
                _ if one.is_retained() => (Fate::Kept, "on the retained VM"),
                (_, Some(detail)) => (Fate::Emptied, detail),
                (Some(_), _) if !disk.is_persistent() => (Fate::Kept, "becomes persistent, and is reattached"),
                (Some(new), _) if new.path != disk.path => (Fate::Kept, "reattached, at another path"),
                (Some(_), _) => (Fate::Kept, "reattached"),
                _ if disk.is_persistent() && one.place.is_some() && !disk.is_named_in(&inherited) => {
                    self.left_behind(one)
                }
                _ if one.action == Action::Delete => (Fate::Destroyed, "with its machine"),
                _ if disk.is_persistent() => threat(disk, &next).unwrap_or((Fate::Destroyed, "with its machine")),
                _ if next.iter().any(|new| new.path == disk.path) => (Fate::Emptied, "made anew"),
                _ => (Fate::Destroyed, "and not made anew"),
            };
            planned.push(self.record(one.machine, disk, outcome, one.action == Action::Delete));
        }
        let is_new =
            |new: &&Disk<'_>| !own.iter().any(|disk| disk.path == new.path || (disk.is_persistent() && disk.is(new)));
        planned.extend(next.iter().filter(is_new).filter_map(|disk| Some(self.of_new(successor?, disk))));
        planned
    }

    /// What the edit puts at the mercy of the next replacement counts as lost now, since no later plan will know of it.
    fn of_staying(&mut self, one: &Decided<'a>, own: &[Disk<'a>]) -> Vec<PlannedDisk> {
        let next = one.counterpart.map(|new| disks(self.inventory.new, new));
        let fate = |disk: &Disk<'_>| {
            let next = next.as_ref()?;
            let same = next.iter().find(|new| new.is(disk) && new.is_persistent());
            match same {
                _ if !disk.is_persistent() => next.iter().all(|new| new.path != disk.path).then_some(Fate::Destroyed),
                Some(_) if disk.is_wiped => None,
                // A provider refuses to drop a slot's disk.
                None if one.place.is_some() && !disk.is_named_in(next) => None,
                _ => threat(disk, next).map(|(fate, _)| fate),
            }
        };
        let outcome = |disk| fate(disk).map_or((Fate::Kept, ""), |fate| (fate, "when its machine is next replaced"));
        own.iter().map(|disk| self.record(one.machine, disk, outcome(disk), false)).collect()
    }

    /// A persistent disk in a slot that nobody takes.
    fn left_behind(&self, one: &Decided<'a>) -> (Fate, &'static str) {
        match one
            .place
            .as_ref()
            .and_then(|(pool, _)| self.inventory.new?.objects.slot_pool(pool))
            .map(|pool| pool.retention)
        {
            Some(Retention::WithSlot) => (Fate::Kept, "detached, and left in the slot"),
            Some(_) => (Fate::Destroyed, "when the pool's `releaseDelayHours` have passed"),
            None => (Fate::Destroyed, "with its pool"),
        }
    }
}

/// A successor in another slot does not get its predecessor's disks. `check` refuses a surge that would cause this.
fn report_left_behind(moves: &Moves<'_>, notes: &mut Notes) {
    let mut reported = HashSet::new();
    notes.extend(moves.machines.iter().filter(|one| one.place.is_some()).filter_map(|one| {
        let (new, own) = (one.successor?, place(one.machine));
        let disk = one.machine.disks().iter().find(|disk| disk.is_persistent && place(new) != own)?;
        let is_by_surge = new.pool.pace().surge > 0 && one.counterpart.is_some_and(|next| place(next) == own);
        (!is_by_surge && reported.insert(new.pool.id)).then(|| {
            let (name, slot) = (one.name(), &new.member.name);
            let message = format!("the successor of `{name}` boots in the slot `{slot}`, without its {}", disk.path());
            let help = "disks stay with their slot and pool, and a machine takes the first free slot; copy the data \
                over, or move the free slot to the end";
            Finding::warning(Code::DiskLeftBehind, new.pool.span, message).help(help)
        })
    }));
}
