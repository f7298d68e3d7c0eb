//! What a change to the manifests would do. Takes two sets of them, and gives a [`Plan`].
//!
//! For each cluster, `inventory` lists what exists, `decide` what becomes of each machine, `judge` what that risks and
//! costs, and `schedule` the steps. Each stage only reads the results of those before it, and adds to the [`Notes`].

/// Gives a type that has a `page` its two forms for people.
macro_rules! shown_as_page {
    ($type:ident) => {
        impl $type {
            /// For a terminal.
            pub fn to_text(&self, color: crate::diagnostic::Color) -> String {
                self.page().to_text(color)
            }

            /// For a comment on a pull request.
            pub fn to_markdown(&self) -> String {
                self.page().to_markdown()
            }
        }
    };
}

// A module imports only from those above it.
mod notes;

mod result;

mod inventory;

mod decide;

mod judge;

mod schedule;

mod output;

mod scripts;

mod upgrade;

mod compare;

use std::sync::Arc;
use std::time::SystemTime;

pub use compare::{Comparison, compare};
use decide::node::Nodes;
use inventory::management::ManagementCluster;
use inventory::{Inventory, Side, Wishes, pairs};
use judge::Losses;
use notes::Notes;
use result::ClusterPlan;
pub use result::{Action, Class, Fate, Operation, OperationKind, Plan, PlannedDisk, PlannedMachine, Step, StepKind};
pub use upgrade::{Upgrade, upgrade};

use crate::compile::{Analysis, Depth, Options, analyse};
use crate::diagnostic::{Code, Finding, Findings, Report, Severity, Sources, Span};
use crate::release::ClusterApi;

/// What to [`plan`](plan()), besides the manifests.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PlanOptions {
    options: Options,
    accepted: Vec<(String, String)>,
    shows_diff: bool,
    management: ManagementCluster,
    wishes: Wishes,
    writes_scripts: bool,
}

impl PlanOptions {
    /// Both sets of manifests are read with `options`, which may hold the [`State`](crate::State).
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Allows a disk to be destroyed. `slot` is a host name, its first label or `*`, and `path` a mount
    /// path or a raw disk's name.
    pub fn accept_loss(mut self, slot: impl Into<String>, path: impl Into<String>) -> Self {
        self.accepted.push((slot.into(), path.into()));
        self
    }

    /// The management cluster's release. Without one, manifests that v1.10 could hold get its answer, and others the
    /// newest's.
    pub fn cluster_api(mut self, release: ClusterApi) -> Self {
        (self.management.release, self.management.is_assumed) = (release, false);
        self
    }

    /// The time, which tells whether a `rolloutAfter` has passed. Without it, none is known to have.
    pub fn now(mut self, now: SystemTime) -> Self {
        self.management.now = now.try_into().ok();
        self.wishes.now = self.management.now.map_or(0, |now| now.as_second());
        self
    }

    /// Replaces a NodeCluster's machine, whatever has changed. `name` is a host name or its first label.
    pub fn replace(mut self, name: impl Into<String>) -> Self {
        self.wishes.replaced.push(name.into());
        self
    }

    /// Has the scripts overwrite what was changed on a NodeCluster's machines.
    pub fn repair(mut self) -> Self {
        self.wishes.repairs = true;
        self
    }

    /// Also renews the certificates of a NodeCluster's control planes.
    pub fn renew_certificates(mut self) -> Self {
        self.wishes.renews = true;
        self
    }

    /// Also writes the [scripts](Plan::scripts) for the one NodeCluster that runs. They need [the time](Self::now), and
    /// the stored Secrets on both sides.
    pub fn scripts(mut self) -> Self {
        (self.writes_scripts, self.options.request.is_bootable) = (true, true);
        self
    }

    /// Also shows how each file of the nodes changes, with secrets masked.
    pub fn diff(mut self) -> Self {
        self.shows_diff = true;
        self
    }
}

/// Plans the change from the `previous` manifests to the `next`, or new clusters if there are none.
/// Stored Secrets go among each side's sources, so that a change of keys is seen.
///
/// There is always a plan. If the new manifests cannot be read, it has only a [report](Plan::report). If the previous
/// ones cannot, the new ones are judged alone, and the plan is not [complete](Plan::is_complete).
pub fn plan(previous: Option<Sources>, next: Sources, options: &PlanOptions) -> Plan {
    let mut before = previous.map(|sources| analyse(sources, &options.options, Depth::Resolved));
    let mut next_options = options.options.clone();
    // A topology starts from what the previous one has become.
    before.iter().for_each(|before| next_options.topologies = before.topologies.clone());
    // The change may be what adds the first cluster, or the one that was asked for.
    before.iter_mut().for_each(|before| before.findings.retain(|code, _| code != Code::NoCluster));
    // Or what mends them.
    let unreadable = before.as_ref().and_then(Analysis::failure).map(|report| cannot_compare(&report));
    before.take_if(|_| unreadable.is_some());
    let state = options.options.request.state.as_deref();
    if let Some(before) = &before {
        next_options.request.state = Some(Arc::new(inventory::with_assumed_claims(before, state)));
    }
    let mut after = analyse(next, &next_options, Depth::Checked);
    drop(next_options);
    if options.options.request.cluster.is_some() && before.as_ref().is_some_and(|before| !before.clusters.is_empty()) {
        // Or what deletes it.
        after.findings.retain(|code, _| code != Code::NoCluster);
    }
    if let Some(report) = after.failure() {
        return report.into();
    }

    let (mut findings, mut past_findings) = (std::mem::take(&mut after.findings), Findings::default());
    findings.extend(unreadable.clone());
    before.iter_mut().for_each(|before| pairs::align(before, &mut after));
    let (pairs, unplanned) = pairs::pair(before.as_ref(), &after);
    let unclaimed = before.as_ref().and_then(|before| judge::providers::unclaimed(&before.objects, &after.objects));
    before.iter().for_each(|before| findings.extend(judge::shared_files(&before.sources, &after.sources)));
    let mut losses = Losses::new(&options.accepted);
    let strays = inventory::strays(state, pairs.iter().filter_map(|&(_, sides)| running(sides)));
    let clusters = pairs.into_iter().map(|(name, (old, new))| {
        let mut notes = Notes::default();
        if unreadable.is_some() {
            notes.unjudged("what the change does to machines and disks (the previous manifests cannot be read)");
        }
        unclaimed.iter().filter(|_| old.is_some_and(|old| old.is_managed())).for_each(|edits| notes.unjudged(edits));
        let is_known = unreadable.is_none() || running((old, new)).is_some();
        let inventory = is_known.then(|| inventory::take(name, running((old, new)), new, state, &strays, &mut notes));
        let planned = inventory.flatten().map(|inventory| {
            let management = options.management.of([old, new], state);
            plan_cluster(
                &Inventory { management, wishes: options.wishes.clone(), ..inventory },
                options,
                &mut losses,
                &mut notes,
            )
        });
        if !notes.withdrawn.is_empty() {
            findings.retain(|code, span| !notes.withdrawn.contains(&(code, span)));
        }
        findings.append(notes.findings);
        if old.is_some() { &mut past_findings } else { &mut findings }.append(notes.past);
        let (unchecked, is_partial) = (notes.unchecked, notes.is_partial);
        ClusterPlan { name: name.to_owned(), unchecked, is_partial, ..planned.unwrap_or_default() }
    });
    let clusters: Vec<_> = clusters.chain(unplanned).collect();
    findings.extend(unmet_wishes(&clusters, options, &findings));
    if let Some(before) = &before {
        past_findings.append(judge::unused_pools(&before.objects, &after.objects, state, &mut losses));
    }
    losses.report_unused(&mut findings);
    let past = before.as_ref().map(|before| Report::new(&past_findings, &before.sources)).unwrap_or_default();
    let mut plan = Plan {
        report: Report::new(&findings, &after.sources).merged(past),
        clusters,
        unaccepted: losses.unaccepted,
        unaccepted_clusters: losses.unaccepted_clusters,
    };
    // Nobody should be handed the commands of a change that must not be made.
    if plan.is_blocked() {
        for cluster in &mut plan.clusters {
            cluster.steps.iter_mut().for_each(|step| step.operations.clear());
            cluster.machines.iter_mut().for_each(|machine| machine.could_stay = false);
            cluster.way_back.take_if(|way_back| way_back.exists);
        }
    }
    plan
}

fn cannot_compare(report: &Report) -> Finding {
    let first = report.diagnostics().iter().find(|found| found.severity() == Severity::Error);
    let cause = first.map_or(String::new(), |first| {
        let place = first.file().zip(first.line()).map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
        format!(": {place}{}", first.message())
    });
    Finding::warning(Code::NotChecked, Span::NONE, format!("the previous manifests cannot be compared{cause}"))
        .help("to see what the change replaces and loses, plan from the last manifests that were applied")
}

/// A cluster that runs is not new, even if nothing says what it was made from.
fn running<'a>((old, new): (Option<Side<'a>>, Option<Side<'a>>)) -> Option<Side<'a>> {
    old.or(new.filter(|new| new.cluster.is_initialized))
}

fn plan_cluster(
    inventory: &Inventory<'_>,
    options: &PlanOptions,
    losses: &mut Losses,
    notes: &mut Notes,
) -> ClusterPlan {
    let mut nodes = Nodes::new(inventory);
    let moves = decide::decide(inventory, &mut nodes, notes);
    let machines = judge::judge(inventory, &moves, losses, notes);
    let (steps, way_back) = schedule::schedule(inventory, &moves, notes);
    let scripts = if options.writes_scripts { scripts::write(inventory, &moves, &steps, notes) } else { Vec::new() };
    let changing =
        moves.machines.iter().filter(|one| matches!(one.action, Action::Replace | Action::Drift | Action::Update));
    let pairs = changing.filter_map(|one| Some([one.machine, one.counterpart.or(one.successor)?]));
    let diffs = if options.shows_diff { output::diff::write(pairs, &mut nodes) } else { Vec::new() };
    ClusterPlan {
        machines,
        steps,
        way_back,
        diffs,
        scripts,
        migration: moves.migration.stages,
        ..ClusterPlan::default()
    }
}

/// What was asked for, and has nothing to apply to.
fn unmet_wishes(clusters: &[ClusterPlan], options: &PlanOptions, findings: &Findings) -> Vec<Finding> {
    let replaced = || {
        clusters
            .iter()
            .flat_map(|cluster| &cluster.machines)
            .filter(|one| one.reasons.iter().any(|own| own == Wishes::FORCED))
    };
    let unknown = options.wishes.replaced.iter().filter(|name| replaced().all(|one| !Wishes::names(name, &one.name)));
    let mut unmet = Vec::from_iter(unknown.map(|name| {
        let message = format!("`--replace {name}` names no machine that a NodeCluster has and keeps");
        Finding::error(Code::DanglingReference, Span::NONE, message).help("give a host name, or its first label")
    }));
    let scripted = clusters.iter().filter(|cluster| !cluster.scripts.is_empty()).count();
    if options.writes_scripts && scripted != 1 && !findings.has_errors() {
        let message =
            format!("scripts are for one NodeCluster that is in both sets of manifests, and there are {scripted}");
        unmet.push(
            Finding::error(Code::NoCluster, Span::NONE, message)
                .help("choose one with `--cluster`, or leave `--output-dir` out"),
        );
    }
    unmet
}

/// `a, b and 3 more`
fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(most).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

fn changed(field: &str, before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|value| if value.is_empty() { "unset" } else { value });
    format!("`{field}`: {before} -> {after}")
}

/// `1 disk`, `2 disks`
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
