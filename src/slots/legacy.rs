//! Status as older releases of the vSphere provider kept it: in the spec, and once for a whole slot.

use std::time::SystemTime;

use super::{Disk, DiskPhase, Slot, SlotPhase};

/// A slot's old `reclaimStatus`. One that had completed needs no migration.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LegacyReclaim {
    /// A deletion is under way, as this task.
    Running(Option<String>),
    /// A deletion failed with this message, and is to be tried again at this time.
    Failed(Option<String>, Option<SystemTime>),
}

impl Slot {
    /// Makes records from the path, UUID and unit that a spec's disks carry. A disk with neither path
    /// nor UUID gets none, and a record that exists stands, even that of a deleted disk.
    #[must_use]
    pub fn with_legacy_disks(mut self, written: impl IntoIterator<Item = Disk>) -> Self {
        let phase = if self.phase == SlotPhase::InUse { DiskPhase::Attached } else { DiskPhase::Available };
        for disk in written.into_iter().filter(|disk| disk.path.is_some() || disk.uuid.is_some()) {
            let disk = disk.with_phase(Some(phase)).with_owner(self.holder.clone());
            match self.disks.iter_mut().find(|own| own.name() == disk.name()) {
                Some(own) if own.phase.is_some() => {}
                Some(own) => *own = disk,
                None => self.disks.push(disk),
            }
        }
        self
    }

    /// Folds an old `reclaimStatus` into the record with `path`, or into each if there is no path. The caller then
    /// clears it.
    #[must_use]
    pub fn with_legacy_reclaim(mut self, path: Option<&str>, reclaim: &LegacyReclaim) -> Self {
        let path = path.filter(|path| !path.is_empty());
        for disk in self.disks.iter_mut().filter(|disk| disk.exists() && (path.is_none() || disk.path() == path)) {
            match reclaim.clone() {
                LegacyReclaim::Running(task) => (disk.phase, disk.task) = (Some(DiskPhase::Reclaiming), task),
                LegacyReclaim::Failed(error, after) => {
                    (disk.phase, disk.error, disk.retry_after) = (Some(DiskPhase::Error), error, after);
                }
            }
        }
        self
    }
}
