//! The Huawei Cloud Stack provider, whose claims are in the pool's status.

use serde_json::Value;

use super::{Contract, PoolFields, filled};
use crate::model::{Format, Provided};

pub(super) const CONTRACT: Contract = Contract {
    cluster_kind: Some("HCSCluster"),
    machine_kind: "HCSMachine",
    template_kind: "HCSMachineTemplate",
    runtime_fields: &["providerID", "serverId", "serverName", "jobId"],
    pools: &[PoolFields { kind: "HCSMachineConfigPool", reference: "configPoolRef", slots: "configs" }],
    slot_key: "hostname",
    claim,
    domain_kinds: &[],
    only_format: Some(Format::CloudConfig),
    adds: Provided { hostname: true, encryption: true, ..Provided::NOTHING },
};

fn claim<'v>(machine: &'v Value, pool: &'v Value) -> Option<&'v str> {
    let mut claims = pool["status"]["usedConfigs"].as_array()?.iter();
    filled(&claims.find(|claim| claim["machineRef"] == machine["metadata"]["name"])?["hostname"])
}
