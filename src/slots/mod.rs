//! The life of slots and their persistent disks, for an infrastructure provider's controller.
//!
//! A controller builds a [`Pool`] from its pool object's spec and status, applies what has happened,
//! and writes the result back. Nothing here reads a clock or calls a hypervisor.
//!
//! ```
//! use std::time::SystemTime;
//!
//! use capiler::slots::{Disk, DiskEvent, Holder, Pool, Refusal, Request, Retention, Slot};
//!
//! let slot = Slot::new("worker-1").with_disks(vec![Disk::new("data")]);
//! let mut pool = Pool::new(Retention::WithSlot, [slot]);
//! let (old, new, now) = (Holder::new("md-aaaaa"), Holder::new("md-bbbbb"), SystemTime::now());
//!
//! assert_eq!(pool.claim(&Request::new("md", &old))?.key(), "worker-1");
//! pool.record("worker-1", "data", DiskEvent::Attached, now)?;
//! assert_eq!(pool.release("worker-1", &old, now), Err(Refusal::DisksStillAttached));
//! pool.record("worker-1", "data", DiskEvent::Detached, now)?;
//! pool.release("worker-1", &old, now)?;
//! assert_eq!(pool.claim(&Request::new("md", &new))?.key(), "worker-1");
//! # Ok::<(), Refusal>(())
//! ```

/// Gives each field a reader and a builder.
macro_rules! fields {
    ($($(#[$about:meta])* $field:ident, $with:ident: $owned:ty => $seen:ty = $view:expr;)*) => {$(
        $(#[$about])*
        pub fn $field(&self) -> $seen {
            $view(&self.$field)
        }

        #[doc = concat!("Sets [`Self::", stringify!($field), "`].")]
        #[must_use]
        pub fn $with(mut self, $field: $owned) -> Self {
            self.$field = $field;
            self
        }
    )*};
}

mod allocate;
mod conditions;
mod disk;
mod legacy;
mod pool;
mod slot;

pub(crate) use allocate::{Candidate, Claim, Demand, Standing, allocate};
pub use conditions::{Condition, Counters, Fault};
pub use disk::{Disk, DiskEvent, DiskPhase};
pub use legacy::LegacyReclaim;
pub use pool::{Pool, Refusal, Request, Retention};
pub use slot::{Holder, SeenDisk, Slot, SlotPhase};
