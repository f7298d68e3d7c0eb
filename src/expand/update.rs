//! A change to a Cluster that exists, or to its class: what is refused, and who takes a new version when.

use super::class::Class;
use super::history::{Applied, AppliedOwner, Origin, OwnerKey, Past};
use super::topology::{Topology, Worker};
use crate::diagnostic::{Code, Finding, Span};
use crate::go_template::Semver;
use crate::yaml::Node;

const UNSAFE_CLASS: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check";
const UNSAFE_VERSION: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check";
/// Workers are moved when the control plane is this many minors ahead.
const WORKER_STRIDE: usize = 3;

fn forbidden(span: Span, message: String, help: &str) -> Finding {
    Finding::error(Code::ForbiddenChange, span, message).help(help)
}

fn is_annotated(cluster: &Node<'_>, key: &str) -> bool {
    cluster.at("metadata.annotations").and_then(|all| all.get(key)).is_some()
}

/// `validate` and `validateTopology` in `core/webhooks/admission/cluster.go`.
pub(super) fn check_presence(past: &Past, cluster: &Node<'_>) -> Option<Finding> {
    let name = cluster.name();
    match (past, cluster.key_span("spec.topology")) {
        (Past::WrittenOut, Some(span)) if !is_annotated(cluster, UNSAFE_CLASS) => Some(forbidden(
            span,
            format!("`{name}` exists, and cannot be given a `topology`"),
            "make a new Cluster from the class",
        )),
        (Past::Given | Past::LeftOut | Past::Expanded(_), None) => Some(forbidden(
            cluster.name_span(),
            format!("`{name}` cannot lose its `topology`"),
            "put it back, or make a new Cluster",
        )),
        _ => None,
    }
}

/// `ClusterClassesAreCompatible` in `internal/topology/check/compatibility.go`.
pub(super) fn check_class(
    before: &Applied,
    class: &Class<'_, '_>,
    topology: &Topology<'_, '_>,
    found: &mut Vec<Finding>,
) {
    let help = "make a new class, and for a worker a new entry in the topology";
    for (field, template) in class.lasting_templates() {
        let (old, new) = (before.kinds.get(&field), template.map(|own| own.group_kind()));
        let (span, none) = (template.map_or(class.spec.span("controlPlane"), |own| own.name_span()), "none".to_owned());
        if old != new.as_ref() && (old.is_some() || field.starts_with("controlPlane")) {
            let message =
                format!("`{field}` cannot change from {} to {}", old.unwrap_or(&none), new.as_ref().unwrap_or(&none));
            found.push(forbidden(span, message, help));
        }
    }
    for worker in topology.workers.iter().filter(|_| !found.iter().any(Finding::is_error)).collect::<Vec<_>>() {
        let old = before.owners.get(&worker.key()).and_then(|owner| owner.machine_kind.as_ref());
        let new = class.worker(worker).and_then(|own| Some(own.machine.as_ref()?.group_kind()));
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| *old != new) {
            found.push(forbidden(
                worker.section.span("class"),
                format!("`{}` cannot change from {old} to {new}", worker.name),
                "give it a new name too",
            ));
        }
    }
    // `core/webhooks/admission/clusterclass.go` holds a class against the Clusters as they are stored.
    if before.class == topology.class_key() {
        let used = before.owners.iter().filter_map(|(key, owner)| Some((key.as_ref()?.0, &owner.class)));
        let gone = used.filter(|&(kind, name)| class.workers.iter().all(|own| (own.kind, own.name) != (kind, name)));
        let gone = gone.map(|(_, name)| ("workers", format!("the worker class `{name}`")));
        let is_unlisted = !class.versions.is_empty() && !class.versions.contains(&before.version.as_str());
        for (field, what) in gone.chain(is_unlisted.then(|| ("kubernetesVersions", before.version.clone()))) {
            let message = format!("the class is refused for as long as a Cluster uses {what}");
            let span = class.spec.node.key_span(field).unwrap_or(class.spec.span(field));
            found.push(
                Finding::warning(Code::ForbiddenChange, span, message)
                    .help("change the Cluster first, and the class after it"),
            );
        }
    }
}

/// `validateTopologyVersionUpdate` in `core/webhooks/admission/cluster.go`.
pub(super) fn check_version(
    before: &Applied,
    class: &Class<'_, '_>,
    topology: &Topology<'_, '_>,
    found: &mut Vec<Finding>,
) {
    let (from, to, span) = (before.version.as_str(), topology.version(), topology.version.span);
    let Some((old, new)) = Semver::parse(from).zip(Semver::parse(to)) else { return };
    if from == to || is_annotated(topology.cluster.node, UNSAFE_VERSION) {
        return;
    }
    let has_route =
        !class.versions.is_empty() || class.spec.at("upgrade.external.generateUpgradePlanExtension").is_some();
    let behind = before
        .owners
        .values()
        .find_map(|owner| Some((&owner.name, owner.running.as_deref().filter(|own| ![from, to].contains(own))?)));
    let hop = |message: String, help: &str| Finding::error(Code::VersionHop, span, message).help(help);
    if new.numbers < old.numbers {
        found.push(hop(format!("a topology cannot go back from {from} to {to}"), &format!("stay on {from} or later")));
    } else if new.numbers[..2] > [old.numbers[0], old.numbers[1].saturating_add(1)][..] && !has_route {
        found.push(hop(
            format!("a topology cannot skip from {from} to {to}"),
            "go one minor at a time, or list the class's `kubernetesVersions`",
        ));
    } else if let Some((name, running)) = behind {
        found.push(hop(
            format!("the version cannot change while `{name}` is at {running}"),
            &format!("let it reach {from} first"),
        ));
    }
}

/// When each owner takes the topology's version: `computeMachineDeploymentVersion` in
/// `exp/topology/desiredstate/desired_state.go`, and `upgrade_plan.go` beside it.
pub(super) struct Schedule<'s> {
    pub before: Option<&'s Applied>,
    stops: Vec<String>,
    /// Of each kind, how many workers have been given a turn, and the annotation that holds all that are left.
    upgrading: [usize; 2],
    hold: [Option<Span>; 2],
}

pub(super) enum Turn<'s> {
    /// With the topology's version, whether or not that is new to it.
    Goes(Origin),
    /// An annotation keeps it as it is.
    Waits(&'s AppliedOwner, Span),
}

impl<'s> Schedule<'s> {
    pub fn new(before: Option<&'s Applied>, class: &Class<'_, '_>, topology: &Topology<'_, '_>) -> Self {
        let minor = |version: &str| Semver::parse(version).map_or(i64::MAX, |own| own.numbers[1]);
        let between = before.map_or(0..0, |before| minor(&before.version).saturating_add(1)..minor(topology.version()));
        let mut stops: Vec<_> = class
            .versions
            .iter()
            .rev()
            .filter(|own| between.contains(&minor(own)))
            .map(|own| (*own).to_owned())
            .collect();
        stops.dedup_by_key(|own| minor(own));
        stops.reverse();
        Self { before, stops, upgrading: [0; 2], hold: [None; 2] }
    }

    pub fn owner(&self, key: &OwnerKey) -> Option<&'s AppliedOwner> {
        self.before?.owners.get(key)
    }

    pub fn of_control_plane(&self) -> Origin {
        Origin { stops: self.stops.clone(), ..Origin::default() }
    }

    /// To be asked in the topology's order. Also gives whether the worker is annotated to wait.
    pub fn of_worker(
        &mut self,
        worker: &Worker<'_, '_>,
        topology: &Topology<'_, '_>,
        found: &mut Vec<Finding>,
    ) -> (Turn<'s>, bool) {
        let (kind, to) = (worker.kind as usize, topology.version());
        self.hold[kind] = self.hold[kind].or(worker.annotation(super::topology::HOLD));
        let held_by = self.hold[kind].or(worker.annotation(super::topology::DEFER));
        let Some((before, owner)) = self.before.zip(self.owner(&worker.key())) else {
            return (Turn::Goes(Origin::default()), held_by.is_some());
        };
        if owner.is_held && owner.running.is_none() && (held_by.is_none() || before.version != to) {
            let message = format!("`{}` has been held back, and is taken to be at {}", owner.name, before.version);
            let help = "plan with `--state`: if it is behind, it rolls once it is let go, and until then the version cannot change";
            found.push(Finding::warning(Code::NotChecked, worker.section.span("name"), message).help(help));
        }
        let turn = match held_by {
            _ if owner.running.as_deref().unwrap_or(&before.version) == to => Turn::Goes(Origin::default()),
            Some(annotation) => Turn::Waits(owner, annotation),
            None => {
                self.upgrading[kind] += 1;
                let stops = self.stops.iter().skip(WORKER_STRIDE - 1).step_by(WORKER_STRIDE).cloned().collect();
                Turn::Goes(Origin {
                    turn: Some(self.upgrading[kind].div_ceil(topology.concurrency)),
                    stops,
                    ..Origin::default()
                })
            }
        };
        (turn, held_by.is_some())
    }
}
