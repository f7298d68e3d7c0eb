//! What happens to machines after their first boot. Takes [`Records`], of manifests or of a dump, and gives the parts
//! of the model that a plan compares.

mod objects;
pub(crate) mod observed;
mod parts;

pub(crate) use objects::describe;

use crate::manifest::{ProviderKinds, Record, Records};
use crate::model::{Lifecycle, Observed};
use crate::release::ProviderVersion;

/// How to read a provider's objects for a plan.
pub(crate) struct Rules {
    pub kinds: &'static ProviderKinds,
    pub lifecycle: Lifecycle,
    /// The pool's field that says how many hours a released slot keeps its disks, and the default.
    pub release_delay: Option<(&'static str, u64)>,
    /// Whether the infrastructure cluster asks for control planes on separate hosts.
    pub spreads_control_planes: fn(&Record) -> bool,
    /// The first release to choose chart and image repositories by version.
    pub picks_repositories_since: ProviderVersion,
    /// Annotations that keep a deleted machine's VM running.
    pub retain_annotations: &'static [&'static str],
    pub observe: fn(&Records, &mut Observed),
}

impl Rules {
    pub fn slots<'r>(&self, pool: &'r Record) -> &'r [Record] {
        self.kinds.slots_path(pool).map_or(&[], |path| pool.items_at(&path))
    }
}
