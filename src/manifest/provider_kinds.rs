//! The kinds of an infrastructure provider. Their types are the provider's own, so a store is found by its type.

use std::any::{Any, TypeId};

use serde::de::DeserializeOwned;

use super::load::document::Document;
use super::{Manifests, Store};
use crate::diagnostic::Findings;
use crate::yaml::Node;

pub(crate) struct ProviderKinds {
    pub cluster: ProviderKind,
    pub template: ProviderKind,
    /// Today's spelling is first.
    pub pools: &'static [PoolKind],
    pub slot_key: SlotKey,
    /// The kinds that lead from a Machine's `failureDomain` to its settings.
    pub domains: &'static [ProviderKind],
}

pub(crate) struct PoolKind {
    pub kind: ProviderKind,
    /// The machine's field that names the pool.
    pub reference: &'static str,
    /// The pool's field that lists the slots.
    pub slots: &'static str,
}

/// What a provider knows a slot by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlotKey {
    Hostname,
    Address,
}

pub(crate) struct ProviderKind {
    pub name: &'static str,
    pub(super) read: fn(&Document<'_>, &mut Manifests, &mut Findings),
    /// Whether the input has one, in a namespace and by a name.
    pub has: fn(&Manifests, Option<&str>, &str) -> bool,
}

impl ProviderKinds {
    pub fn all(&self) -> impl Iterator<Item = &ProviderKind> + Clone {
        [&self.cluster, &self.template].into_iter().chain(self.pools.iter().map(|pool| &pool.kind)).chain(self.domains)
    }

    /// The path of a pool object's slots. Either spelling of the kind may have either field.
    pub fn slots_path(&self, pool: &Node<'_>) -> Option<String> {
        self.pools.iter().map(|kind| format!("spec.{}", kind.slots)).find(|path| pool.at(path).is_some())
    }
}

impl SlotKey {
    pub fn field(self) -> &'static str {
        if self == Self::Address { "ip" } else { "hostname" }
    }
}

impl ProviderKind {
    pub const fn of<Spec: DeserializeOwned + 'static + Send>(name: &'static str) -> Self {
        Self {
            name,
            read: |document, manifests, findings| {
                let store = manifests.of_providers.entry(TypeId::of::<Spec>());
                let store: &mut dyn Any = &mut **store.or_insert_with(|| Box::new(Store::<Spec>::new()));
                document.read_into::<Spec>(store.downcast_mut().expect("stored under its type"), findings);
            },
            has: |manifests, namespace, name| manifests.of::<Spec>().get(namespace, name).is_some(),
        }
    }
}

impl Manifests {
    /// The objects of the provider's kind that is read into `Spec`.
    pub fn of<Spec: 'static>(&self) -> &Store<Spec> {
        let store = self.of_providers.get(&TypeId::of::<Spec>()).and_then(|store| store.downcast_ref());
        store.unwrap_or(const { &Store::new() })
    }
}
