//! The infrastructure cluster, the control plane and the workers, each with what its class and the topology set.

use super::metadata::{merged, owned};
use super::{Generator, Owned, Subject, Variable};
use crate::expand::class::Owner;
use crate::expand::class::patch::Holder;
use crate::expand::history::Origin;
use crate::expand::layout::{self, Api, MACHINE_SETTINGS, Move, ROLLOUT, ROLLOUT_AFTER, Section, text};
use crate::expand::names::Family;
use crate::expand::topology::{Worker, WorkerKind};
use crate::manifest::capi::{CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL};
use crate::yaml::Node;

impl<'g, 'n, 'a> Generator<'g, 'n, 'a> {
    pub(super) fn infrastructure(&mut self) -> Option<Node<'a>> {
        let (template, labels) = (&self.class.infrastructure, owned(self.topology, None));
        let name = self.name(
            Family::Infrastructure,
            self.class.infrastructure_naming.as_ref(),
            None,
            "spec.infrastructureRef.name",
        )?;
        let subject = Subject {
            before: None,
            copies: [None, None],
            holder: Holder::Infrastructure,
            overrides: Vec::new(),
            builtin: None,
            stem: String::new(),
            labels,
        };
        self.object(template, &subject, &Node::from_text(name, template.name_span()), None)
    }

    pub(super) fn control_plane(&mut self, overrides: Vec<Variable<'n, 'a>>) -> Option<Owned<'a>> {
        let (class, topology, own) = (&self.class.control_plane, self.topology, self.topology.control_plane);
        let span = topology.section.node.key_span("controlPlane").unwrap_or(topology.class.span);
        let name =
            Node::from_text(self.name(Family::Owner, class.naming.as_ref(), None, "spec.controlPlaneRef.name")?, span);
        // Its machines are named as those of a worker `cp` would be.
        self.names.claim(
            Family::Owner,
            topology.cluster.text("metadata.namespace"),
            format!("{}-cp", name.text()?),
            "",
        );
        let (labels, replicas) = (owned(topology, None), own.and_then(|own| own.at("replicas")));
        let metadata = merged(&[class.metadata(), own.and_then(|own| own.at("metadata")), Some(&labels)], span);
        let stored = class.template.stored.as_ref().ok();
        let written = |path: &str| stored?.at("spec.template")?.at(path);

        let mut subject = Subject {
            before: self.schedule.owner(&None),
            copies: [None, None],
            holder: Holder::ControlPlane,
            overrides,
            builtin: None,
            stem: self.cluster_name().to_owned(),
            labels,
        };
        let shown =
            merged(&[written("metadata"), Some(&metadata), Some(&Self::marks(&class.template, &subject))], span);
        let mut builtin = Node::empty_map(span).with("name", name.clone()).with("version", topology.version.clone());
        const MACHINE_NAME: &str = "machineTemplate.infrastructureRef.name";
        class.machine.iter().for_each(|_| builtin.insert(MACHINE_NAME, name.clone()));
        subject.builtin = Some(("controlPlane", builtin.with("replicas", replicas.cloned()).with("metadata", shown)));
        let machine = class.machine.as_ref().map(|template| self.copy(template, &mut subject, MACHINE_NAME));
        let mut object = self.object(&class.template, &subject, &name, Some(&metadata))?;

        // `updateDesiredState` in `topology/patches/engine.go` puts these back after the patches.
        let is_new = written("spec.machineTemplate.spec").is_some() || Api::of(&object) == Some(Api::V1Beta2);
        let api = if is_new { Api::V1Beta2 } else { Api::V1Beta1 };
        let in_machine =
            |paths: &str| format!("{}.{}", api.pick("spec.machineTemplate|spec.machineTemplate.spec"), api.pick(paths));
        let after = own.and_then(|own| own.at(ROLLOUT_AFTER.0));
        let mut kept = vec![
            ("spec.version".to_owned(), Some(topology.version.clone())),
            ("spec.replicas".to_owned(), replicas.cloned()),
        ];
        kept.push((format!("spec.{}", api.pick(ROLLOUT_AFTER.1)), after.cloned()));
        kept.extend(MACHINE_SETTINGS.map(|paths| (in_machine(paths), setting(own, class, (paths, paths), api))));
        let machine = machine.map_or(Some(None), |machine| machine.map(Some))?;
        if let Some(machine) = &machine {
            kept.push((in_machine("infrastructureRef"), Some(api.reference(machine))));
            let of_machines = merged(&[written("spec.machineTemplate.metadata"), Some(&metadata)], span);
            kept.push(("spec.machineTemplate.metadata".to_owned(), Some(of_machines)));
        }
        for (path, value) in kept {
            value.or_else(|| written(&path).cloned()).into_iter().for_each(|value| object.insert(&path, value));
        }
        let selector = subject.labels.get("labels")?.clone().with(CONTROL_PLANE_LABEL, text("", span));
        let health_check = self.health_check(own, class, &name, selector);
        let owner = self.remember(&name, class, subject, self.schedule.of_control_plane());
        Some(([Some(object), machine, health_check].into_iter().flatten().collect(), owner))
    }

    pub(super) fn worker(
        &mut self,
        worker: &Worker<'n, 'a>,
        overrides: Vec<Variable<'n, 'a>>,
        version: &Node<'a>,
        origin: Origin,
    ) -> Option<Owned<'a>> {
        let (class, topology, own, kind) = (self.class.worker(worker)?, self.topology, worker.section, worker.kind);
        let (span, api) = (own.span("name"), topology.cluster.api);
        let name = Node::from_text(self.name(Family::Owner, class.naming.as_ref(), Some(worker), "")?, span);
        let labels = owned(topology, Some((kind.label(), own.at("name")?)));
        let metadata = merged(&[class.metadata(), own.at("metadata"), Some(&labels)], span);
        let map = || Node::empty_map(span);

        const NAMES: [&str; 2] = ["infrastructureRef.name", "bootstrap.configRef.name"];
        let mut builtin =
            map().with("name", name.clone()).with("version", version.clone()).with("metadata", metadata.clone());
        builtin = builtin
            .with("topologyName", own.at("name").cloned())
            .with("class", own.at("class").cloned())
            .with("replicas", own.at("replicas").cloned());
        let stem = format!("{}-{}", self.cluster_name(), worker.name);
        let provisional =
            Node::from_text(if kind == WorkerKind::Pool { name.text()?.to_owned() } else { stem.clone() }, span);
        NAMES.into_iter().for_each(|path| builtin.insert(path, provisional.clone()));
        let mut subject = Subject {
            before: self.schedule.owner(&worker.key()),
            copies: [None, None],
            holder: Holder::Worker(kind, worker.class),
            overrides,
            builtin: Some((kind.variable(), builtin)),
            stem,
            labels,
        };
        let [machine, bootstrap] =
            [(class.machine.as_ref()?, NAMES[0]), (&class.template, NAMES[1])].map(|(template, builtin)| match kind {
                WorkerKind::Deployment => self.copy(template, &mut subject, builtin),
                WorkerKind::Pool => self.object(
                    template,
                    &subject,
                    &Node::from_text(name.text()?.to_owned(), template.name_span()),
                    None,
                ),
            });
        let (machine, bootstrap, cluster) = (machine?, bootstrap?, topology.cluster.at("metadata.name")?);

        let mut of_machine = map().with("clusterName", cluster.clone()).with("version", version.clone());
        of_machine = of_machine
            .with("bootstrap", map().with("configRef", api.reference(&bootstrap)))
            .with("infrastructureRef", api.reference(&machine));
        for paths in MACHINE_SETTINGS {
            setting(Some(own), class, (paths, paths), api)
                .into_iter()
                .for_each(|value| of_machine.insert(api.pick(paths), value));
        }
        let selector = subject.labels.get("labels").filter(|_| kind == WorkerKind::Deployment);
        let mut spec = map().with("clusterName", cluster.clone()).with("replicas", own.at("replicas").cloned());
        spec = spec.with("selector", selector.map(|labels| map().with("matchLabels", labels.clone())));
        spec = spec.with("template", map().with("metadata", metadata.clone()).with("spec", of_machine));
        let (settings, rollout) = match kind {
            WorkerKind::Deployment => (layout::DEPLOYMENT_SETTINGS, &ROLLOUT[..]),
            WorkerKind::Pool => (layout::POOL_SETTINGS, &[][..]),
        };
        let rolls_as = if rollout.iter().any(|(from, _)| own.at(from).is_some()) { own } else { class.section };
        let rollout = rollout.iter().map(|&(from, to)| (to, rolls_as.setting(from, api, to)));
        for (to, value) in settings.iter().map(|&paths| (paths.1, setting(Some(own), class, paths, api))).chain(rollout)
        {
            value.into_iter().for_each(|value| spec.insert(api.pick(to), value));
        }
        let object =
            self.head(topology.cluster.at("apiVersion"), text(kind.name(), span), &name, metadata).with("spec", spec);
        let health_check = selector.and_then(|labels| self.health_check(Some(own), class, &name, labels.clone()));
        let objects = [Some(object), Some(bootstrap), Some(machine), health_check].into_iter().flatten().collect();
        Some((objects, self.remember(&name, class, subject, origin)))
    }

    /// `computeMachineHealthCheck`, at the API version of whichever describes it.
    fn health_check(
        &self,
        own: Option<Section<'n, 'a>>,
        class: &Owner<'n, 'a>,
        name: &Node<'a>,
        mut labels: Node<'a>,
    ) -> Option<Node<'a>> {
        if own.and_then(|own| own.at(layout::HEALTH_CHECK_ENABLED)?.boolean()) == Some(false) {
            return None;
        }
        let (spec, api) =
            own.into_iter().chain([class.section]).find_map(|own| Some((layout::health_check(own)?, own.api)))?;
        let span = spec.span;
        let spec = spec.with("clusterName", self.topology.cluster.at("metadata.name").cloned());
        labels.entries_mut()?.retain(|(key, _)| key.text() != Some(CLUSTER_NAME_LABEL));
        let spec = spec.with("selector", Node::empty_map(span).with("matchLabels", labels));
        let name = &Node::from_text(name.text()?.to_owned(), span);
        let api_version = text(api.pick("cluster.x-k8s.io/v1beta1|cluster.x-k8s.io/v1beta2"), span);
        Some(
            self.head(Some(&api_version), text("MachineHealthCheck", span), name, owned(self.topology, None))
                .with("spec", spec),
        )
    }
}

/// The topology's if it has one, and else the class's. Lists are not merged.
fn setting<'a>(own: Option<Section<'_, 'a>>, class: &Owner<'_, 'a>, (from, to): Move, api: Api) -> Option<Node<'a>> {
    own.into_iter().chain([class.section]).find_map(|section| section.setting(from, api, to))
}
