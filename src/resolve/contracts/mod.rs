//! How each provider behaves in a live management cluster: where its claims show, and what it adds to userdata.

mod baremetal;
mod dcs;
mod hcs;
mod vsphere;

use serde_json::Value;

use crate::model::{Format, Provided};

pub(crate) struct Contract {
    /// Absent if we read nothing of it.
    pub cluster_kind: Option<&'static str>,
    pub machine_kind: &'static str,
    /// A machine's `spec` is a copy of this kind's `spec.template.spec`, but for `runtime_fields`.
    pub template_kind: &'static str,
    pub runtime_fields: &'static [&'static str],
    /// Empty if a slot is no more than a name to us.
    pub pools: &'static [PoolFields],
    /// The field of a slot that `claim` gives the value of.
    pub slot_key: &'static str,
    pub claim: for<'v> fn(machine: &'v Value, pool: &'v Value) -> Option<&'v str>,
    /// The kinds that lead from a Machine's `failureDomain` to its settings.
    pub domain_kinds: &'static [&'static str],
    /// Absent if it depends on the machine.
    pub only_format: Option<Format>,
    pub adds: Provided,
}

pub(crate) struct PoolFields {
    pub kind: &'static str,
    /// The machine's field that names the pool.
    pub reference: &'static str,
    /// The pool's field that lists the slots.
    pub slots: &'static str,
}

pub(crate) const CONTRACTS: &[Contract] = &[vsphere::CONTRACT, dcs::CONTRACT, hcs::CONTRACT, baremetal::CONTRACT];

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
