//! What lands on a node.

use capiler::Code::*;
use capiler::{Format, Options};

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn node() {
    let overridden = |format| diagnose_with(&workers("format: ignition"), &Options::new().format(format));
    let both_ignition = edit(&workers("format: ignition"), "role: control-plane", "role: control-plane, format: ignition");
    let limited = |limit: &str| {
        let model = preview(&cluster(&format!("userDataLimit: {limit}")));
        model.verify(&Vec::from_iter(model.slot("c", "w"))).err().unwrap_or_default()
    };
    let partition = |layout: &str| ignition_worker(&format!("diskSetup: {{partitions: [{{device: /dev/disk/by-id/a, {layout}}}]}}"));
    let user_file = |name: &str| edit(&vsphere(), "    files:\n", &format!("    files:\n      - path: /etc/kubernetes/pki/{name}\n"));
    prove("node", [
        Case::with(DuplicatePath, spec, "files: [{path: /a}, {path: //a}]", "files: [{path: /a}, {path: /a, append: true}]"),
        Case::with(DuplicatePath, spec, "files: [{path: /etc/hosts/a}]", "files: [{path: /etc/hosts.d/a}]"),
        Case::new(FormatOverridden, overridden(Format::CloudConfig), diagnose_with(&both_ignition, &Options::new().format(Format::Ignition))),
        Case::with(UnsupportedByFormat, ignition_worker, "bootCommands: [a]", "preKubeadmCommands: [a]"),
        Case::with(UnsupportedByFormat, partition, "diskLayout: [{percentage: 50}]", "diskLayout: [{percentage: 100}]"),
        Case::with(UnsupportedByFormat, ignition_worker, "mounts: [[swap]]", "mounts: [[LABEL=a, /a]]"),
        Case::with(InvalidJinja, cloud_config_worker, "preKubeadmCommands: ['echo ${#a}']", "preKubeadmCommands: ['echo {% raw %}${#a}{% endraw %}']"),
        Case::with(UnresolvedPlaceholder, ignition_worker, "preKubeadmCommands: ['echo {{ ds.meta_data.uuid }}']", "preKubeadmCommands: ['echo {{ ds.meta_data.hostname }}']"),
        Case::with(UnresolvedPlaceholder, kubelet_flags, "provider-id: PROVIDER_ID", "node-ip: NODE_IP"),
        Case::with(GeneratedFileReplaced, spec, "files: [{path: /etc/hosts}]", "files: [{path: /etc/hosts.allow}]"),
        Case::with(UserFileReplaced, user_file, "kubelet.crt", "registry.crt"),
        Case::new(UserDataTooLarge, limited("500"), limited("50000")),
    ]);
}
