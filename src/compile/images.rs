//! The container images that clusters pull.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Model;
use crate::diagnostic::{Code, Finding, Findings, Report, printable};
use crate::host::keepalived;
use crate::manifest::embedded::parse_documents;
use crate::model::{Cluster, Containerd, Pool, PoolRole, Vip, VipHolder, given, image_fields, is_within};
use crate::release::defaults::STATIC_PODS;
use crate::release::{KubeadmApi, KubernetesVersion, Version};
use crate::yaml::Value;

/// What a mirror must hold. [`Model::images`] gives it.
#[derive(Clone, Debug)]
pub struct Images {
    /// With the clusters that pull each.
    clusters: BTreeMap<String, BTreeSet<String>>,
    report: Report,
}

impl Images {
    /// Notes on what the list may lack or have wrong.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// One name to a line, sorted.
    pub fn to_text(&self) -> String {
        self.clusters.keys().map(|name| format!("{}\n", printable(name))).collect()
    }

    /// `{formatVersion, images: [{name, clusters}]}`.
    pub fn to_json(&self) -> String {
        let images: Vec<_> =
            self.clusters.iter().map(|(name, clusters)| json!({"name": name, "clusters": clusters})).collect();
        format!("{:#}\n", json!({"formatVersion": 1, "images": images}))
    }
}

impl Model {
    /// kubeadm's images for each pool's version, keepalived's, and those of `manifests` and of static pods in `files`.
    pub fn images(&self) -> Images {
        let (mut clusters, mut findings) = (BTreeMap::<_, BTreeSet<_>>::new(), Findings::default());
        for cluster in self.clusters.iter().map(|entry| &entry.cluster) {
            let mut names = Vec::new();
            for pool in cluster.pools.iter().filter(|pool| !pool.is_foreign()) {
                names.extend(of_kubeadm(cluster, &pool.version, &mut findings));
                names.extend(of_pool(cluster, pool));
            }
            for manifest in &cluster.manifests {
                names.extend_from_slice(&manifest.images);
                if manifest.file.content.as_bytes().is_none() {
                    let message = format!("the images of the manifest `{}` are not listed", manifest.name);
                    findings.push(Finding::note(Code::NotChecked, manifest.file.span, message).help("pass its Secret"));
                }
            }
            names.into_iter().for_each(|name| _ = clusters.entry(name).or_default().insert(cluster.title.clone()));
        }
        Images { clusters, report: self.locate(findings) }
    }
}

/// As `GetControlPlaneImages` in kubeadm's `app/images/images.go` has them.
fn of_kubeadm(cluster: &Cluster, version: &KubernetesVersion, findings: &mut Findings) -> Vec<String> {
    let (written, minor) = (cluster.configuration(), version.minor());
    // Before v1beta4 it pulls an add-on that it will skip.
    let pulls = |addon| version.kubeadm_api() == KubeadmApi::V1Beta3 || !cluster.skips_addon(addon);
    let components = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"].into_iter();
    let components = components.chain(pulls("kube-proxy").then_some("kube-proxy"));
    let mut names: Vec<_> = components.map(|name| cluster.component_image(name, version)).collect();
    names.push(cluster.pause_image(version));

    let mut supposed = Vec::new();
    let mut tag = |name, own: Option<String>, default: Option<Version>| {
        supposed.extend(own.is_none().then_some(name));
        own.or(default.map(|default| default.to_string()))
    };
    if written.etcd.external.is_none() {
        let own = written.etcd.local.as_ref().and_then(|local| given(&local.image_tag)).map(ToString::to_string);
        names.extend(tag("etcd", own, minor.default_etcd()).map(|tag| cluster.etcd_image(&tag)));
    }
    if pulls("coredns") {
        let own = given(&written.dns.image_tag).map(ToString::to_string);
        names.extend(tag("CoreDNS", own, minor.default_coredns()).map(|tag| cluster.coredns_image(&tag)));
    }
    let (read_at, supposed) = (minor.images_read_at(), supposed.join(" and "));
    if !supposed.is_empty() && !read_at.as_ref().is_some_and(|release| version.is_release(release)) {
        let message = match read_at {
            Some(release) => {
                format!("{supposed}: the tag is that of kubeadm {release}, and {version} may have another")
            }
            None => format!("{supposed}: left out, since capiler does not know the tag that kubeadm {version} takes"),
        };
        let help = "compare with `kubeadm config images list` of that version, or set `imageTag`";
        findings.push(Finding::note(Code::NotChecked, version.span, message).help(help));
    }
    names
}

fn of_pool(cluster: &Cluster, pool: &Pool) -> Vec<String> {
    let pods = pool.bootstrap.files.iter().filter(|file| is_within(file.path.as_str(), STATIC_PODS));
    let pods = pods.filter_map(|file| parse_documents(file.content.as_bytes()?)).flatten();
    let mut names: Vec<_> = pods.flat_map(|pod| image_fields(&pod)).collect();
    let cri =
        pool.software.containerd.as_ref().and_then(|own| own.config.get("plugins")?.as_map()?.get(Containerd::CRI));
    names.extend(cri.and_then(|cri| cri.as_map()?.get("sandbox_image")).and_then(Value::as_str).map(str::to_owned));
    if let Some(Vip { holder: VipHolder::Keepalived { image, .. }, .. }) = &cluster.vip {
        names.extend(
            (pool.role == PoolRole::ControlPlane && pool.file(&keepalived::pod_path()).is_none())
                .then(|| image.clone()),
        );
    }
    names
}
