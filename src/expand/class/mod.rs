//! A ClusterClass, read once for all its Clusters. Refuses what `core/webhooks/admission/clusterclass.go` and
//! `internal/topology/check/compatibility.go` refuse.

pub(super) mod patch;
pub(super) mod script;
pub(super) mod template;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use self::patch::{Holder, Patch};
use self::script::Script;
use self::template::Template;
use super::layout::{Api, HEALTH_CHECK_ENABLED, OWNER_FIELDS, Section, WORKER_FIELDS, health_check};
use super::library::Library;
use super::topology::{self, Topology, Worker, WorkerKind};
use super::variables::Definitions;
use super::{ASK_THE_SERVER, names};
use crate::diagnostic::{Code, Finding, Sources, Span, one_of};
use crate::go_template::{Dialect, Semver};
use crate::yaml::Node;

const NAMING: &str = "namingStrategy.template|naming.template";

pub(super) struct Class<'n, 'a> {
    pub spec: Section<'n, 'a>,
    pub infrastructure: Template<'n, 'a>,
    pub infrastructure_naming: Option<Script>,
    pub control_plane: Owner<'n, 'a>,
    pub workers: Vec<WorkerClass<'n, 'a>>,
    pub variables: Definitions<'n, 'a>,
    pub patches: Vec<Patch<'n, 'a>>,
    /// `kubernetesVersions`
    pub versions: Vec<&'n str>,
    /// Of the [`lasting_templates`](Self::lasting_templates).
    pub kinds: Arc<BTreeMap<String, String>>,
}

/// What a class says of a control plane or of a worker.
pub(super) struct Owner<'n, 'a> {
    pub section: Section<'n, 'a>,
    /// The control plane's own, or a worker's for bootstrap.
    pub template: Template<'n, 'a>,
    /// A hosted control plane has no machines.
    pub machine: Option<Template<'n, 'a>>,
    pub naming: Option<Script>,
}

pub(super) struct WorkerClass<'n, 'a> {
    pub kind: WorkerKind,
    pub name: &'n str,
    pub owner: Owner<'n, 'a>,
}

pub(super) fn refused(span: Span, message: impl Into<String>, help: &str) -> Finding {
    Finding::error(Code::InvalidClass, span, message).help(help)
}

struct Reader<'r, 'n, 'a> {
    namespace: Option<&'n str>,
    library: &'r Library<'n, 'a>,
    sources: &'r Sources,
    found: &'r mut Vec<Finding>,
}

impl<'n, 'a> Class<'n, 'a> {
    pub fn read(
        node: &'n Node<'a>,
        library: &Library<'n, 'a>,
        sources: &Sources,
        found: &mut Vec<Finding>,
    ) -> Option<Self> {
        let Some(api) = Api::of(node) else {
            let finding = Finding::error(
                Code::Unsupported,
                node.get("apiVersion")?.span,
                "ClusterClass is not read at this version",
            );
            found.push(finding.help("write it as `v1beta1` or `v1beta2`"));
            return None;
        };
        let fields = "infrastructure infrastructureNamingStrategy| controlPlane workers variables patches";
        let spec = Section { node: Section { node, api }.required("spec", found)?, api };
        spec.takes(&[fields, "availabilityGates kubernetesVersions upgrade"], found);
        spec.section("infrastructure").map(|own| own.takes(&["ref|templateRef |naming"], found));
        spec.section("workers").map(|own| own.takes(&["machineDeployments machinePools"], found));
        let (variables, versions) = (Definitions::read(spec, found), read_versions(spec, found));

        let mut reader = Reader { namespace: node.namespace(), library, sources, found };
        let infrastructure = reader.template(spec, "infrastructure.ref|infrastructure.templateRef");
        let infrastructure_naming =
            reader.naming(spec, "infrastructureNamingStrategy.template|infrastructure.naming.template", None);
        let control_plane = reader.control_plane(spec);
        let workers: Vec<_> = WorkerKind::ALL.into_iter().flat_map(|kind| reader.workers(spec, kind)).collect();
        let (infrastructure, control_plane, workers) =
            (infrastructure?, control_plane?, workers.into_iter().collect::<Option<_>>()?);
        let mut class = Self {
            spec,
            infrastructure,
            infrastructure_naming,
            control_plane,
            workers,
            variables,
            patches: Vec::new(),
            versions,
            kinds: Arc::default(),
        };
        class.kinds =
            Arc::new(class.lasting_templates().filter_map(|(field, own)| Some((field, own?.group_kind()))).collect());
        class.patches = patch::read_all(&class, sources, found);
        Some(class)
    }

    /// The templates that keep their group and kind through every change, by the fields that refer to them.
    pub fn lasting_templates(&self) -> impl Iterator<Item = (String, Option<&Template<'n, 'a>>)> {
        let fixed = [
            ("infrastructure", Some(&self.infrastructure)),
            ("controlPlane", Some(&self.control_plane.template)),
            ("controlPlane.machineInfrastructure", self.control_plane.machine.as_ref()),
        ];
        let workers = self
            .workers
            .iter()
            .map(|own| (format!("{}[{}].infrastructure", own.kind.list(), own.name), own.owner.machine.as_ref()));
        fixed.into_iter().map(|(field, template)| (field.to_owned(), template)).chain(workers)
    }

    /// Whether any patch of this template mentions `word`, as it must to read a variable of that name.
    pub fn reads(&self, word: &str, template: &Template<'_, '_>, holder: Holder<'_>) -> bool {
        let is_part = |character: char| character.is_alphanumeric() || character == '_';
        let mentions = |text: &str| {
            text.match_indices(word)
                .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
        };
        self.patches.iter().any(|patch| {
            let selected =
                patch.definitions.iter().filter(|own| own.selects(template, holder)).flat_map(|own| &own.operations);
            selected.flat_map(|operation| [operation.reads, patch.condition]).any(mentions)
        })
    }

    pub fn worker(&self, of: &Worker<'_, '_>) -> Option<&Owner<'n, 'a>> {
        self.workers.iter().find(|class| (class.kind, class.name) == (of.kind, of.class)).map(|class| &class.owner)
    }

    /// `ValidateClusterForClusterClass` in `core/webhooks/admission/cluster.go`. Nothing if we cannot go on.
    pub fn admit(&self, topology: &Topology<'n, 'a>, found: &mut Vec<Finding>) -> Option<()> {
        if !self.versions.is_empty() && !self.versions.contains(&topology.version()) {
            let message = format!("the class's `kubernetesVersions` lacks {}", topology.version());
            found.push(topology::refused(
                topology.version.span,
                message,
                &format!("use {}", one_of(self.versions.iter().copied())),
            ));
        }
        topology.control_plane.into_iter().for_each(|own| self.control_plane.admit(own, found));
        for worker in &topology.workers {
            let Some(class) = self.worker(worker) else {
                let known = self.workers.iter().filter(|class| class.kind == worker.kind).map(|class| class.name);
                let message = format!("the class's `{}` has no `{}`", worker.kind.list(), worker.class);
                let finding = Finding::error(Code::InvalidTopology, worker.section.span("class"), message);
                found.push(finding.suggest(worker.class, known, "add it to the class"));
                continue;
            };
            class.admit(worker.section, found);
            let annotations =
                [worker.section.at("metadata.annotations"), class.metadata().and_then(|own| own.get("annotations"))];
            let mut keys =
                annotations.into_iter().flatten().flat_map(|own| own.entries().unwrap_or_default()).map(|(key, _)| key);
            let scaled = keys.find(|key| {
                key.text().is_some_and(|key| key.starts_with("cluster.x-k8s.io/cluster-api-autoscaler-node-group-m"))
            });
            if let Some((scaled, replicas)) =
                scaled.zip(worker.section.at("replicas")).filter(|_| worker.kind == WorkerKind::Deployment)
            {
                let finding = topology::refused(
                    replicas.span,
                    format!("`{}` has both `replicas` and an autoscaler", worker.name),
                    "remove `replicas`",
                );
                found.push(finding.related(scaled.span, "the autoscaler's bound is here"));
            }
        }
        let known = found.len();
        for (patch, (extension, span)) in self.patches.iter().filter_map(|patch| Some((patch.name, patch.generator?))) {
            let message = format!(
                "the patch `{patch}` needs the extension `{extension}`, which only a management cluster can call, so its Clusters are left out"
            );
            found.push(Finding::error(Code::Unsupported, span, message).help(ASK_THE_SERVER));
        }
        (found.len() == known).then_some(())
    }
}

impl<'n, 'a> Owner<'n, 'a> {
    pub fn metadata(&self) -> Option<&'n Node<'a>> {
        self.section.at("template.metadata|metadata").or(self.section.at("metadata"))
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template<'n, 'a>> {
        [&self.template].into_iter().chain(&self.machine)
    }

    /// `validateMachineHealthChecks` in `core/webhooks/admission/cluster.go`.
    fn admit(&self, own: Section<'_, '_>, found: &mut Vec<Finding>) {
        let is_described = health_check(own).is_some();
        let enabled = own.at(HEALTH_CHECK_ENABLED).filter(|enabled| enabled.boolean() == Some(true));
        if let Some(enabled) = enabled.filter(|_| !is_described && health_check(self.section).is_none()) {
            found.push(topology::refused(
                enabled.span,
                "neither the topology nor the class describes this health check",
                "describe it in one",
            ));
        } else if is_described && self.machine.is_none() {
            let span = own.span(super::layout::HEALTH_CHECK);
            found.push(topology::refused(span, "a control plane without machines has no health check", "remove it"));
        }
    }
}

impl<'n, 'a> Reader<'_, 'n, 'a> {
    fn template(&mut self, owner: Section<'n, 'a>, paths: &str) -> Option<Template<'n, 'a>> {
        let reference = Section { node: owner.required(paths, self.found)?, ..owner };
        Template::read(reference, self.namespace, self.library, self.found)
    }

    fn control_plane(&mut self, spec: Section<'n, 'a>) -> Option<Owner<'n, 'a>> {
        let section = Section { node: spec.required("controlPlane", self.found)?, ..spec };
        section
            .takes(&[OWNER_FIELDS, "metadata ref|templateRef machineInfrastructure namingStrategy|naming"], self.found);
        let (template, naming) = (self.template(section, "ref|templateRef"), self.naming(section, NAMING, None));
        let machine = section.section("machineInfrastructure").map(|own| self.template(own, "ref|templateRef"));
        if machine.is_none() && health_check(section).is_some() {
            let span = section.span(super::layout::HEALTH_CHECK);
            self.found.push(refused(
                span,
                "a control plane without `machineInfrastructure` has no health check",
                "remove it",
            ));
        }
        Some(Owner {
            section,
            template: template?,
            machine: machine.map_or(Some(None), |read| read.map(Some))?,
            naming,
        })
    }

    fn workers(&mut self, spec: Section<'n, 'a>, kind: WorkerKind) -> Vec<Option<WorkerClass<'n, 'a>>> {
        let (sections, mut seen) = (spec.list(kind.list(), self.found), HashMap::new());
        let read = |section: Section<'n, 'a>| {
            let own = "template| |metadata |bootstrap |infrastructure namingStrategy|naming";
            let name = section.takes(&[OWNER_FIELDS, WORKER_FIELDS, own], self.found).required("class", self.found)?;
            let (name, span) = (name.text().unwrap_or_default(), name.span);
            if let Some(first) = seen.insert(name, span) {
                let finding = refused(span, format!("two of `{}` have the class `{name}`", kind.list()), "rename one");
                self.found.push(finding.related(first, "the other is here"));
            }
            let template = self.template(section, "template.bootstrap.ref|bootstrap.templateRef");
            let machine = self.template(section, "template.infrastructure.ref|infrastructure.templateRef");
            let naming = self.naming(section, NAMING, Some(kind));
            Some(WorkerClass {
                kind,
                name,
                owner: Owner { section, template: template?, machine: Some(machine?), naming },
            })
        };
        sections.into_iter().map(read).collect()
    }

    /// `validateNamingStrategies`
    fn naming(&mut self, owner: Section<'n, 'a>, paths: &str, worker: Option<WorkerKind>) -> Option<Script> {
        let node = owner.at(paths).filter(|node| node.text() != Some(""))?;
        let script = Script::read(node, Dialect::Strict, self.sources, self.found)?;
        match names::from_template(&script.template, "cluster", worker.map(|kind| (kind, "worker")), "bcdfg") {
            Ok(name) if names::is_valid(&name) => return Some(script),
            Ok(name) => self.found.push(refused(
                node.span,
                format!("this gives names like `{name}`"),
                "keep to lower-case letters, digits and `-`",
            )),
            Err(error) => self.found.push(script.finding(Code::InvalidClass, "this naming template", &error)),
        }
        None
    }
}

/// `validateKubernetesVersions`
fn read_versions<'n>(spec: Section<'n, '_>, found: &mut Vec<Finding>) -> Vec<&'n str> {
    let (listed, mut previous) = (spec.list("kubernetesVersions", found), None::<Semver>);
    for node in listed.iter().map(|entry| entry.node) {
        let version = node.text().and_then(Semver::parse);
        let problem = match (&previous, &version) {
            (_, None) => Some("is not a semantic version"),
            (Some(previous), Some(version)) if version.compare(previous).is_lt() || version == previous => {
                Some("is not newer than the one before")
            }
            (Some(previous), Some(version)) if version.numbers[1] > previous.numbers[1].saturating_add(1) => {
                Some("skips a minor")
            }
            _ => None,
        };
        found.extend(problem.map(|problem| {
            refused(node.span, format!("this {problem}"), "list versions in order, with one at least for each minor")
        }));
        previous = version.or(previous);
    }
    listed.iter().filter_map(|entry| entry.node.text()).collect()
}
