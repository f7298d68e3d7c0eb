//! How Cluster API replaces a pool's machines.

use crate::diagnostic::Span;
use crate::model::{Managed, Owner, Pool};
use crate::yaml::Spanned;

#[derive(Clone)]
pub(crate) struct Rollout {
    pub replicas: Spanned<usize>,
    /// Each is absent where the manifest leaves it to its default.
    pub max_surge: Option<Spanned<Amount>>,
    pub max_unavailable: Option<Spanned<Amount>>,
    /// A machine is replaced only when someone deletes it.
    pub is_on_delete: bool,
    /// The slots that no replica has, of this pool or of one that shares its slots. Absent without slots.
    pub spare_slots: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Amount {
    Count(usize),
    Percent(usize),
}

/// How many machines a rollout may add, and how many it may do without.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub surge: usize,
    pub unavailable: usize,
    pub path: &'static str,
    /// Where `maxSurge` is written, if it is.
    pub span: Option<Span>,
}

impl Pool {
    /// A pool that does not say is rolled with Cluster API's defaults.
    pub fn pace(&self) -> Pace {
        let rollout = self.rollout.as_ref();
        Pace {
            surge: rollout.map_or(1, Rollout::surge),
            unavailable: rollout.map_or(0, Rollout::unavailable),
            path: match self.owner {
                _ if self.managed().is_some_and(Managed::is_v1beta2) => "spec.rollout.strategy.rollingUpdate",
                Owner::ControlPlane(_) => "spec.rolloutStrategy.rollingUpdate",
                _ => "spec.strategy.rollingUpdate",
            },
            span: rollout.and_then(|rollout| rollout.max_surge).map(|surge| surge.span),
        }
    }
}

impl Rollout {
    /// How many machines there may be above `replicas`. A percentage is rounded up.
    pub fn surge(&self) -> usize {
        match self.max_surge.map(|amount| amount.value) {
            None => 1,
            Some(Amount::Count(count)) => count,
            Some(Amount::Percent(percent)) => (percent * self.replicas.value).div_ceil(100),
        }
    }

    /// How many below. A percentage is rounded down, and with no surge it is at least 1.
    pub fn unavailable(&self) -> usize {
        let asked = match self.max_unavailable.map(|amount| amount.value) {
            None => 0,
            Some(Amount::Count(count)) => count,
            Some(Amount::Percent(percent)) => percent * self.replicas.value / 100,
        };
        asked.max(usize::from(self.surge() == 0))
    }
}
