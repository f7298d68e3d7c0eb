//! What replaces a pool's machines, and what it goes by.

use std::sync::Arc;

use super::{Fields, SlotPool, Template};
use crate::expand::Origin;
use crate::model::{Pool, Shape};
use crate::release::ClusterApi;
use crate::yaml::Spanned;

pub(crate) enum Owner {
    /// Whoever follows a plan's steps.
    Standalone,
    ControlPlane(Managed),
    Deployment(Managed),
    /// Only a person: a deployment with the `OnDelete` strategy, or a Machine or MachineSet written by hand.
    OnDelete(Managed),
}

/// The Cluster API object of the pool's name. Only a plan needs more than its kind, and only a plan gets more.
#[derive(Default)]
pub(crate) struct Managed {
    pub kind: &'static str,
    pub replicas: Option<Spanned<usize>>,
    /// The fields of the machines that it makes, and where they are written.
    pub machine: Shape,
    pub machine_path: &'static str,
    pub object: Option<Arc<Fields>>,
    pub templates: Templates,
    pub slots: Option<Arc<SlotPool>>,
    pub rollout_after: Option<String>,
    pub delete_policy: Option<String>,
    /// Set if a topology makes it.
    pub origin: Option<Origin>,
    /// Whether it or its cluster is.
    pub is_paused: bool,
    /// The add-ons that a control plane is told to leave alone.
    pub skipped_addons: Vec<&'static str>,
}

impl Managed {
    /// Known only in a plan.
    pub fn is_v1beta2(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object.is_v1beta2())
    }

    /// As its own API version spells it.
    pub fn rollout_after_path(&self) -> &'static str {
        if self.is_v1beta2() { "spec.rollout.after" } else { "spec.rolloutAfter" }
    }

    /// Whether a deployment is told to make workers of any minor: `core/reconcilers/machineset/machineset_preflight.go`.
    pub fn skips_skew_check(&self, release: ClusterApi) -> bool {
        let template = self.templates.bootstrap.as_ref().filter(|_| release.skips_checks_by_template());
        let objects = self.object.iter().chain(template.map(|template| &template.0));
        let mut lists =
            objects.filter_map(|object| object.annotation("machineset.cluster.x-k8s.io/skip-preflight-checks")?.text());
        let checks = lists.find(|list| !list.is_empty()).unwrap_or_default();
        checks.split(',').any(|check| ["All", "KubeadmVersionSkew"].contains(&check.trim()))
    }
}

#[derive(Default)]
pub(crate) struct Templates {
    pub machine: Option<Template>,
    pub bootstrap: Option<Template>,
}

impl Pool {
    pub fn managed(&self) -> Option<&Managed> {
        match &self.owner {
            Owner::Standalone => None,
            Owner::ControlPlane(managed) | Owner::Deployment(managed) | Owner::OnDelete(managed) => Some(managed),
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.managed()?.origin.as_ref()
    }

    pub fn template(&self) -> Option<&Template> {
        self.managed()?.templates.machine.as_ref()
    }

    pub fn slot_pool(&self) -> Option<&SlotPool> {
        self.managed()?.slots.as_deref()
    }

    /// What it is known by from one set of manifests to the next. Objects of two kinds may share a name.
    pub fn key(&self) -> (&'static str, &str) {
        (self.managed().map_or("", |managed| managed.kind), &self.name)
    }

    pub fn replicas(&self) -> usize {
        self.members.iter().filter(|member| !member.is_spare).count()
    }
}
