//! What each topology has become, for the next expansion to start from. An object that exists keeps its name, and a
//! worker that is held back keeps everything.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::topology::WorkerKind;
use crate::manifest::capi::{CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL, OWNER_LABELS};
use crate::manifest::{Named, Record, Records};
use crate::yaml::Node;

/// By the Clusters.
#[derive(Default)]
pub(crate) struct Topologies(pub(super) Named<Past>);

pub(super) enum Past {
    /// It has no topology.
    WrittenOut,
    /// Its generated objects were in the input.
    Given,
    /// It cannot be expanded.
    LeftOut,
    Expanded(Applied),
    /// Only the names and versions are known.
    Observed(Applied),
}

#[derive(Default)]
pub(super) struct Applied {
    pub version: String,
    /// The class's namespace and name.
    pub class: (Option<String>, String),
    /// The group and kind of each template that must keep them, by the field that refers to it.
    pub kinds: Arc<BTreeMap<String, String>>,
    pub infrastructure: Option<String>,
    pub variables: Vec<(String, Record)>,
    pub owners: BTreeMap<OwnerKey, AppliedOwner>,
}

/// A worker's kind and its name in the topology. Nothing for the control plane.
pub(super) type OwnerKey = Option<(WorkerKind, String)>;

#[derive(Clone, Default)]
pub(super) struct AppliedOwner {
    pub name: String,
    pub class: String,
    /// What it runs, if the state says. The topology's version may not have reached it.
    pub running: Option<String>,
    /// Whether an annotation would keep a new version from it.
    pub is_held: bool,
    pub machine_kind: Option<String>,
    pub templates: [Option<Copy>; 2],
    pub overrides: Vec<(String, Record)>,
    pub objects: Vec<Record>,
    pub origin: Origin,
}

/// A machine template, or a bootstrap template.
#[derive(Clone)]
pub(super) struct Copy {
    pub name: String,
    /// Of what it holds. Nothing if that is not known, and is taken to be what the manifests give.
    pub digest: Option<String>,
}

/// What a plan must know of an owner that a topology makes.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// Workers take a new version in turns, which count from 1.
    pub turn: Option<usize>,
    /// The versions at which it stops on its way to a new one.
    pub stops: Vec<String>,
    /// Those of the variables that its patches read which have changed.
    pub changed_variables: Vec<String>,
}

impl Topologies {
    /// The names that a management cluster has given, from whichever objects of it are in the state.
    pub fn observe(records: &Records) -> Self {
        let mut clusters = BTreeMap::<_, Applied>::new();
        let mut machines: Vec<_> = records.all("Machine").collect();
        machines.sort_by_key(|machine| machine.text_at("metadata.creationTimestamp"));
        let owners =
            ["KubeadmControlPlane", "MachineDeployment", "MachinePool"].into_iter().flat_map(|kind| records.all(kind));
        // The newest Machine speaks for an owner that is not there itself.
        for object in
            machines.into_iter().chain(owners).filter(|own| own.label("topology.cluster.x-k8s.io/owned").is_some())
        {
            let (Some(cluster), Some((key, owner))) =
                (object.label(CLUSTER_NAME_LABEL), observe_owner(records, object))
            else {
                continue;
            };
            clusters.entry((object.namespace(), cluster)).or_default().owners.insert(key, owner);
        }
        let mut topologies = Self::default();
        for ((namespace, name), mut applied) in clusters {
            let cluster = records.get("Cluster", namespace, name);
            applied.infrastructure =
                cluster.and_then(|own| own.text_at("spec.infrastructureRef.name")).map(str::to_owned);
            topologies.0.entry(namespace, name, || Past::Observed(applied));
        }
        topologies
    }

    pub(super) fn of(&self, cluster: &Node<'_>) -> Option<&Past> {
        self.0.get(cluster.namespace(), cluster.name())
    }

    pub(super) fn set(&mut self, cluster: &Node<'_>, past: Past) {
        *self.0.entry(cluster.namespace(), cluster.name(), || Past::LeftOut) = past;
    }

    /// The namespace and name of each.
    pub fn left_out(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.0.iter().filter(|(.., past)| matches!(past, Past::LeftOut)).map(|(namespace, name, _)| (namespace, name))
    }

    /// By the names of the owners.
    pub fn origins(&self, namespace: Option<&str>, cluster: &str) -> BTreeMap<&str, &Origin> {
        let owners = self
            .0
            .get(namespace, cluster)
            .and_then(Past::applied)
            .into_iter()
            .flat_map(|applied| applied.owners.values());
        owners.map(|owner| (owner.name.as_str(), &owner.origin)).collect()
    }
}

impl std::fmt::Debug for Topologies {
    /// Names only: variables may hold secrets.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|(_, name, _)| name)).finish()
    }
}

impl Past {
    pub fn applied(&self) -> Option<&Applied> {
        if let Self::Expanded(applied) | Self::Observed(applied) = self { Some(applied) } else { None }
    }
}

fn observe_owner(records: &Records, object: &Record) -> Option<(OwnerKey, AppliedOwner)> {
    let worker = WorkerKind::ALL.into_iter().find_map(|kind| Some((kind, object.label(kind.label())?.to_owned())));
    let first_of = |paths: &[&str]| paths.iter().find_map(|path| object.text_at(path));
    let (name, templates) = if object.kind() == "Machine" {
        object.label(CONTROL_PLANE_LABEL).or(worker.as_ref().map(|_| ""))?;
        let cloned_from = |path| {
            records
                .follow(object.at(path)?, "", object.namespace())?
                .annotation("cluster.x-k8s.io/cloned-from-name")?
                .text()
        };
        (
            OWNER_LABELS.into_iter().find_map(|label| object.label(label))?,
            ["spec.infrastructureRef", "spec.bootstrap.configRef"].map(cloned_from),
        )
    } else {
        let machine = first_of(&[
            "spec.template.spec.infrastructureRef.name",
            "spec.machineTemplate.spec.infrastructureRef.name",
            "spec.machineTemplate.infrastructureRef.name",
        ]);
        (object.name(), [machine, object.text_at("spec.template.spec.bootstrap.configRef.name")])
    };
    let owner = AppliedOwner {
        name: name.to_owned(),
        running: first_of(&["spec.version", "spec.template.spec.version"])
            .map(|own| format!("v{}", own.trim_start_matches('v'))),
        templates: templates.map(|name| Some(Copy { name: name?.to_owned(), digest: None })),
        ..AppliedOwner::default()
    };
    Some((worker, owner))
}
