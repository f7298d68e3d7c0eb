//! The library's behaviour, from manifests to bytes.

#[path = "../support/mod.rs"]
mod support;

mod api_versions;
mod class_corpus;
mod classes;
mod config_spec;
mod container_linux;
mod corpus;
mod diagnostics;
mod encryption;
mod first_boot;
mod fuzz;
mod inspect;
mod jinja;
mod key_material;
mod kubeadm;
mod links;
mod masking;
mod media;
mod node;
mod properties;
mod providers;
mod public_templates;
mod saved_files;
mod sharing;
mod slotless;
mod software;
