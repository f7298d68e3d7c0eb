//! Objects as users write them. Takes [`Sources`](crate::Sources) and gives [`Manifests`].
//!
//! Only shapes are checked here. A value is text with a span until `resolve` gives it a meaning.

/// Declares structs with camel-case fields. `= default` marks one that may be left out, and
/// `inert` lists fields that are accepted and reach no node.
macro_rules! shapes {
    ($(
        $(#[$attribute:meta])*
        struct $name:ident { $($(#[$about:meta])* $field:ident: $type:ty $(= $default:ident)?,)* }
        $(inert { $($inert:ident),* $(,)? })?
    )*) => {$(
        #[derive(Clone, Default, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[allow(non_snake_case)]
        pub(crate) struct $name {
            $($(#[$about])* $(#[serde($default)])? pub $field: $type,)*
            $($(#[serde(default)] #[allow(dead_code)] $inert: crate::manifest::common::Inert,)*)?
        }
    )*};
}
pub(crate) use shapes;

pub(crate) mod capi;
pub(crate) mod common;
pub(crate) mod embedded;
mod foreign;
mod kinds;
pub(crate) mod kubeadm;
mod load;
pub(crate) mod own;
mod provider_kinds;
mod search;
mod secret;
pub(crate) mod selector;
mod store;

pub(crate) use embedded::encoded::{Unpacking, decode_base64, gunzip};
pub(crate) use foreign::Foreign;
pub(crate) use kinds::{CORE, Kinds, Manifests, is_providers_own, misspelt_kind};
pub(crate) use kubeadm::layer::Layer;
pub(crate) use load::placeholders::has_braces;
pub(crate) use load::placeholders::report as report_placeholders;
pub(crate) use load::records::{Named, Record, Records};
pub(crate) use load::survey::ALLOW_ANNOTATION;
pub(crate) use load::{Trees, load, read_records};
pub use own::schema::Schema;
pub(crate) use provider_kinds::{PoolKind, ProviderKind, ProviderKinds, SlotKey};
pub(crate) use secret::Secret;
pub(crate) use store::{Lookup, Object, Store, is_called, share_namespace};
