//! How each provider behaves in a live management cluster: where its claims show, and what it adds to userdata.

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

pub(crate) const CONTRACTS: &[Contract] = &[
    Contract {
        cluster_kind: Some("VSphereCluster"),
        machine_kind: "VSphereMachine",
        template_kind: "VSphereMachineTemplate",
        runtime_fields: &["providerID"],
        pools: &[
            PoolFields { kind: "VSphereMachineConfigPool", reference: "machineConfigPoolRef", slots: "configs" },
            PoolFields { kind: "VSphereResourcePool", reference: "resourcePoolRef", slots: "resources" },
        ],
        slot_key: "hostname",
        claim: vsphere_claim,
        domain_kinds: &["VSphereDeploymentZone", "VSphereFailureDomain"],
        only_format: None,
        adds: Provided { registration: true, ..Provided::NOTHING },
    },
    Contract {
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
    },
    Contract {
        cluster_kind: Some("HCSCluster"),
        machine_kind: "HCSMachine",
        template_kind: "HCSMachineTemplate",
        runtime_fields: &["providerID", "serverId", "serverName", "jobId"],
        pools: &[PoolFields { kind: "HCSMachineConfigPool", reference: "configPoolRef", slots: "configs" }],
        slot_key: "hostname",
        claim: hcs_claim,
        domain_kinds: &[],
        only_format: Some(Format::CloudConfig),
        adds: Provided { hostname: true, encryption: true, ..Provided::NOTHING },
    },
    Contract {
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
    },
];

/// A released slot keeps its `machineRef`, and a later machine may have the same name.
fn vsphere_claim<'v>(machine: &'v Value, pool: &'v Value) -> Option<&'v str> {
    let statuses =
        ["configStatuses", "resourceStatuses"].into_iter().filter_map(|list| pool["status"][list].as_array());
    let claimed = statuses.flatten().find(|status| {
        let field = if filled(&status["machineRef"]["uid"]).is_some() { "uid" } else { "name" };
        status["state"] == "InUse" && status["machineRef"][field] == machine["metadata"][field]
    });
    filled(&claimed?["hostname"])
}

fn hcs_claim<'v>(machine: &'v Value, pool: &'v Value) -> Option<&'v str> {
    let mut claims = pool["status"]["usedConfigs"].as_array()?.iter();
    filled(&claims.find(|claim| claim["machineRef"] == machine["metadata"]["name"])?["hostname"])
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
