//! One entry of a pool: who has it, and which of a VM's disks are its own.

use std::time::SystemTime;

use super::{Disk, DiskPhase};

/// Whether a slot has a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SlotPhase {
    /// It has no machine. A slot with no status is in this phase.
    #[default]
    Available,
    /// A machine holds it.
    InUse,
    /// Its machine is gone, and its disks wait for a successor or for deletion.
    Released,
}

impl SlotPhase {
    /// Its name in a status.
    pub fn name(self) -> &'static str {
        match self {
            Self::Available => "Available",
            Self::InUse => "InUse",
            Self::Released => "Released",
        }
    }

    /// The phase with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Available, Self::InUse, Self::Released].into_iter().find(|phase| phase.name() == name)
    }
}

/// A provider's machine object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    name: String,
    uid: Option<String>,
}

impl Holder {
    /// The machine with this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), uid: None }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fields! {
        /// Tells it from an earlier machine of the same name.
        uid, with_uid: Option<String> => Option<&str> = Option::as_deref;
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.uid.as_ref().zip(other.uid.as_ref()).map_or(self.name == other.name, |(own, other)| own == other)
    }
}

/// A disk as the hypervisor lists it on a VM. It has no size, since two disks often share one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenDisk {
    path: String,
    unit: Option<u8>,
    uuid: Option<String>,
}

impl SeenDisk {
    /// The disk with this backing path or ID, at this SCSI unit, with this UUID.
    pub fn new(path: impl Into<String>, unit: Option<u8>, uuid: Option<String>) -> Self {
        Self { path: path.into(), unit, uuid }
    }
}

/// An entry of a pool, with its status.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    key: String,
    datacenter: Option<String>,
    pub(super) phase: SlotPhase,
    pub(super) holder: Option<Holder>,
    pub(super) released_at: Option<SystemTime>,
    pub(super) disks: Vec<Disk>,
}

impl Slot {
    /// An available slot. `key` is its host name or its address, whichever the provider goes by.
    pub fn new(key: impl Into<String>) -> Self {
        Self { key: key.into(), ..Self::default() }
    }

    /// Its host name or its address.
    pub fn key(&self) -> &str {
        &self.key
    }

    fields! {
        /// Its own datacenter, or else its pool's.
        datacenter, with_datacenter: Option<String> => Option<&str> = Option::as_deref;
        /// Whether it has a machine.
        phase, with_phase: SlotPhase => SlotPhase = Clone::clone;
        /// Its machine, or the one that released it.
        holder, with_holder: Option<Holder> => Option<&Holder> = Option::as_ref;
        /// When it became [`SlotPhase::Released`].
        released_at, with_released_at: Option<SystemTime> => Option<SystemTime> = Clone::clone;
        /// Its persistent disks. Those that die with the VM have no record.
        disks, with_disks: Vec<Disk> => &[Disk] = Vec::as_slice;
    }

    /// Whether a machine could take it now: it has none, and no disk of it is on a VM or being deleted.
    pub fn is_free(&self) -> bool {
        let is_busy = |disk: &Disk| disk.is_attached() || disk.phase == Some(DiskPhase::Reclaiming);
        self.phase != SlotPhase::InUse && !self.disks.iter().any(is_busy)
    }

    /// Every path is matched before any unit is, so that a disk which has moved keeps its own record.
    pub(super) fn observe(&mut self, seen: &[SeenDisk]) {
        let by_path = |disk: &Disk| seen.iter().position(|seen| Some(&seen.path) == disk.path.as_ref());
        let mut matches: Vec<_> = self.disks.iter().map(by_path).collect();
        for (index, disk) in self.disks.iter().enumerate() {
            if matches[index].is_none() && disk.unit.is_some() {
                matches[index] = (0..seen.len()).find(|&at| seen[at].unit == disk.unit && !matches.contains(&Some(at)));
            }
        }
        for (disk, seen) in self.disks.iter_mut().zip(matches).filter_map(|(disk, at)| Some((disk, &seen[at?]))) {
            *disk = Disk::new(disk.name())
                .with_phase(Some(DiskPhase::Attached))
                .with_path(Some(seen.path.clone()))
                .with_uuid(seen.uuid.clone().or(disk.uuid.take()))
                .with_unit(seen.unit.or(disk.unit))
                .with_owner(self.holder.clone());
        }
    }
}
