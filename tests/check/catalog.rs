//! Images and add-ons, against a Catalog.

use capiler::Code::*;

use crate::manifests::*;
use crate::support::*;

const ADDON: &str = "addons: [{name: storage, versions: [
  {version: v1.0.9, kubernetes: {max: '1.33'}},
  {version: v1.0.10, kubernetes: {min: '1.32', max: '1.34'}, deprecated: true},
  {version: v1.1.0, kubernetes: {min: '1.33', max: '1.35'}},
  {version: v2.0.0, kubernetes: {min: '1.36', max: '1.36'}}]},
  {name: ingress, versions: [{version: v1.0.0}]}]";

/// The HCS example, with a Catalog row that has these entries.
fn image(entries: &str) -> String {
    let tags =
        "    clusterConfiguration:\n      dns: {imageTag: 1.12.4-v4.2.7}\n      etcd: {local: {imageTag: v3.5.25}}\n";
    let manifests = edit(HCS, "    clusterConfiguration:\n", tags);
    let manifests = edit(&manifests, "      configPoolRef", "      rootVolume: {size: 80}\n      configPoolRef");
    with_own(&manifests, "Catalog", "site", &format!("images: [{{{entries}}}]"))
}

#[test]
#[rustfmt::skip]
fn catalog() {
    let row = |entries: &str| image(&format!("name: node-1.33, kubernetes: v1.33.7-2, {entries}"));
    let provider = |version: &str| with_own(&row("providerVersion: {min: v1.0.4}"), "ClusterSettings", "bank", &format!("providerVersion: {version}"));
    let addon = |entries: &str| with_own(&cluster(&format!("addons: [{{{entries}}}]")), "Catalog", "site", ADDON);
    let unnamed = |tag: &str| {
        let rows = "images: [{name: a, kubernetes: v1.34.3, coredns: v1.12.1}, {name: b, kubernetes: v1.34.3, coredns: v1.12.4}]";
        with_own(&configuration(&format!("dns: {{imageTag: {tag}}}")), "Catalog", "site", rows)
    };
    let described = |version: &str| {
        let metadata = "{name: a, labels: {cpaas.io/dcs-vm-template: node-1.35}}";
        format!("{DCS}---\napiVersion: v1\nkind: ConfigMap\nmetadata: {metadata}\ndata: {{kubernetesVersion: {version}}}\n")
    };
    let secret = |minor: &str| vsphere().replace("shop-files", &format!("shop-kubernetes-{minor}-files"));
    prove("catalog", [
        Case::with(ImageMismatch, image, "name: node-1.33, kubernetes: v1.33.7-3, etcd: v3.5.27", "name: node-1.33, kubernetes: 1.33.7-2"),
        Case::with(ImageMismatch, row, "etcd: v3.5.27", "etcd: v3.5.25"),
        Case::with(ImageMismatch, row, "coredns: 1.12.4-v4.2.8", "coredns: 1.12.4-v4.2.7"),
        Case::edit(ImageMismatch, &row("etcd: v3.5.25"), "{imageTag: v3.5.25}", "{}", "{imageTag: v3.5.25}"),
        Case::with(ImageMismatch, unnamed, "v1.12.2", "v1.12.4"),
        Case::with(ImageMismatch, described, "v1.34.5-3", "v1.35.6-acp.1"),
        Case::with(ImageMismatch, secret, "1.33", "1.34"),
        Case::with(NotChecked, image, "name: node-1.34, kubernetes: v1.34.3", "name: node-1.33, kubernetes: v1.33.7-2"),
        Case::with(SystemDiskTooSmall, row, "diskGiB: 81", "diskGiB: 80"),
        Case::with(ProviderVersion, provider, "v1.0.3", "v1.0.10"),
        Case::with(UnknownAddon, addon, "name: storag", "name: storage"),
        Case::with(UnknownAddon, addon, "name: storage, version: v1.1.1", "name: storage, version: 1.1.0"),
        Case::with(IncompatibleAddon, addon, "name: storage, version: v1.0.9", "name: storage, version: v1.1.0"),
        Case::with(IncompatibleAddon, |version| at(version, &addon("name: storage")), "v1.37.0", "v1.36.0"),
        Case::with(DeprecatedAddon, addon, "name: storage, version: v1.0.10", "name: storage, version: v1.1.0"),
        Case::with(NotChecked, addon, "name: ingress", "name: storage"),
        Case::of(NotChecked, &cluster("addons: [{name: storage}]"), &addon("name: storage")),
    ]);
}
