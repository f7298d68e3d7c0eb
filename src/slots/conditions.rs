//! What a pool's status says of it as a whole.

use super::{Disk, DiskPhase, Pool, Slot, SlotPhase};

/// How many slots a pool has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    total: usize,
    available: usize,
    allocated: usize,
}

impl Counters {
    /// All of them. A released slot counts here only.
    pub fn total(self) -> usize {
        self.total
    }

    /// Those that are [`SlotPhase::Available`].
    pub fn available(self) -> usize {
        self.available
    }

    /// Those that are [`SlotPhase::InUse`].
    pub fn allocated(self) -> usize {
        self.allocated
    }
}

/// Something wrong with a pool that only its controller can find out. Earlier ones outrank later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fault {
    /// Its Cluster does not exist.
    ClusterNotFound,
    /// Its Cluster's infrastructure object does not exist.
    InfrastructureNotFound,
    /// The hypervisor's credentials cannot be read.
    CredentialsUnavailable,
    /// A slot is malformed.
    InvalidMember,
    /// A host name is used twice in the cluster's pools.
    DuplicateHostname,
    /// An address is used twice in the cluster's pools.
    DuplicateAddress,
}

impl Fault {
    /// The condition that it makes false, and the reason.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::ClusterNotFound => ("ClusterRefReady", "ClusterNotFound"),
            Self::InfrastructureNotFound => ("ClusterRefReady", "VSphereClusterNotFound"),
            Self::CredentialsUnavailable => ("VCenterAvailable", "IdentityCredentialsUnavailable"),
            Self::InvalidMember => ("MembersValid", "InvalidMemberConfig"),
            Self::DuplicateHostname => ("MembersUnique", "DuplicateHostname"),
            Self::DuplicateAddress => ("MembersUnique", "DuplicateIPAddress"),
        }
    }
}

/// A condition of a pool, under the names that the vSphere provider gives them. No other provider's pools have any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    name: &'static str,
    failure: Option<&'static str>,
}

impl Condition {
    /// Its `type`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The reason why it is false. Nothing if it is true.
    pub fn failure(self) -> Option<&'static str> {
        self.failure
    }
}

impl Pool {
    /// How many slots it has in each phase.
    pub fn counters(&self) -> Counters {
        let count = |phase| self.slots().iter().filter(|slot| slot.phase == phase).count();
        Counters {
            total: self.slots().len(),
            available: count(SlotPhase::Available),
            allocated: count(SlotPhase::InUse),
        }
    }

    /// Its conditions, with `Ready` last. A pool that is full is still ready.
    pub fn conditions(&self, faults: &[Fault]) -> Vec<Condition> {
        let given = ["ClusterRefReady", "VCenterAvailable", "MembersValid", "MembersUnique"].map(|name| {
            let worst = faults.iter().filter(|fault| fault.names().0 == name).min();
            Condition { name, failure: worst.map(|fault| fault.names().1) }
        });
        let mut conditions = Vec::from(given);
        conditions.push(Condition { name: "PersistentDisksReady", failure: self.disk_failure() });
        let ready = Condition { name: "Ready", failure: conditions.iter().find_map(|condition| condition.failure) };

        let has = |phase| self.slots().iter().any(|slot| slot.phase == phase);
        let shortage = if has(SlotPhase::Released) { "WaitingForReclaim" } else { "AllSlotsInUse" };
        conditions.push(Condition { name: "SlotAvailable", failure: (!has(SlotPhase::Available)).then_some(shortage) });
        conditions.push(ready);
        conditions
    }

    fn disk_failure(&self) -> Option<&'static str> {
        let failed = || self.slots().iter().flat_map(Slot::disks).filter(|disk| disk.phase == Some(DiskPhase::Error));
        let is_waiting =
            |slot: &Slot| slot.phase == SlotPhase::InUse && slot.disks.iter().any(|disk| disk.path.is_none());
        match failed().map(Disk::is_attached).max() {
            Some(true) => Some("DiskStillAttached"),
            Some(false) => Some("ReclaimFailed"),
            None => self.slots().iter().any(is_waiting).then_some("DisksProvisioning"),
        }
    }
}
