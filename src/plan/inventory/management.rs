//! The management cluster that will carry a change out: its release, its clock, and how it stores a KubeadmConfigSpec.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Side;
use crate::model::{Duration, Fields, Observed, Shape, config_spec_path};
use crate::release::ClusterApi;
use crate::release::cluster_api::V1BETA1_SWITCHES;

/// What v1beta2 has no place for: `bootstrap/kubeadm/webhooks/conversion/kubeadmconfig.go`.
pub(crate) const DISCARDED: [&str; 10] = [
    "clusterConfiguration.networking",
    "clusterConfiguration.clusterName",
    "clusterConfiguration.kubernetesVersion",
    "clusterConfiguration.apiVersion",
    "clusterConfiguration.kind",
    "initConfiguration.apiVersion",
    "initConfiguration.kind",
    "joinConfiguration.apiVersion",
    "joinConfiguration.kind",
    "useExperimentalRetryJoin",
];

/// In v1beta1's Go types these are pointers, so that an empty one is kept until it is converted.
const POINTERS: [&str; 19] = [
    "clusterConfiguration",
    "initConfiguration",
    "joinConfiguration",
    "local",
    "patches",
    "diskSetup",
    "ntp",
    "ignition",
    "containerLinuxConfig",
    "gecos",
    "groups",
    "homeDir",
    "shell",
    "passwd",
    "primaryGroup",
    "sudo",
    "tableType",
    "partition",
    "replaceFS",
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct ManagementCluster {
    pub release: ClusterApi,
    /// Whether nobody has said which release it is.
    pub is_assumed: bool,
    pub now: Option<Timestamp>,
}

impl Default for ManagementCluster {
    fn default() -> Self {
        Self { release: ClusterApi::NEWEST, is_assumed: true, now: None }
    }
}

impl ManagementCluster {
    /// Unless the release is given, it is the oldest if that could hold all these objects, and else the newest.
    pub fn of(self, sides: [Option<Side<'_>>; 2], state: Option<&Observed>) -> Self {
        let is_newer = |object: &Fields| object.is_v1beta2() || lacking_field(object, ClusterApi::OLDEST).is_some();
        let needs_newer = || {
            state.is_some_and(|state| state.has_v1beta2)
                || sides.into_iter().flatten().flat_map(|side| side.cluster_api_objects()).any(is_newer)
        };
        if self.is_assumed && !needs_newer() { Self { release: ClusterApi::OLDEST, ..self } } else { self }
    }

    pub fn has_passed(self, time: Timestamp) -> Option<bool> {
        self.now.map(|now| time <= now)
    }
}

pub(crate) fn config_spec(object: &Fields) -> Option<&Fields> {
    object.at(config_spec_path(object.kind())?)
}

/// A key of the object's KubeadmConfigSpec that the release's CRDs do not have.
pub(crate) fn lacking_field(object: &Fields, release: ClusterApi) -> Option<&Fields> {
    let spec = config_spec(object)?;
    let lists = ["files", "diskSetup.partitions"].into_iter().flat_map(|path| spec.items_at(path));
    let entries = lists.chain(spec.get("clusterConfiguration")).flat_map(|part| part.entries().unwrap_or_default());
    entries
        .filter(|(_, value)| !value.is_null())
        .map(|(key, _)| key)
        .find(|key| !release.has_field(key.text().unwrap_or_default(), object.is_v1beta2()))
}

/// A KubeadmConfigSpec as a release's Go types hold it.
#[derive(Clone, Copy)]
pub(crate) struct Storage {
    pub release: ClusterApi,
    pub is_v1beta2: bool,
}

impl Storage {
    pub fn config_of(object: &Fields, release: ClusterApi) -> Shape {
        Self { release, is_v1beta2: object.is_v1beta2() }.config(config_spec(object))
    }

    /// An object's before and after an edit. An edit at v1beta1 cannot remove a timeout, which conversion brings back:
    /// `RestoreKubeadmConfigSpec` in `bootstrap/kubeadm/webhooks/conversion/kubeadmconfig.go`.
    pub fn edited(old: &Fields, new: &Fields, release: ClusterApi) -> [Shape; 2] {
        let [before, mut after] = [old, new].map(|object| Self::config_of(object, release));
        // With a `discovery.timeout`, conversion takes the join's wait for the control plane from the manifest alone.
        let has_own = after.at("joinConfiguration.timeouts.tlsBootstrapSeconds").is_some();
        for (path, has_own) in [("initConfiguration.timeouts", false), ("joinConfiguration.timeouts", has_own)] {
            let Some(Shape::Map(timeouts)) = before.at(path).filter(|_| !new.is_v1beta2()) else { continue };
            for (name, seconds) in timeouts.iter().filter(|(name, _)| !(has_own && name.starts_with("controlPlane"))) {
                let path = format!("{path}.{name}");
                let written = after.remove(&path);
                after.insert(&path, written.unwrap_or_else(|| seconds.clone()));
            }
        }
        [before, after]
    }

    pub fn config(self, spec: Option<&Fields>) -> Shape {
        let mut config = spec.and_then(|spec| self.field("", spec)).unwrap_or_default();
        if !self.release.stores_v1beta2() {
            return config;
        }
        DISCARDED.iter().for_each(|path| drop(config.remove(path)));
        if let Some(seconds) = config.remove("clusterConfiguration.apiServer.timeoutForControlPlane") {
            for section in ["initConfiguration", "joinConfiguration"] {
                config.insert(&format!("{section}.timeouts.controlPlaneComponentHealthCheckSeconds"), seconds.clone());
            }
        }
        if let Some(seconds) = config.remove("joinConfiguration.discovery.timeout") {
            config.insert("joinConfiguration.timeouts.tlsBootstrapSeconds", seconds);
        }
        config
    }

    /// Nothing if it is stored as if it had been left out.
    fn field(self, key: &str, node: &Fields) -> Option<Shape> {
        let keeps_empty = key == "controlPlane" || (!self.release.stores_v1beta2() && POINTERS.contains(&key));
        if key.ends_with("xtraArgs") {
            return Shape::map([(key, Shape::of_node(node))]).remove(key);
        }
        if let Some(items) = node.items() {
            let items: Vec<_> = items.iter().map(|item| self.field("", item).unwrap_or_default()).collect();
            return (!items.is_empty() || key == "taints").then_some(Shape::List(items));
        }
        if let Some(entries) = node.entries() {
            let fields = entries.iter().filter(|(_, value)| !value.is_null()).filter_map(|(key, value)| {
                let key = key.text()?;
                Some((if key == "ttl" { "ttlSeconds" } else { key }.to_owned(), self.field(key, value)?))
            });
            let fields: BTreeMap<_, _> = fields.collect();
            return (!fields.is_empty() || keeps_empty).then_some(Shape::Map(fields));
        }
        let text = node.text()?;
        let duration = Some(text).filter(|_| ["timeout", "timeoutForControlPlane", "ttl"].contains(&key));
        Some(Shape::Text(match (node.boolean(), duration.and_then(Duration::parse)) {
            (Some(false), _) if !self.is_v1beta2 && V1BETA1_SWITCHES.contains(&key) => return None,
            (Some(switch), _) => switch.to_string(),
            (_, Some(duration)) if self.release.stores_v1beta2() => duration.seconds.trunc().to_string(),
            (_, Some(duration)) => duration.seconds.to_string(),
            _ if (text.is_empty() && !keeps_empty) || (node.integer() == Some(0) && !can_be_zero(key)) => return None,
            _ => text.to_owned(),
        }))
    }
}

fn can_be_zero(key: &str) -> bool {
    key != "bindPort" && !key.ends_with("PeriodDays")
}
