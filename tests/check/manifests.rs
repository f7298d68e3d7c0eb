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

/// A small cluster with these entries in its `clusterConfiguration`.
pub fn configuration(entries: &str) -> String {
    cluster(&format!("kubeadm: {{clusterConfiguration: {{{entries}}}}}"))
}

pub fn api_flags(flags: &str) -> String {
    configuration(&format!("apiServer: {{extraArgs: {{{flags}}}}}"))
}

/// Workers with this patch for their kubelet.
pub fn kubelet_patch(name: &str, content: &str) -> String {
    spec(&format!("files: [{{path: /etc/kubernetes/patches/{name},\n  content: '{content}'}}]"))
}

/// A small cluster at another version.
pub fn at(version: &str, manifests: &str) -> String {
    edit(manifests, "v1.34.3", version)
}

/// `manifests` and one more object of ours, with these entries in its `spec`.
pub fn with_own(manifests: &str, kind: &str, name: &str, entries: &str) -> String {
    format!(
        "{manifests}---\napiVersion: capiler.dev/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{entries}}}\n"
    )
}
