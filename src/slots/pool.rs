//! Giving slots out, taking them back, and deleting the disks that nobody came for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use super::{Disk, DiskEvent, DiskPhase, Holder, SeenDisk, Slot, SlotPhase};

/// How long a slot's disks outlast its machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retention {
    /// As long as the slot is in the pool. A slot is `Available` as soon as it is given back, and any consumer may take
    /// it.
    WithSlot,
    /// This long, during which the slot is `Released` and is the first to be taken. The pool serves one consumer.
    For(Duration),
}

/// Why a pool did not do as asked. It is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The pool serves another control plane or deployment.
    #[error("the pool serves another consumer")]
    PoolBoundToOtherConsumer,
    /// No slot is free where the machine must run.
    #[error("no slot is available")]
    NoAvailableSlots,
    /// The slot cannot be given back before its disks are detached.
    #[error("a disk of the slot is still attached")]
    DisksStillAttached,
    /// Another machine holds the slot, or none does.
    #[error("the machine does not hold the slot")]
    NotHolder,
    /// The pool has no such slot, or the slot no such disk.
    #[error("there is no such slot or disk")]
    NotFound,
    /// The event cannot happen to a disk in this phase, or to a disk of a slot in this phase.
    #[error("the event does not fit the disk's phase")]
    WrongPhase,
}

impl Refusal {
    /// The reason for a condition on the machine.
    pub fn reason(self) -> &'static str {
        match self {
            Self::PoolBoundToOtherConsumer => "PoolBoundToOtherConsumer",
            Self::NoAvailableSlots => "NoAvailableSlots",
            Self::DisksStillAttached => "DiskStillAttached",
            Self::NotHolder => "NotHolder",
            Self::NotFound => "NotFound",
            Self::WrongPhase => "WrongPhase",
        }
    }
}

/// A machine that wants a slot.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request<'a> {
    consumer: &'a str,
    machine: &'a Holder,
    datacenters: Vec<&'a str>,
    preferred: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// `consumer` names the machine's control plane or deployment.
    pub fn new(consumer: &'a str, machine: &'a Holder) -> Self {
        Self { consumer, machine, datacenters: Vec::new(), preferred: None }
    }

    /// Only a slot in this datacenter will do. Call it for the template's and for the failure domain's: both must hold.
    pub fn in_datacenter(mut self, datacenter: &'a str) -> Self {
        self.datacenters.push(datacenter);
        self
    }

    pub(crate) fn preferring(mut self, key: Option<&'a str>) -> Self {
        self.preferred = key;
        self
    }

    fn accepts(&self, datacenter: Option<&str>) -> bool {
        self.datacenters.iter().all(|&wanted| datacenter == Some(wanted))
    }
}

/// A pool's slots in the order of its spec, with their status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    retention: Retention,
    consumer: Option<String>,
    slots: Vec<Slot>,
    by_key: HashMap<String, usize>,
    /// The slots in use, by their holders' names.
    held: HashMap<String, usize>,
    /// By datacenter, the free slots in the order in which they are taken.
    free: BTreeMap<Option<String>, BTreeSet<(bool, usize)>>,
    /// How many slots are in use or released.
    occupied: usize,
}

impl Pool {
    /// A pool that serves nobody yet.
    pub fn new(retention: Retention, slots: impl IntoIterator<Item = Slot>) -> Self {
        let slots: Vec<_> = slots.into_iter().collect();
        let by_key = slots.iter().enumerate().rev().map(|(index, slot)| (slot.key().to_owned(), index)).collect();
        let (held, free) = Default::default();
        let mut pool = Self { retention, consumer: None, slots, by_key, held, free, occupied: 0 };
        (0..pool.slots.len()).for_each(|index| pool.list(index));
        pool
    }

    fields! {
        /// The control plane or deployment that it is bound to.
        consumer, with_consumer: Option<String> => Option<&str> = Option::as_deref;
    }

    /// Every slot, in order.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The slot with this key.
    pub fn slot(&self, key: &str) -> Option<&Slot> {
        self.by_key.get(key).map(|&index| &self.slots[index])
    }

    /// Gives the machine the slot that it holds already, or else the first released one, or else the first available.
    ///
    /// # Errors
    ///
    /// If the pool is another consumer's, or no slot [is free](Slot::is_free) in the machine's datacenter.
    pub fn claim(&mut self, request: &Request<'_>) -> Result<&Slot, Refusal> {
        if self.consumer.as_ref().is_some_and(|consumer| consumer != request.consumer) {
            return Err(Refusal::PoolBoundToOtherConsumer);
        }
        let fits = |&index: &usize| request.accepts(self.slots[index].datacenter());
        let own = self.held.get(request.machine.name()).copied();
        let preferred = request.preferred.and_then(|key| self.by_key.get(key)).copied();
        let first = || {
            let accepted = self.free.iter().filter(|(datacenter, _)| request.accepts(datacenter.as_deref()));
            accepted.filter_map(|(_, free)| free.first()).min().map(|&(_, index)| index)
        };
        let index = own.or(preferred.filter(fits).filter(|&index| self.slots[index].is_free())).or_else(first);
        let index = index.filter(fits).ok_or(Refusal::NoAvailableSlots)?;
        if self.retention != Retention::WithSlot {
            self.consumer.get_or_insert_with(|| request.consumer.to_owned());
        }
        self.change(index, |slot| {
            (slot.phase, slot.holder, slot.released_at) = (SlotPhase::InUse, Some(request.machine.clone()), None);
        });
        Ok(&self.slots[index])
    }

    /// Takes a slot back from `machine`, whose VM is gone. Doing so twice changes nothing.
    ///
    /// # Errors
    ///
    /// If another machine holds the slot, or a disk of it is still attached.
    pub fn release(&mut self, key: &str, machine: &Holder, now: SystemTime) -> Result<(), Refusal> {
        let (index, retention) = (self.index(key)?, self.retention);
        let slot = &self.slots[index];
        if slot.phase != SlotPhase::InUse {
            return Ok(());
        }
        if !slot.holder.as_ref().is_none_or(|holder| holder.is(machine)) {
            return Err(Refusal::NotHolder);
        }
        if slot.disks.iter().any(Disk::is_attached) {
            return Err(Refusal::DisksStillAttached);
        }
        self.change(index, |slot| match retention {
            Retention::WithSlot => (slot.phase, slot.holder) = (SlotPhase::Available, None),
            Retention::For(_) => (slot.phase, slot.released_at) = (SlotPhase::Released, Some(now)),
        });
        Ok(())
    }

    /// Moves a disk of a slot to its next phase.
    ///
    /// # Errors
    ///
    /// If the event cannot happen now: only a slot in use attaches disks, and only one that is not deletes them.
    pub fn record(&mut self, key: &str, disk: &str, event: DiskEvent, now: SystemTime) -> Result<(), Refusal> {
        self.change(self.index(key)?, |slot| {
            let holder = slot.holder.as_ref().filter(|_| slot.phase == SlotPhase::InUse);
            slot.disks.iter_mut().find(|own| own.name() == disk).ok_or(Refusal::NotFound)?.apply(event, holder, now)
        })
    }

    /// Records which disks are on the VM of a slot. They are matched by path, and then by unit.
    ///
    /// # Errors
    ///
    /// If the slot is not in use.
    pub fn observe(&mut self, key: &str, seen: &[SeenDisk]) -> Result<(), Refusal> {
        self.change(self.index(key)?, |slot| {
            (slot.phase == SlotPhase::InUse).then(|| slot.observe(seen)).ok_or(Refusal::NotHolder)
        })
    }

    /// Frees each released slot whose time is up and whose disks are gone, and unbinds a pool that is
    /// then unused. Gives the keys and names of the disks to delete, or to ask about again, now.
    ///
    /// Deleting them destroys their data. To empty a pool that is being deleted, build it with no delay.
    pub fn reclaim(&mut self, now: SystemTime) -> Vec<(String, String)> {
        let (Retention::For(delay), mut due) = (self.retention, Vec::new()) else { return Vec::new() };
        for index in 0..self.slots.len() {
            self.change(index, |slot| {
                if slot.phase != SlotPhase::Released {
                    return;
                }
                // A status with no time must not cut the delay short.
                if slot.released_at.get_or_insert(now).checked_add(delay).is_none_or(|end| now < end) {
                    return;
                }
                let is_due = |disk: &&Disk| {
                    let is_idle = !disk.is_attached() || disk.phase == Some(DiskPhase::Error);
                    disk.exists() && is_idle && disk.retry_after.is_none_or(|after| after <= now)
                };
                due.extend(
                    slot.disks.iter().filter(is_due).map(|disk| (slot.key().to_owned(), disk.name().to_owned())),
                );
                if !slot.disks.iter().any(Disk::exists) {
                    (slot.phase, slot.holder, slot.released_at) = (SlotPhase::Available, None, None);
                }
            });
        }
        if self.occupied == 0 && self.slots.iter().all(Slot::is_free) {
            self.consumer = None;
        }
        due
    }

    fn index(&self, key: &str) -> Result<usize, Refusal> {
        self.by_key.get(key).copied().ok_or(Refusal::NotFound)
    }

    /// Keeps the indexes in step with a change to a slot.
    fn change<T>(&mut self, index: usize, edit: impl FnOnce(&mut Slot) -> T) -> T {
        let slot = &self.slots[index];
        self.occupied -= usize::from(slot.phase != SlotPhase::Available);
        if let Some(holder) = slot.holder.as_ref().filter(|_| slot.phase == SlotPhase::InUse) {
            self.held.remove(holder.name());
        }
        if let Some(free) = self.free.get_mut(&slot.datacenter().map(str::to_owned)) {
            free.remove(&(slot.phase != SlotPhase::Released, index));
        }
        let result = edit(&mut self.slots[index]);
        self.list(index);
        result
    }

    fn list(&mut self, index: usize) {
        let slot = &self.slots[index];
        self.occupied += usize::from(slot.phase != SlotPhase::Available);
        if let Some(holder) = slot.holder.as_ref().filter(|_| slot.phase == SlotPhase::InUse) {
            self.held.insert(holder.name().to_owned(), index);
        }
        let free = self.free.entry(slot.datacenter().map(str::to_owned)).or_default();
        free.extend(slot.is_free().then_some((slot.phase != SlotPhase::Released, index)));
    }
}
