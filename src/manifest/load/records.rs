//! Objects kept whole. A plan and a cluster's state turn on fields that reach no node, and so have no type here.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::diagnostic::Span;
use crate::manifest::share_namespace;
use crate::yaml::{Node, Packed};

pub(crate) type Record = Node<'static>;

impl Node<'_> {
    pub fn kind(&self) -> &str {
        self.text_at("kind").unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.text_at("metadata.name").unwrap_or_default()
    }

    pub fn name_span(&self) -> Span {
        self.at("metadata.name").map_or(self.span, |name| name.span)
    }

    pub fn namespace(&self) -> Option<&str> {
        self.text_at("metadata.namespace")
    }

    pub fn is_v1beta2(&self) -> bool {
        self.text_at("apiVersion").is_some_and(|own| own.ends_with("/v1beta2"))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.at("metadata.labels")?.get(key)?.text()
    }

    pub fn annotation(&self, key: &str) -> Option<&Self> {
        self.at("metadata.annotations")?.get(key)
    }
}

/// Values by the name and namespace of an object.
#[derive(Clone)]
pub(crate) struct Named<T>(BTreeMap<String, Vec<(Option<String>, T)>>);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Named<T> {
    pub fn get(&self, namespace: Option<&str>, name: &str) -> Option<&T> {
        let found = self.0.get(name)?.iter().filter(|(own, _)| share_namespace(own.as_deref(), namespace));
        found.min_by_key(|(own, _)| own.as_deref() != namespace).map(|(_, value)| value)
    }

    /// The value for exactly this namespace, which is made if there is none.
    pub fn entry(&mut self, namespace: Option<&str>, name: &str, make: impl FnOnce() -> T) -> &mut T {
        let values = self.0.entry(name.to_owned()).or_default();
        let index = values.iter().position(|(own, _)| own.as_deref() == namespace).unwrap_or(values.len());
        if index == values.len() {
            values.push((namespace.map(str::to_owned), make()));
        }
        &mut values[index].1
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<&str>, &str, &T)> {
        self.0
            .iter()
            .flat_map(|(name, all)| all.iter().map(|(namespace, own)| (namespace.as_deref(), name.as_str(), own)))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().flatten().map(|(_, value)| value)
    }
}

/// Cluster API's objects and its providers', Nodes, the ConfigMaps of `kube-system`, and our settings, by kind.
#[derive(Default)]
pub(crate) struct Records {
    objects: HashMap<String, Named<Arc<Record>>>,
    /// Those of the manifests' pools, which are most of a large input. A dump's pools keep theirs.
    slots: HashMap<String, Named<Arc<[Packed]>>>,
}

impl Records {
    /// Keeps `object` if it is of one of those kinds.
    pub fn add(&mut self, object: &Node<'_>) {
        let (Some(api_version), Some(kind)) = (object.text_at("apiVersion"), object.text_at("kind")) else { return };
        let is_wanted = api_version.contains("cluster.x-k8s.io/")
            || ["Node", "ClusterSettings"].contains(&kind)
            || (kind == "ConfigMap" && object.text_at("metadata.namespace").is_none_or(|own| own == "kube-system"));
        if let Some(name) = object.text_at("metadata.name").filter(|_| is_wanted) {
            let of_kind = self.objects.entry(kind.to_owned()).or_default();
            of_kind.entry(object.text_at("metadata.namespace"), name, || Arc::new(object.to_static()));
        }
    }

    pub(super) fn add_slots(&mut self, pool: &Node<'_>, slots: Vec<Node<'_>>) {
        let (Some(kind), Some(name)) = (pool.text_at("kind"), pool.text_at("metadata.name")) else { return };
        // Each tree goes as it is packed, and leaves its room to the next.
        let pack = || slots.into_iter().map(|slot| Packed::new(&slot)).collect();
        self.slots.entry(kind.to_owned()).or_default().entry(pool.text_at("metadata.namespace"), name, pack);
    }

    pub fn slots_of(&self, pool: &Record) -> Arc<[Packed]> {
        let slots = self.slots.get(pool.kind()).and_then(|pools| pools.get(pool.namespace(), pool.name()));
        slots.cloned().unwrap_or_default()
    }

    pub fn get(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<&Arc<Record>> {
        self.objects.get(kind)?.get(namespace, name)
    }

    /// The object that `reference` names. It is of `kind` unless it says otherwise.
    pub fn follow(&self, reference: &Record, kind: &str, namespace: Option<&str>) -> Option<&Arc<Record>> {
        let (kind, name) = (reference.text_at("kind").unwrap_or(kind), reference.text_at("name")?);
        self.get(kind, reference.text_at("namespace").or(namespace), name)
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Arc<Record>> {
        self.objects.get(kind).into_iter().flat_map(Named::values)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(String::as_str)
    }
}
