//! The bare-metal provider, of which we read only the claim.

use super::{Contract, filled};
use crate::model::Provided;

pub(super) const CONTRACT: Contract = Contract {
    cluster_kind: None,
    machine_kind: "BaremetalMachine",
    template_kind: "BaremetalMachineTemplate",
    runtime_fields: &[],
    pools: &[],
    slot_key: "name",
    claim: |machine, _| filled(&machine["status"]["machineInventoryRef"]["name"]),
    domain_kinds: &[],
    only_format: None,
    adds: Provided::NOTHING,
};
