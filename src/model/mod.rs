//! Clusters, pools and slots with checked values. Nothing here says which provider they came from.

mod binding;
mod bootstrap;
mod catalog;
mod cluster;
mod disk;
mod extras;
mod jinja;
mod machine;
mod network;
mod pool;
mod rollout;
mod shell;
mod text;
mod values;

pub use binding::Binding;
pub(crate) use binding::Provided;
pub(crate) use bootstrap::*;
pub(crate) use catalog::*;
pub(crate) use cluster::*;
pub(crate) use disk::*;
pub(crate) use extras::*;
pub use machine::Role;
pub(crate) use machine::{Machine, SERVING_CERTIFICATE, SERVING_KEY};
pub(crate) use network::*;
pub(crate) use pool::*;
pub(crate) use rollout::*;
pub(crate) use shell::shell_word;
pub(crate) use text::*;
pub(crate) use values::*;

pub use crate::manifest::kubeadm::Format;
pub(crate) use crate::manifest::node::{NetworkRenderer, PoolRole};
