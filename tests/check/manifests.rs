//! Manifests that pass, each with a place for the part under test.

use crate::support::*;

/// A small cluster with these entries in its NodeCluster's `spec`.
pub fn cluster(entries: &str) -> String {
    small_cluster(entries, "")
}

/// A small cluster with these entries in its worker pool's `spec`.
pub fn workers(entries: &str) -> String {
    small_cluster("", entries)
}

/// The same for its workers' KubeadmConfigSpec.
pub fn spec(entries: &str) -> String {
    workers(&format!("kubeadm: {{{entries}}}"))
}

pub fn disks(list: &str) -> String {
    workers(&format!("disks: [{list}]"))
}

pub fn kubelet_flags(flags: &str) -> String {
    spec(&format!("joinConfiguration: {{nodeRegistration: {{kubeletExtraArgs: {{{flags}}}}}}}"))
}

/// The vSphere example behind a load balancer, so that it has no note.
pub fn vsphere() -> String {
    edit(&edit(VSPHERE, "type: internal", "type: external"), ", vrid: 71", "")
}
