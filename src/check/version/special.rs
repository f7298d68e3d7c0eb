//! Changes between releases that no table of names expresses.

use super::{Gates, Judge};
use crate::check::files::encryption::in_manifests;
use crate::check::files::scripts::scripts;
use crate::diagnostic::{Code, Finding, Place};
use crate::kubeadm::Layer;
use crate::model::{ControlPlanePod, PlatformKind, Plugin, is_filled_later};
use crate::release::Component;
use crate::yaml::{Text, Value};

const PULL_POLICY: &str = "imagePullCredentialsVerificationPolicy";

impl Judge<'_> {
    pub(super) fn cloud_provider(&mut self, provider: &Text, gates: &Gates) {
        if ["", "external"].contains(&provider.as_str()) || is_filled_later(provider) {
            return;
        }
        let refuse = |problem: &str| {
            Finding::error(
                Code::RemovedFeature,
                provider.span,
                format!("the in-tree cloud provider `{provider}` {problem}"),
            )
        };
        const EXTERNAL: &str = "use `external`, and run the provider's cloud controller manager";
        if !self.minor.has_in_tree_cloud_providers() {
            return self.report(refuse("is gone: the last were removed in 1.31").help(EXTERNAL));
        }
        let switches = ["DisableCloudProviders", "DisableKubeletCloudCredentialProviders"];
        let used = if gates.component == Component::Kubelet { &switches[..] } else { &switches[..1] };
        if used.iter().any(|gate| gates.is_on(gate, self.minor) == Some(true)) {
            let help =
                format!("{EXTERNAL}; until 1.31, `{}=false` in `feature-gates` brings it back", used.join("=false,"));
            self.report(refuse("is off from 1.29").help(help));
        }
    }

    pub(super) fn scheduler_plugins(&mut self) {
        let pod = ControlPlanePod::new(self.cluster, Component::Scheduler);
        let file = pod.flags.0.get("config").and_then(|path| self.pool.file(&pod.node_path(path)?));
        let Some((file, documents)) = file.and_then(|file| Some((file, file.documents()?))) else { return };
        let profiles =
            documents.iter().filter_map(|document| document.as_map()?.get("profiles")).flat_map(Value::items);
        let points = profiles.filter_map(|profile| profile.as_map()?.get("plugins")?.as_map()).flat_map(|map| &map.0);
        let enabled = points.filter_map(|(_, point)| point.as_map()?.get("enabled")).flat_map(Value::items);
        let mut names = enabled.filter_map(|plugin| plugin.as_map()?.get("name")?.as_str());
        if !self.minor.has_selector_spread() && names.any(|name| name == "SelectorSpread") {
            let message = "the scheduler plugin `SelectorSpread` was removed in 1.29";
            let finding = file.place().then("SelectorSpread").error(Code::RemovedFeature, message);
            self.report(finding.help("use `PodTopologySpread`, which is on by default"));
        }
    }

    pub(super) fn encryption(&mut self, gates: &Gates) {
        let Some((config, place)) = in_manifests(self.cluster, self.pool) else { return };
        if let Some(finding) = config.unknown_field(self.minor, |message| place.error(Code::InvalidEncryption, message))
        {
            self.report(finding);
        }
        if config.plugins().any(Plugin::is_v1) && gates.is_on("KMSv1", self.minor) == Some(false) {
            let finding =
                place.then("kms").error(Code::RemovedFeature, "KMS v1 is off from 1.29, and a `kms` provider uses it");
            self.report(finding.help(
                "move to a plugin with `apiVersion: v2`; until then, give the API server `feature-gates: KMSv1=true`",
            ));
        }
    }

    pub(super) fn proxy_mode(&mut self, gates: &Gates) {
        let proxy = &self.cluster.kube_proxy;
        if proxy.get("mode").and_then(Value::as_str) == Some("nftables") {
            self.need_gate(
                "kube-proxy's `nftables` mode",
                "NFTablesProxyMode",
                &Place::new(proxy.span).then("mode"),
                gates,
            );
        }
    }

    pub(super) fn commands(&mut self) {
        const FLAG: &str = "--prune-whitelist";
        for (_, span) in scripts(self.pool).filter(|(script, _)| script.contains(FLAG)) {
            if !self.minor.has_prune_whitelist() {
                let message = format!("`kubectl apply` has no `{FLAG}` from 1.30");
                self.report(
                    Place::new(span).then(FLAG).warning(Code::RemovedFeature, message).help("use `--prune-allowlist`"),
                );
            }
        }
    }

    /// The images of a provider with slots carry their container images, for sites with no registry.
    pub(super) fn preloaded_images(&mut self, layers: &[Layer]) {
        let platform = &self.pool.platform;
        let may_set = |layer: &Layer| layer.fields.as_ref().is_none_or(|fields| fields.at(PULL_POLICY).is_some());
        if platform.kind == PlatformKind::Managed
            && platform.image.is_some()
            && self.minor.verifies_local_images()
            && !layers.iter().any(may_set)
        {
            let message =
                "from 1.35 the kubelet verifies pull credentials, and may refuse images that the OS image carries";
            let place = layers
                .iter()
                .rfind(|layer| layer.is_patch)
                .map_or(Place::new(self.pool.span), |layer| layer.place.clone());
            let help =
                format!("set `{PULL_POLICY}: NeverVerify` in the kubelet's patch, or in a ClusterSettings' `kubelet`");
            self.report(place.warning(Code::PreloadedImages, message).help(help));
        }
    }
}
