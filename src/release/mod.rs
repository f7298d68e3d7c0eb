//! Facts about other programs: what each version of Kubernetes and of the add-ons can do, and what providers do.

mod addons;
mod apis;
pub(crate) mod cluster_api;
pub(crate) mod defaults;
mod etcd;
mod history;
mod hops;
mod kubernetes;
mod minor;
mod names;
mod order;
mod providers;
mod readers;
mod skew;
pub(crate) mod stored;
mod table;
mod values;

pub(crate) use addons::{IgnitionVersion, ProviderVersion, coredns_project};
pub(crate) use apis::Api;
pub use cluster_api::ClusterApi;
pub(crate) use etcd::EtcdFlag;
pub(crate) use history::History;
pub(crate) use hops::{EtcdStep, kube_ovn_chart, kube_ovn_chart_has_moved};
pub(crate) use kubernetes::{KubeadmApi, KubernetesVersion};
pub(crate) use minor::{Minor, coredns_migration_knows};
pub(crate) use names::{Component, Name, Names, Presence, flipped_gates};
pub(crate) use order::Version;
pub(crate) use providers::Habits;
pub(crate) use readers::retired_sources;
pub(crate) use values::{Constraint, Program, Relation};

/// The numbers at the start of `v1.35.6-acp.1`, and the suffix after them.
fn split_version(text: &str) -> Option<(Vec<u32>, &str)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    Some((numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?, suffix))
}
