//! The kinds that are read, and the type that each is read into.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};

use super::common::Templated;
use super::kubeadm::KubeadmConfigSpec;
use super::load::document::Document;
use super::load::survey::Survey;
use super::own::{catalog, node};
use super::{Foreign, ProviderKind, ProviderKinds, Secret, Store, capi};
use crate::diagnostic::{Findings, Span, closest};
use crate::yaml::Node;

pub(super) const OWN: &str = "capiler.dev";
pub(crate) const CORE: &str = "cluster.x-k8s.io";
const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io";
const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
pub(super) const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

/// Whether it is our own, Cluster API's or a provider's.
pub(super) fn is_cluster_group(group: &str) -> bool {
    group == OWN || group.ends_with(CORE)
}

/// Whether a group, with or without its version, is one that a provider has to itself, as vSphere's supervisor mode does.
pub(crate) fn is_providers_own(group: &str) -> bool {
    group.split_once(INFRASTRUCTURE).is_some_and(|(own, _)| own.ends_with('.'))
}

/// Other providers' kinds are as near as `NodeadmConfig`.
pub(crate) fn misspelt_kind<'k>(kind: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    closest(kind, known).filter(|meant| strsim::osa_distance(&kind.to_lowercase(), &meant.to_lowercase()) <= 2)
}

impl Node<'_> {
    /// An object's or a reference's API group. Kubernetes' core group is the empty one.
    pub fn group(&self) -> &str {
        let of_version = || Some(self.text_at("apiVersion")?.rsplit_once('/')?.0);
        self.text_at("apiGroup").or_else(of_version).unwrap_or_default()
    }
}

macro_rules! manifests {
    ($($field:ident: $spec:ty = $group:ident / $kind:literal,)*) => {
        /// Every object that matters, by kind.
        #[derive(Default)]
        pub(crate) struct Manifests {
            $(pub $field: Store<$spec>,)*
            pub(super) of_providers: HashMap<TypeId, Box<dyn Any + Send>>,
            pub secrets: Store<Secret>,
            /// Other providers' objects, by kind.
            pub foreign: HashMap<String, Store<Foreign>>,
            /// Where the Clusters are named whose status says that they run.
            pub running: HashSet<Span>,
            /// Whether there is a ClusterClass, which is worth checking without any cluster.
            pub has_class: bool,
            pub survey: Survey,
            /// Whether a document was unreadable, so that anything missing may have been in it.
            pub incomplete: bool,
        }

        const KINDS: &[(&str, &str)] = &[$(($group, $kind),)*];

        impl Manifests {
            fn add_own(&mut self, document: &Document<'_>, findings: &mut Findings) {
                match document.kind.as_str() {
                    $($kind => document.read_into(&mut self.$field, findings),)*
                    _ => {}
                }
            }
        }
    };
}

manifests! {
    node_clusters: node::NodeClusterSpec = OWN / "NodeCluster",
    node_pools: node::NodePoolSpec = OWN / "NodePool",
    settings: node::ClusterSettingsSpec = OWN / "ClusterSettings",
    catalogs: catalog::CatalogSpec = OWN / "Catalog",
    clusters: capi::ClusterSpec = CORE / "Cluster",
    deployments: capi::DeploymentSpec = CORE / "MachineDeployment",
    machine_sets: capi::SetSpec = CORE / "MachineSet",
    machine_pools: capi::MachinePoolSpec = CORE / "MachinePool",
    machines: capi::MachineSpec = CORE / "Machine",
    configs: KubeadmConfigSpec = BOOTSTRAP / "KubeadmConfig",
    control_planes: capi::ControlPlaneSpec = CONTROL_PLANE / "KubeadmControlPlane",
    config_templates: Templated<KubeadmConfigSpec> = BOOTSTRAP / "KubeadmConfigTemplate",
}

/// The kinds above, and those of the providers.
pub(crate) struct Kinds(Vec<&'static ProviderKinds>);

impl Kinds {
    pub fn with(of_providers: impl Iterator<Item = &'static ProviderKinds>) -> Self {
        Self(of_providers.collect())
    }

    fn of_providers(&self) -> impl Iterator<Item = &'static ProviderKind> + Clone {
        self.0.iter().flat_map(|kinds| kinds.all())
    }

    /// Takes the slots out of a provider's pool.
    pub(super) fn take_slots<'a>(&self, object: &mut Node<'a>) -> Option<Vec<Node<'a>>> {
        let kind = object.text_at("kind")?;
        let kinds = self.0.iter().find(|kinds| kinds.pools.iter().any(|pool| pool.kind.name == kind))?;
        object.remove(&kinds.slots_path(object)?)?.into_items().ok()
    }

    /// Each with its group.
    pub(super) fn all(&self) -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
        KINDS.iter().copied().chain(self.of_providers().map(|kind| (INFRASTRUCTURE, kind.name)))
    }

    pub(super) fn contains(&self, group: &str, kind: &str) -> bool {
        self.all().any(|known| known == (group, kind))
    }

    /// The group in which we know an object's kind, if its own looks like a mistake for that.
    pub(super) fn meant_group(&self, object: &Node<'_>) -> Option<&'static str> {
        let (group, kind) = (object.group(), object.text_at("kind")?);
        let is_meant = |&(known, _): &(&str, &str)| {
            // Another project may have a Cluster or a Machine. Kubernetes' own groups have no dot.
            let is_providers = known == INFRASTRUCTURE && is_providers_own(group);
            let is_mistaken = || closest(group, [known]).is_some() || group.ends_with(CORE) || !group.contains('.');
            !is_providers && (is_mistaken() || object.at("spec.template.spec.bootstrap.configRef").is_some())
        };
        self.all().filter(|&(_, name)| name == kind).find(is_meant).map(|(known, _)| known)
    }

    pub(super) fn read(&self, document: &Document<'_>, manifests: &mut Manifests, findings: &mut Findings) {
        match self.of_providers().find(|kind| kind.name == document.kind.value) {
            Some(kind) => (kind.read)(document, manifests, findings),
            None => manifests.add_own(document, findings),
        }
    }
}
