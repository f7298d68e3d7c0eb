//! The objects of one topology: `exp/topology/desiredstate/desired_state.go`.

mod copies;
mod metadata;
mod owners;
mod patching;
mod pointer;

use self::metadata::cluster_builtin;
use super::class::patch::Holder;
use super::class::template::Template;
use super::class::{Class, Owner};
use super::history::{Applied, AppliedOwner, Copy, Origin};
use super::names::Names;
use super::topology::{Topology, Worker};
use super::update::{Schedule, Turn};
use super::variables::{Values, stored, to_data};
use crate::diagnostic::{Code, Finding};
use crate::go_template::Value;
use crate::yaml::Node;

type Variable<'n, 'a> = (&'n str, Node<'a>, Value);
/// A control plane or a worker, with its templates and its health check.
type Owned<'a> = (Vec<Node<'a>>, AppliedOwner);

pub(super) struct Generator<'g, 'n, 'a> {
    class: &'g Class<'n, 'a>,
    topology: &'g Topology<'n, 'a>,
    schedule: Schedule<'g>,
    variables: Vec<Variable<'n, 'a>>,
    /// `builtin.cluster`
    builtin: Node<'a>,
    guessed: Vec<&'static str>,
    names: &'g mut Names,
    room: &'g mut usize,
    found: &'g mut Vec<Finding>,
}

/// A control plane, a worker or the infrastructure cluster, as its patches see it.
struct Subject<'g, 'n, 'a> {
    before: Option<&'g AppliedOwner>,
    /// Its machine template and its bootstrap template, once they are named.
    copies: [Option<Copy>; 2],
    holder: Holder<'n>,
    overrides: Vec<Variable<'n, 'a>>,
    /// Its key under `builtin`, and what is there.
    builtin: Option<(&'static str, Node<'a>)>,
    /// What the names of its templates start with.
    stem: String,
    labels: Node<'a>,
}

fn with_data<'n, 'a>(values: Values<'n, 'a>) -> Vec<Variable<'n, 'a>> {
    values
        .into_iter()
        .map(|(name, value)| (name, to_data(&value), value))
        .map(|(name, data, value)| (name, value, data))
        .collect()
}

fn to_stored(variables: &[Variable<'_, '_>]) -> Vec<(String, Node<'static>)> {
    variables.iter().map(|(name, value, _)| ((*name).to_owned(), value.to_static())).collect()
}

impl<'g, 'n, 'a> Generator<'g, 'n, 'a> {
    pub fn new(
        class: &'g Class<'n, 'a>,
        topology: &'g Topology<'n, 'a>,
        before: Option<&'g Applied>,
        (names, room): (&'g mut Names, &'g mut usize),
        found: &'g mut Vec<Finding>,
    ) -> Self {
        let list = topology.section.node.key_span("variables").unwrap_or(topology.class.span);
        let old = before.map_or(&[][..], |before| &before.variables);
        let variables = with_data(class.variables.of_cluster(&topology.variables, old, list, found));
        let guessed = ["uid", "namespace"]
            .into_iter()
            .filter(|field| topology.cluster.at(&format!("metadata.{field}")).is_none());
        let (builtin, schedule) = (cluster_builtin(topology), Schedule::new(before, class, topology));
        Self { class, topology, schedule, variables, builtin, guessed: guessed.collect(), names, room, found }
    }

    /// The Cluster alone, and then the objects of each owner.
    pub fn run(mut self) -> Option<(Vec<Vec<Node<'a>>>, Applied)> {
        let topology = self.topology;
        let given = topology.workers.iter().map(|worker| (worker.key(), &worker.overrides));
        let given = [(None, &topology.control_plane_overrides)].into_iter().chain(given).map(|(key, given)| {
            let old = self.schedule.owner(&key).map_or(&[][..], |owner| &owner.overrides);
            with_data(self.class.variables.of_owner(given, old, self.found))
        });
        let mut overrides: Vec<_> = given.collect();
        if self.found.iter().any(Finding::is_error) {
            return None;
        }
        let (infrastructure, control_plane) = (self.infrastructure(), self.control_plane(overrides.remove(0)));
        let workers: Vec<_> =
            topology.workers.iter().zip(overrides).map(|(worker, own)| self.worker_in_turn(worker, own)).collect();
        let (objects, owners): (Vec<_>, Vec<_>) = [control_plane].into_iter().chain(workers).collect::<Option<_>>()?;

        let (mut cluster, infrastructure) = (topology.cluster.node.clone(), infrastructure?);
        cluster.insert("spec.infrastructureRef", topology.cluster.api.reference(&infrastructure));
        cluster.insert("spec.controlPlaneRef", topology.cluster.api.reference(&objects[0][0]));
        let applied = Applied {
            version: topology.version().to_owned(),
            class: topology.class_key(),
            kinds: self.class.kinds.clone(),
            infrastructure: Some(infrastructure.name().to_owned()),
            variables: to_stored(&self.variables),
            owners: [None].into_iter().chain(topology.workers.iter().map(Worker::key)).zip(owners).collect(),
        };
        Some(([vec![cluster], vec![infrastructure]].into_iter().chain(objects).collect(), applied))
    }

    /// What the next expansion must know of an owner.
    fn remember(
        &self,
        name: &Node<'_>,
        class: &Owner<'n, 'a>,
        subject: Subject<'g, 'n, 'a>,
        origin: Origin,
    ) -> AppliedOwner {
        let has_changed = |name: &&str| {
            let Some((cluster, owner)) = self.schedule.before.zip(subject.before) else { return false };
            let old = stored(&owner.overrides, name).or(stored(&cluster.variables, name));
            let new = self
                .variables
                .iter()
                .chain(&subject.overrides)
                .rfind(|(own, ..)| own == name)
                .map(|(_, value, _)| value);
            let is_same = old.zip(new).map_or(old.is_none() && new.is_none(), |(old, new)| new.same_as(old));
            !is_same && class.templates().any(|template| self.class.reads(name, template, subject.holder))
        };
        let changed_variables = self.class.variables.names().filter(has_changed).map(str::to_owned).collect();
        AppliedOwner {
            name: name.text().unwrap_or_default().to_owned(),
            running: subject.before.and_then(|before| before.running.clone()),
            machine_kind: class.machine.as_ref().map(Template::group_kind),
            overrides: to_stored(&subject.overrides),
            templates: subject.copies,
            origin: Origin { changed_variables, ..origin },
            ..AppliedOwner::default()
        }
    }

    /// `reconcileMachineDeployment` in `topology/reconcile_state.go` leaves a worker alone while its version waits.
    fn worker_in_turn(&mut self, worker: &Worker<'n, 'a>, overrides: Vec<Variable<'n, 'a>>) -> Option<Owned<'a>> {
        let (turn, is_held) = self.schedule.of_worker(worker, self.topology, self.found);
        let (objects, owner) = match turn {
            Turn::Goes(origin) => self.worker(worker, overrides, &self.topology.version, origin)?,
            Turn::Waits(before, span) if before.objects.is_empty() => {
                self.worker(worker, overrides, &Node::from_text(before.running.clone()?, span), Origin::default())?
            }
            Turn::Waits(before, span) => {
                let message = format!("`{}` keeps its version, and no other change reaches it either", before.name);
                self.found.push(
                    Finding::note(Code::RolloutStalls, span, message).help("remove the annotation when it is to go on"),
                );
                let mut objects: Vec<Node<'a>> = before.objects.clone();
                objects.iter_mut().for_each(|object| object.visit_mut(&mut |node| node.span = span));
                (objects, AppliedOwner { objects: Vec::new(), origin: Origin::default(), ..before.clone() })
            }
        };
        Some((objects, AppliedOwner { class: worker.class.to_owned(), is_held, ..owner }))
    }

    fn cluster_name(&self) -> &'n str {
        self.topology.cluster.node.name()
    }
}
