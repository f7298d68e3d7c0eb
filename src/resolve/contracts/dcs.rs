//! The Huawei DCS provider, whose claims are in each machine's status.

use super::{Contract, PoolFields, filled};
use crate::model::{Format, Provided};

pub(super) const CONTRACT: Contract = Contract {
    cluster_kind: Some("DCSCluster"),
    machine_kind: "DCSMachine",
    template_kind: "DCSMachineTemplate",
    runtime_fields: &["providerID", "vmUrn"],
    pools: &[PoolFields { kind: "DCSIpHostnamePool", reference: "ipHostPoolRef", slots: "pool" }],
    slot_key: "ip",
    claim: |machine, _| filled(&machine["status"]["networkConfig"]["ip"]),
    domain_kinds: &[],
    only_format: Some(Format::Ignition),
    adds: Provided {
        encryption: true,
        files: &["/etc/hostname", "/etc/resolv.conf", "/etc/NetworkManager/conf.d/90-capiler.conf"],
        ..Provided::NOTHING
    },
};
