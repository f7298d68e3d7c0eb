//! What Cluster API and a provider compare when manifests change. None of it reaches a node.
//!
//! A provider's own fields stay as they are written, and its [`Lifecycle`] says what each of them means.

mod lifecycle;
mod owner;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use lifecycle::*;
pub(crate) use owner::*;

use crate::diagnostic::Span;
use crate::manifest::SlotKey;
pub(crate) use crate::manifest::capi::convert::config_spec_path;
pub(crate) use crate::manifest::capi::schema::refusals as schema_refusals;
pub(crate) use crate::manifest::{Named, share_namespace};
use crate::model::{AbsolutePath, Member};
use crate::release::ProviderVersion;
use crate::slots::Retention;
use crate::yaml::{Node, Packed, Text};

/// A provider's fields.
pub(crate) type Fields = Node<'static>;

/// All of it in one set of manifests, but for what each pool's [`Owner`] holds.
#[derive(Default)]
pub(crate) struct Objects {
    pub clusters: Named<Management>,
    /// By kind. These two have what no cluster refers to as well.
    pub slot_pools: HashMap<&'static str, Named<Arc<SlotPool>>>,
    pub all: HashMap<String, Named<Arc<Fields>>>,
    /// The providers' objects, other than pools, that no cluster leads to.
    pub unclaimed: Vec<Arc<Fields>>,
    pub unused_pools: Vec<Arc<SlotPool>>,
}

impl Objects {
    /// This set's version of a pool of the other.
    pub fn slot_pool(&self, other: &SlotPool) -> Option<&SlotPool> {
        Some(self.slot_pools.get(other.kind)?.get(other.namespace(), other.name())?)
    }

    /// The same for any object.
    pub fn namesake(&self, other: &Fields) -> Option<&Fields> {
        Some(self.all.get(other.kind())?.get(other.namespace(), other.name())?)
    }

    pub fn has(&self, Template(other): &Template) -> bool {
        self.namesake(other).is_some()
    }
}

/// A Cluster and its provider's cluster object.
pub(crate) struct Management {
    pub infrastructure_kind: String,
    /// Nothing for a provider that we do not know.
    pub lifecycle: Option<&'static Lifecycle>,
    /// Nothing stands for the newest.
    pub provider_version: Option<ProviderVersion>,
    /// `controlPlaneLoadBalancer`, which is empty at the object's name if it is left out.
    pub balancer: Option<Fields>,
    /// The platform's registry, if the provider takes add-ons' images from it.
    pub registry: Option<String>,
    /// The version of the Kube-OVN chart that the provider installs.
    pub cni: Option<Text>,
    /// Whether control planes are kept on separate hosts.
    pub spreads_control_planes: bool,
    /// The providers' objects, other than pools, that it leads to.
    pub parts: Vec<Arc<Fields>>,
}

/// An object that a pool's owner refers to.
pub(crate) struct Template(pub Arc<Fields>);

impl Template {
    pub fn kind(&self) -> &str {
        self.0.kind()
    }

    pub fn name(&self) -> &str {
        self.0.name()
    }

    pub fn span(&self) -> Span {
        self.0.name_span()
    }

    /// Whether a GitOps tool is told to delete it and make it anew, where an edit is refused.
    pub fn is_made_anew(&self) -> bool {
        let annotation = |key| self.0.annotation(key).and_then(Node::text).unwrap_or_default();
        let has_option =
            |option| annotation("argocd.argoproj.io/sync-options").split(',').any(|own| own.trim() == option);
        (has_option("Force=true") && has_option("Replace=true"))
            || annotation("kustomize.toolkit.fluxcd.io/force").eq_ignore_ascii_case("enabled")
    }

    /// What it stamps out. A hand-written Machine refers to the thing itself.
    pub fn spec(&self) -> Option<&Fields> {
        self.0.at("spec.template.spec").or(self.0.get("spec"))
    }
}

/// A provider's pool of slots.
pub(crate) struct SlotPool {
    /// In today's spelling.
    pub kind: &'static str,
    /// Without its slots.
    pub object: Arc<Fields>,
    pub entries: Arc<[Packed]>,
    /// One for each entry.
    pub keys: Vec<Option<Box<str>>>,
    pub key: SlotKey,
    pub retention: Retention,
    pub lifecycle: &'static Lifecycle,
}

impl SlotPool {
    pub fn name(&self) -> &str {
        self.object.name()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object.namespace()
    }

    pub fn span(&self) -> Span {
        self.object.name_span()
    }

    /// Each slot, after its key.
    pub fn slots(&self) -> impl Iterator<Item = (&str, &Packed)> {
        self.keys.iter().zip(&*self.entries).filter_map(|(key, entry)| Some((key.as_deref()?, entry)))
    }

    pub fn by_key(&self) -> HashMap<&str, &Packed> {
        self.slots().collect()
    }

    pub fn key_of(&self, member: &Member) -> String {
        let address = || Some(member.slot.as_ref()?.nics.first()?.addresses.first()?.addr().to_string());
        (self.key == SlotKey::Address).then(address).flatten().unwrap_or_else(|| member.name.to_string())
    }
}

impl DiskList {
    pub fn path_of(&self, disk: &Fields) -> Option<String> {
        AbsolutePath::parse(&Text::new(disk.text_at(self.mount_path)?, disk.span)).ok().map(|path| path.to_string())
    }
}
