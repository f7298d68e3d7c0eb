//! Sorts documents by kind and reads each into its type.

use std::collections::hash_map::{Entry, HashMap};

use serde::de::DeserializeOwned;

use super::common::{ApiEndpoint, Metadata, Templated};
use super::kubeadm::KubeadmConfigSpec;
use super::{Object, Secret, Store, cluster_api, dcs, hcs, node, vsphere};
use crate::diagnostic::{Code, Finding, Findings, Severity, Sources, Span, closest};
use crate::yaml::{Decoded, Node, Parser, Text, decode};

const OWN: &str = "capiler.dev";
const CORE: &str = "cluster.x-k8s.io";
const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io";
const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

macro_rules! manifests {
    ($($field:ident: $spec:ty = $group:ident / $($kind:literal)|+,)*) => {
        /// Every object that matters, by kind.
        #[derive(Default)]
        pub(crate) struct Manifests {
            $(pub $field: Store<$spec>,)*
            pub secrets: Store<Secret>,
            /// The endpoints of other providers' cluster kinds, by kind.
            pub other_endpoints: HashMap<String, Store<ApiEndpoint>>,
            /// Whether a document was unreadable, so that anything missing may have been in it.
            pub incomplete: bool,
        }

        const KINDS: &[(&str, &str)] = &[$($(($group, $kind),)+)*];

        impl Manifests {
            fn add_known(&mut self, document: &Document<'_>, findings: &mut Findings) {
                match document.kind.as_str() {
                    $($($kind)|+ => document.read_into(&mut self.$field, findings),)*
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
    clusters: cluster_api::ClusterSpec = CORE / "Cluster",
    deployments: cluster_api::DeploymentSpec = CORE / "MachineDeployment",
    control_planes: cluster_api::ControlPlaneSpec = CONTROL_PLANE / "KubeadmControlPlane",
    config_templates: Templated<KubeadmConfigSpec> = BOOTSTRAP / "KubeadmConfigTemplate",
    vsphere_clusters: vsphere::ClusterSpec = INFRASTRUCTURE / "VSphereCluster",
    vsphere_templates: Templated<vsphere::MachineSpec> = INFRASTRUCTURE / "VSphereMachineTemplate",
    vsphere_pools: vsphere::PoolSpec = INFRASTRUCTURE / "VSphereMachineConfigPool" | "VSphereResourcePool",
    vsphere_zones: vsphere::DeploymentZoneSpec = INFRASTRUCTURE / "VSphereDeploymentZone",
    vsphere_domains: vsphere::FailureDomainSpec = INFRASTRUCTURE / "VSphereFailureDomain",
    dcs_clusters: dcs::ClusterSpec = INFRASTRUCTURE / "DCSCluster",
    dcs_templates: Templated<dcs::MachineSpec> = INFRASTRUCTURE / "DCSMachineTemplate",
    dcs_pools: dcs::PoolSpec = INFRASTRUCTURE / "DCSIpHostnamePool",
    hcs_clusters: hcs::ClusterSpec = INFRASTRUCTURE / "HCSCluster",
    hcs_templates: Templated<hcs::MachineSpec> = INFRASTRUCTURE / "HCSMachineTemplate",
    hcs_pools: hcs::PoolSpec = INFRASTRUCTURE / "HCSMachineConfigPool",
}

/// Reads all sources, and marks their secrets so that no excerpt shows them.
pub(crate) fn load(sources: &mut Sources, findings: &mut Findings) -> Manifests {
    sources.rejected().iter().cloned().for_each(|finding| findings.push(finding));
    let mut parser = Parser::default();
    let roots: Vec<_> = sources.files().iter().flat_map(|file| parser.parse(file, findings)).collect();
    let mut loader = Loader { manifests: Manifests::default(), seen: HashMap::new(), hidden: Vec::new(), findings };
    roots.iter().for_each(|root| loader.add(root));

    let Loader { mut manifests, hidden, .. } = loader;
    manifests.incomplete |= parser.skipped_some || !sources.rejected().is_empty();
    drop(roots);
    sources.hide([parser.secret_spans, hidden].concat());
    manifests
}

struct Loader<'n, 'f> {
    manifests: Manifests,
    /// By kind, namespace and name.
    seen: HashMap<(String, Option<&'n str>, String), Document<'n>>,
    /// Documents of no kind, of which any part may be a secret.
    hidden: Vec<Span>,
    findings: &'f mut Findings,
}

impl<'n> Loader<'n, '_> {
    fn add(&mut self, root: &'n Node<'n>) {
        let is_list = root.get("kind").and_then(Node::text).is_some_and(|kind| kind.ends_with("List"));
        if let Some(items) = root.get("items").filter(|_| is_list).unwrap_or(root).items() {
            return items.iter().for_each(|item| self.add(item));
        }
        if let Err(finding) = self.add_object(root) {
            if root.get("kind").is_none() {
                self.hidden.push(root.span);
            }
            self.manifests.incomplete |= finding.is_error();
            self.findings.push(finding);
        }
    }

    fn add_object(&mut self, root: &'n Node<'n>) -> Result<(), Finding> {
        let (api_version, kind) = type_of(root)?;
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", &api_version));
        let is_secret = (group, kind.as_str()) == ("", "Secret");
        let is_known = KINDS.contains(&(group, &kind));
        let other_endpoint = root.get("spec").and_then(|spec| spec.get("controlPlaneEndpoint"));
        if !is_known && !is_secret {
            refuse_near_miss(root, group, &api_version, &kind)?;
            if group != INFRASTRUCTURE || other_endpoint.is_none() {
                return Ok(());
            }
        }
        let expected = if group == OWN { "v1" } else { "v1beta1" };
        if is_known && version != expected {
            let message = format!("{kind} is read at `{group}/{expected}`, not at `{version}`");
            return Err(Finding::error(Code::Unsupported, api_version.span, message)
                .help(format!("write it in the `{expected}` form")));
        }

        let unknown_fields = if group == OWN { Severity::Error } else { Severity::Warning };
        let document = Document::new(root, kind, unknown_fields)?;
        let key = (document.kind.value.clone(), document.namespace, document.name.value.clone());
        let document = match self.seen.entry(key) {
            Entry::Occupied(first) => return document.repeats(first.get()),
            Entry::Vacant(entry) => entry.insert(document),
        };
        if is_secret {
            let secret = document.secret(self.findings);
            document.insert(&mut self.manifests.secrets, secret, self.findings);
        } else if is_known {
            self.manifests.add_known(document, self.findings);
        } else if let Some(endpoint) = other_endpoint {
            let store = self.manifests.other_endpoints.entry(document.kind.value.clone()).or_default();
            document.insert(store, document.part(endpoint, "controlPlaneEndpoint", self.findings), self.findings);
        }
        Ok(())
    }
}

fn text_at(node: Option<&Node<'_>>) -> Option<Text> {
    node.and_then(|node| Some(Text::new(node.text().filter(|text| !text.is_empty())?, node.span)))
}

fn type_of(root: &Node<'_>) -> Result<(Text, Text), Finding> {
    let start = Span { start: root.span.start, end: root.span.start };
    let lacks = |field| {
        Finding::error(Code::InvalidObject, start, format!("this object has no `{field}`"))
            .help(format!("add `{field}`, or remove a stray `---` above"))
    };
    match (text_at(root.get("apiVersion")), text_at(root.get("kind"))) {
        (Some(api_version), Some(kind)) => Ok((api_version, kind)),
        (Some(_), None) => Err(lacks("kind")),
        (None, None) if ["metadata", "spec", "data", "stringData"].iter().all(|key| root.get(key).is_none()) => {
            Err(Finding::warning(Code::InvalidObject, start, "this is not a Kubernetes object, and is skipped")
                .help("leave it out of the input"))
        }
        (None, _) => Err(lacks("apiVersion")),
    }
}

/// Unrelated kinds are skipped, but one that may stand for machines must not vanish in silence.
fn refuse_near_miss(root: &Node<'_>, group: &str, api_version: &Text, kind: &Text) -> Result<(), Finding> {
    let misspelt_group = |&&(known, name): &&(&str, &str)| {
        name == kind.value && (closest(group, [known]).is_some() || group.ends_with(CORE) || group.is_empty())
    };
    if let Some((known, _)) = KINDS.iter().find(misspelt_group) {
        let message = format!("there is no {kind} in `{api_version}`");
        return Err(
            Finding::error(Code::UnknownKind, api_version.span, message).help(format!("its group is `{known}`"))
        );
    }
    let in_group = || KINDS.iter().filter(|(known, _)| *known == group).map(|(_, name)| *name);
    // Other providers' kinds share the infrastructure group, and a reference to a misspelt one fails anyway.
    if group == OWN || (group != INFRASTRUCTURE && closest(kind, in_group()).is_some()) {
        let finding = Finding::error(Code::UnknownKind, kind.span, format!("`{group}` has no kind `{kind}`"));
        return Err(finding.suggest(kind, in_group(), "use `NodeCluster`, `NodePool` or `ClusterSettings`"));
    }
    let is_generated = root.get("metadata").and_then(|metadata| metadata.get("ownerReferences")).is_some();
    if group == CORE && (kind.value == "MachinePool" || (kind.value == "Machine" && !is_generated)) {
        return Err(Finding::error(Code::Unsupported, kind.span, format!("a {kind} of its own is not read"))
            .help("describe these machines with a KubeadmControlPlane or a MachineDeployment"));
    }
    Ok(())
}

/// An object of a kind that we read.
struct Document<'n> {
    root: &'n Node<'n>,
    kind: Text,
    name: Text,
    namespace: Option<&'n str>,
    unknown_fields: Severity,
}

impl<'n> Document<'n> {
    fn new(root: &'n Node<'n>, kind: Text, unknown_fields: Severity) -> Result<Self, Finding> {
        let metadata = |field| root.get("metadata").and_then(|metadata| metadata.get(field));
        let name = text_at(metadata("name")).ok_or_else(|| {
            Finding::error(Code::InvalidObject, kind.span, format!("this {kind} has no `metadata.name`"))
                .help("name it, and check that the file is not cut short")
        })?;
        let namespace = metadata("namespace").and_then(Node::text).filter(|namespace| !namespace.is_empty());
        Ok(Self { root, kind, name, namespace, unknown_fields })
    }

    /// The same object twice is harmless. Two versions of it are not.
    fn repeats(&self, first: &Self) -> Result<(), Finding> {
        if self.root.same_as(first.root) {
            return Ok(());
        }
        let message = format!("there are two different {}s named `{}`", self.kind, self.name);
        Err(Finding::error(Code::DuplicateObject, self.name.span, message)
            .related(first.name.span, "the other is here")
            .help("rename or remove one"))
    }

    fn part<T: DeserializeOwned>(&self, node: &Node<'_>, field: &str, findings: &mut Findings) -> Option<T> {
        match decode(node, field, self.unknown_fields, findings) {
            Decoded::Usable(value) => Some(value),
            Decoded::Broken => None,
        }
    }

    fn optional_part<T: DeserializeOwned + Default>(&self, field: &str, findings: &mut Findings) -> Option<T> {
        self.root.get(field).map_or_else(|| Some(T::default()), |node| self.part(node, field, findings))
    }

    fn read_into<Spec: DeserializeOwned>(&self, store: &mut Store<Spec>, findings: &mut Findings) {
        self.part::<Envelope>(self.root, &self.kind, findings);
        let spec = self.root.get("spec").ok_or_else(|| {
            let message = format!("{} `{}` has no `spec`", self.kind, self.name);
            Finding::error(Code::MissingField, self.name.span, message).help("add it, level with `metadata`")
        });
        let spec = findings.take(spec).and_then(|spec| self.part(spec, "spec", findings));
        self.insert(store, spec, findings);
    }

    fn secret(&self, findings: &mut Findings) -> Option<Secret> {
        let sops = self.root.get("sops").map(|_| self.name.span);
        let (data, string_data) = (self.optional_part("data", findings)?, self.optional_part("stringData", findings)?);
        Some(Secret { data, string_data, sops })
    }

    fn insert<Spec>(&self, store: &mut Store<Spec>, spec: Option<Spec>, findings: &mut Findings) {
        match (self.optional_part::<Metadata>("metadata", findings), spec) {
            (Some(metadata), Some(spec)) => store.insert(Object { name: self.name.clone(), metadata, spec }),
            _ => store.insert_broken(self.namespace, &self.name),
        }
    }
}

shapes! {
    /// Read only to report fields that have slipped out of `spec`.
    struct Envelope {}
    inert { apiVersion, kind, metadata, spec, status }
}
