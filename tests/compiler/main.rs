//! The library's behaviour, from manifests to bytes.

#[path = "../support/mod.rs"]
mod support;

mod config_spec;
mod corpus;
mod diagnostics;
mod encryption;
mod jinja;
mod key_material;
mod kubeadm;
mod media;
mod node;
mod properties;
mod providers;
