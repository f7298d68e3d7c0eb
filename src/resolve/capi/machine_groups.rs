//! The objects that ask for a Cluster API cluster's machines, other than its KubeadmControlPlane.

use crate::manifest::capi::rollout::Strategy;
use crate::manifest::capi::{
    CONTROL_PLANE_LABEL, CONTROL_PLANE_NAME_LABEL, DEPLOYMENT_LABEL, MachineSpec, POOL_LABEL, SET_LABEL,
};
use crate::manifest::common::{Metadata, Number, Template};
use crate::manifest::{Manifests, Object};
use crate::model::PoolRole;
use crate::yaml::Text;

/// The labels by which a Machine or MachineSet names what made it, and that kind.
const MAKERS: [(&str, &str); 4] = [
    (CONTROL_PLANE_NAME_LABEL, "KubeadmControlPlane"),
    (DEPLOYMENT_LABEL, "MachineDeployment"),
    (POOL_LABEL, "MachinePool"),
    (SET_LABEL, "MachineSet"),
];

/// Machines that are alike.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a> {
    pub kind: GroupKind,
    pub name: &'a Text,
    pub namespace: Option<&'a str>,
    pub cluster: &'a Text,
    pub replicas: Option<Number>,
    /// The machines' own.
    pub metadata: &'a Metadata,
    pub machine: Option<&'a MachineSpec>,
    /// Only a deployment has one.
    pub strategy: Option<&'a Strategy>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroupKind {
    Deployment,
    Set,
    Pool,
    Machine,
}

impl<'a> Group<'a> {
    /// What a controller made from another object is left to that object.
    pub fn all(manifests: &'a Manifests) -> impl Iterator<Item = Self> {
        let deployments = manifests.deployments.iter().map(|object| {
            let spec = &object.spec;
            let group = Self::new(GroupKind::Deployment, object, &spec.cluster_name, spec.replicas, &spec.template);
            Self { strategy: Some(&spec.strategy), ..group }
        });
        let sets = manifests.machine_sets.iter().filter(|object| maker(object).is_none()).map(|object| {
            Self::new(GroupKind::Set, object, &object.spec.cluster_name, object.spec.replicas, &object.spec.template)
        });
        let pools = manifests.machine_pools.iter().map(|object| {
            Self::new(GroupKind::Pool, object, &object.spec.cluster_name, object.spec.replicas, &object.spec.template)
        });
        let machines = manifests.machines.iter().filter(|object| maker(object).is_none()).map(|object| Self {
            kind: GroupKind::Machine,
            name: &object.name,
            namespace: object.namespace(),
            cluster: if object.spec.cluster_name.is_empty() { &object.name } else { &object.spec.cluster_name },
            replicas: None,
            metadata: &object.metadata,
            machine: Some(&object.spec),
            strategy: None,
        });
        deployments.chain(sets).chain(pools).chain(machines)
    }

    fn new<Spec>(
        kind: GroupKind,
        object: &'a Object<Spec>,
        cluster: &'a Text,
        replicas: Option<Number>,
        template: &'a Template<Option<MachineSpec>>,
    ) -> Self {
        let (name, namespace) = (&object.name, object.namespace());
        Self {
            kind,
            name,
            namespace,
            cluster,
            replicas,
            metadata: &template.metadata,
            machine: template.spec.as_ref(),
            strategy: None,
        }
    }

    pub fn role(&self) -> PoolRole {
        let is_labelled = self.kind == GroupKind::Machine && self.metadata.labels.get(CONTROL_PLANE_LABEL).is_some();
        if is_labelled { PoolRole::ControlPlane } else { PoolRole::Worker }
    }
}

/// The kind and name of the object that a controller made this one for.
pub(crate) fn maker<Spec>(object: &Object<Spec>) -> Option<(&str, &Text)> {
    let labelled = MAKERS.iter().find_map(|&(label, kind)| Some((kind, object.metadata.labels.get(label)?)));
    let mut owners = object.metadata.owner_references.iter();
    // A Cluster adopts what users write.
    let owner = owners
        .find_map(|owner| Some((owner.kind.as_ref().filter(|kind| kind.value != "Cluster")?.as_str(), &owner.name)));
    // A set of the user's has its own name in that label.
    labelled.filter(|(_, name)| name.value != object.name.value).or(owner)
}
