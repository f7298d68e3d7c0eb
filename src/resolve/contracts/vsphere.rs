//! The vSphere provider, whose claims are in the pool's status.

use serde_json::Value;

use super::{Contract, PoolFields, filled};
use crate::model::Provided;

pub(super) const CONTRACT: Contract = Contract {
    cluster_kind: Some("VSphereCluster"),
    machine_kind: "VSphereMachine",
    template_kind: "VSphereMachineTemplate",
    runtime_fields: &["providerID"],
    pools: &[
        PoolFields { kind: "VSphereMachineConfigPool", reference: "machineConfigPoolRef", slots: "configs" },
        PoolFields { kind: "VSphereResourcePool", reference: "resourcePoolRef", slots: "resources" },
    ],
    slot_key: "hostname",
    claim,
    domain_kinds: &["VSphereDeploymentZone", "VSphereFailureDomain"],
    only_format: None,
    adds: Provided { registration: true, ..Provided::NOTHING },
};

/// A released slot keeps its `machineRef`, and a later machine may have the same name.
fn claim<'v>(machine: &'v Value, pool: &'v Value) -> Option<&'v str> {
    let statuses =
        ["configStatuses", "resourceStatuses"].into_iter().filter_map(|list| pool["status"][list].as_array());
    let claimed = statuses.flatten().find(|status| {
        let field = if filled(&status["machineRef"]["uid"]).is_some() { "uid" } else { "name" };
        status["state"] == "InUse" && status["machineRef"][field] == machine["metadata"][field]
    });
    filled(&claimed?["hostname"])
}
