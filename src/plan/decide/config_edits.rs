//! How a control plane compares a Machine's KubeadmConfigSpec with its own.
//!
//! Upstream: `controlplane/kubeadm/pkg/filters.go`, which up to v1.13 is in `internal/`.

use crate::model::{ObservedMachine, Shape};
use crate::plan::inventory::management::{Storage, config_spec};
use crate::release::ClusterApi;
use crate::release::cluster_api::FORMER_DEFAULTS;
use crate::yaml::Node;

const CONFIG: &str = "spec.kubeadmConfigSpec";
const CLUSTER: &str = "clusterConfiguration";
const INIT: &str = "initConfiguration";
const JOIN: &str = "joinConfiguration";

/// Updated in place, or of use only while joining.
const IGNORED: [&str; 4] = [
    "clusterConfiguration.dns",
    "joinConfiguration.discovery",
    "initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
    "joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
];

#[derive(Clone, Copy)]
pub(super) struct Comparer {
    pub release: ClusterApi,
    /// Whether the control plane adds `ControlPlaneKubeletLocalMode` to each Machine's copy.
    pub adds_gate: bool,
}

/// What outdates a machine.
#[derive(Default)]
pub(super) struct Edits {
    pub for_all: Vec<String>,
    pub for_joined: Vec<String>,
    pub for_init: Vec<String>,
}

impl Edits {
    pub fn reasons(&self, ran_init: bool) -> impl Iterator<Item = &String> {
        self.for_all.iter().chain(if ran_init { &self.for_init } else { &self.for_joined })
    }
}

impl Comparer {
    /// A joined machine is compared without the init section, and the first without the join section. From v1.12 the
    /// first is also current if it could have joined with the new one.
    pub fn edits(self, current: &Shape, desired: &Shape) -> Edits {
        let [(old, old_init, mut old_join), (new, new_init, mut new_join)] =
            [current, desired].map(|own| self.split(own));
        let is_whole = self.release.compares_whole_configs();
        if !is_whole && new_join.at("controlPlane").is_none() {
            old_join.remove("controlPlane");
        }
        // Every control plane that joins is given an empty one.
        for join in
            [&mut old_join, &mut new_join].into_iter().filter(|join| join.at("controlPlane") == Some(&Shape::EMPTY))
        {
            join.remove("controlPlane");
        }
        let list = |old: &Shape, new, prefix: &str| -> Vec<_> {
            old.differences(new, prefix).into_iter().map(|path| format!("`{path}` changed")).collect()
        };
        let could_have_joined = is_whole && as_join(&old_init, &new_join) == new_join;
        Edits {
            for_all: list(&old, &new, CONFIG),
            for_joined: list(&old_join, &new_join, &format!("{CONFIG}.{JOIN}")),
            for_init: if could_have_joined {
                Vec::new()
            } else {
                list(&old_init, &new_init, &format!("{CONFIG}.{INIT}"))
            },
        }
    }

    /// The same for a Machine whose KubeadmConfig is in the state. `previous` fills in what that does not tell.
    pub fn edits_for(self, seen: &ObservedMachine, previous: &Shape, desired: &Shape) -> Option<Edits> {
        let (object, release) = (seen.config.as_ref()?, self.release);
        let mut current = Storage { release, is_v1beta2: object.is_v1beta2() }.config(config_spec(object));
        let mut copy = |from: &Shape, section| match from.at(section) {
            Some(fields) => current.insert(section, fields.clone()),
            None => drop(current.remove(section)),
        };
        if !release.compares_whole_configs() {
            let recorded = seen.cluster_configuration.as_ref().map(|recorded| {
                let spec = Node::empty_map(recorded.span).with(CLUSTER, recorded.clone());
                let mut spec =
                    Storage { release, is_v1beta2: recorded.get("marshalVersion").is_some() }.config(Some(&spec));
                spec.remove("clusterConfiguration.marshalVersion");
                spec
            });
            copy(recorded.as_ref().unwrap_or(previous), CLUSTER);
        }
        if !release.stores_v1beta2() && object.at("spec.initConfiguration").is_none() {
            copy(desired, INIT);
        }
        Some(self.edits(&current, desired))
    }

    /// All that is compared: the rest, the init section and the join section.
    fn split(self, config: &Shape) -> (Shape, Shape, Shape) {
        let mut config = config.clone();
        IGNORED.iter().for_each(|path| drop(config.remove(path)));
        config.remove_defaults(&FORMER_DEFAULTS);
        if self.release.compares_whole_configs() {
            config.remove("clusterConfiguration.controlPlaneEndpoint");
            if self.adds_gate {
                config.remove_defaults(&[("clusterConfiguration.featureGates.ControlPlaneKubeletLocalMode", "true")]);
            }
        }
        if config.at(CLUSTER) == Some(&Shape::EMPTY) {
            config.remove(CLUSTER);
        }
        let [init, join] = [INIT, JOIN].map(|section| config.remove(section).unwrap_or_default());
        (config, init, join)
    }
}

/// `PrepareKubeadmConfigsForDiff`
fn as_join(init: &Shape, desired: &Shape) -> Shape {
    let mut join = init.clone();
    join.remove("bootstrapTokens");
    if let Some(endpoint) = join.remove("localAPIEndpoint") {
        join.insert("controlPlane.localAPIEndpoint", endpoint);
    }
    desired.at("caCertPath").into_iter().for_each(|path| join.insert("caCertPath", path.clone()));
    join
}
