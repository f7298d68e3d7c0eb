//! A persistent disk's record, and the events that move it from phase to phase.

use std::time::{Duration, SystemTime};

use super::{Holder, Refusal};

const POLL: Duration = Duration::from_secs(15);
const RETRY_WHILE_ATTACHED: Duration = Duration::from_secs(30);
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(60);

/// Where a persistent disk is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DiskPhase {
    /// Asked for, and not yet seen.
    Creating,
    /// It exists, on no VM.
    Available,
    /// On its way to a VM.
    Attaching,
    /// On the VM of its slot.
    Attached,
    /// On its way off a VM.
    Detaching,
    /// Being deleted. Some providers call this `Deleting`.
    Reclaiming,
    /// Deleted. The record stays, so that an old spec cannot bring the disk back.
    Reclaimed,
    /// The last operation failed, and is to be tried again.
    Error,
}

impl DiskPhase {
    /// Its name in a status.
    pub fn name(self) -> &'static str {
        match self {
            Self::Creating => "Creating",
            Self::Available => "Available",
            Self::Attaching => "Attaching",
            Self::Attached => "Attached",
            Self::Detaching => "Detaching",
            Self::Reclaiming => "Reclaiming",
            Self::Reclaimed => "Reclaimed",
            Self::Error => "Error",
        }
    }

    /// The phase with this name in any provider's status.
    pub fn from_name(name: &str) -> Option<Self> {
        use DiskPhase::*;
        let mut all = [Creating, Available, Attaching, Attached, Detaching, Reclaiming, Reclaimed, Error].into_iter();
        all.find(|phase| phase.name() == name).or((name == "Deleting").then_some(Reclaiming))
    }
}

/// What a controller has done to a disk, or seen happen to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiskEvent {
    /// A new disk has been asked for, at this unit if the platform has units.
    Requested(Option<u8>),
    /// It exists, under this path or ID, and is on no VM.
    Created(String),
    /// It is being attached.
    Attaching,
    /// It is on the slot's VM.
    Attached,
    /// It is being detached.
    Detaching,
    /// It is on no VM.
    Detached,
    /// It is due for deletion, but some VM has it.
    StillAttached,
    /// Its deletion has started, as this task.
    Deleting(Option<String>),
    /// Its deletion is done, or it was missing already.
    Deleted,
    /// The operation in hand failed, with this message.
    Failed(String),
}

/// The status of one persistent disk of a slot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disk {
    name: String,
    pub(super) phase: Option<DiskPhase>,
    pub(super) path: Option<String>,
    pub(super) uuid: Option<String>,
    pub(super) unit: Option<u8>,
    pub(super) owner: Option<Holder>,
    pub(super) task: Option<String>,
    pub(super) retry_after: Option<SystemTime>,
    pub(super) error: Option<String>,
    pub(super) may_be_attached: bool,
}

impl Disk {
    /// A disk of the spec that has no record yet. `name` is its name or its number in the slot.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Its name or its number in the slot.
    pub fn name(&self) -> &str {
        &self.name
    }

    fields! {
        /// Nothing if it has no record.
        phase, with_phase: Option<DiskPhase> => Option<DiskPhase> = Clone::clone;
        /// The path or ID of its backing.
        path, with_path: Option<String> => Option<&str> = Option::as_deref;
        /// The UUID by which the guest can find it.
        uuid, with_uuid: Option<String> => Option<&str> = Option::as_deref;
        /// Its SCSI unit. One in the spec outranks one in the status.
        unit, with_unit: Option<u8> => Option<u8> = Clone::clone;
        /// The machine that had it last.
        owner, with_owner: Option<Holder> => Option<&Holder> = Option::as_ref;
        /// The task that is deleting it.
        task, with_task: Option<String> => Option<&str> = Option::as_deref;
        /// When to look at it again.
        retry_after, with_retry_after: Option<SystemTime> => Option<SystemTime> = Clone::clone;
        /// Why it is in [`DiskPhase::Error`].
        error, with_error: Option<String> => Option<&str> = Option::as_deref;
        /// For a disk in [`DiskPhase::Error`], whether a VM had it when the error came.
        may_be_attached, with_may_be_attached: bool => bool = Clone::clone;
    }

    /// Whether some VM has it, or may have.
    pub fn is_attached(&self) -> bool {
        match self.phase {
            Some(DiskPhase::Attaching | DiskPhase::Attached | DiskPhase::Detaching) => true,
            Some(DiskPhase::Error) => self.may_be_attached,
            _ => false,
        }
    }

    /// Whether there is, or may be, a disk behind the record.
    pub fn exists(&self) -> bool {
        !matches!(self.phase, None | Some(DiskPhase::Reclaimed))
    }

    /// An event that has been recorded already changes nothing.
    pub(super) fn apply(&mut self, event: DiskEvent, holder: Option<&Holder>, now: SystemTime) -> Result<(), Refusal> {
        use DiskPhase::*;
        let was_attached = self.is_attached();
        let (phase, wait) = match (&event, self.phase) {
            (DiskEvent::Requested(unit), None | Some(Reclaimed)) => {
                self.unit = unit.or(self.unit);
                (Creating, None)
            }
            // A disk that exists never falls back.
            (DiskEvent::Requested(_), Some(_)) => return Ok(()),
            (DiskEvent::Created(_), Some(_)) if self.path.is_some() => return Ok(()),
            (DiskEvent::Created(path), None | Some(Creating | Reclaimed | Error)) => {
                self.path = Some(path.clone());
                (Available, None)
            }
            (DiskEvent::Attaching, Some(Available | Attaching | Error)) if holder.is_some() => (Attaching, None),
            (DiskEvent::Attached, phase) if holder.is_some() && phase != Some(Reclaiming) => (Attached, None),
            (DiskEvent::Detaching, Some(Attaching | Attached | Detaching | Error)) => (Detaching, None),
            (DiskEvent::Detached, Some(Available | Attaching | Attached | Detaching | Error)) => (Available, None),
            (DiskEvent::StillAttached, Some(Available | Error)) => (Error, Some(RETRY_WHILE_ATTACHED)),
            (DiskEvent::Deleting(_), Some(Creating | Available | Reclaiming | Error))
                if holder.is_none() && !was_attached =>
            {
                (Reclaiming, Some(POLL))
            }
            (DiskEvent::Deleted, Some(Creating | Available | Reclaiming | Reclaimed | Error)) => {
                (self.path, self.uuid) = (None, None);
                (Reclaimed, None)
            }
            (DiskEvent::Failed(_), Some(phase)) if phase != Reclaimed => (Error, Some(RETRY_AFTER_FAILURE)),
            _ => return Err(Refusal::WrongPhase),
        };
        if phase == Attached {
            self.owner = holder.cloned();
        }
        self.phase = Some(phase);
        self.retry_after = wait.and_then(|wait| now.checked_add(wait));
        (self.task, self.error, self.may_be_attached) = match event {
            DiskEvent::Deleting(task) => (task, None, false),
            DiskEvent::StillAttached => (None, Some("the disk is still attached to a VM".to_owned()), true),
            DiskEvent::Failed(message) => (None, Some(message), was_attached),
            _ => (None, None, false),
        };
        Ok(())
    }
}
