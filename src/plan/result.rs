//! A plan as callers get it.

use std::sync::Arc;

use serde::Serialize;

use crate::diagnostic::Report;
use crate::model::Stored;

/// Declares an enum whose variants have stable names, which is how they are written in JSON.
macro_rules! named {
    ($($(#[$about:meta])* enum $type:ident { $($(#[$each:meta])* $variant:ident = $name:literal,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$each])* $variant,)*
        }

        impl $type {
            /// Its name in JSON.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    )*};
}

named! {
    /// What a change does to a machine.
    enum Action {
        /// Nothing.
        Keep = "keep",
        /// It does not exist yet.
        Create = "create",
        /// It is deleted, and a successor boots.
        Replace = "replace",
        /// It is deleted.
        Delete = "delete",
        /// A successor would differ from it, and yet nothing replaces it.
        Drift = "drift",
        /// It is changed while it runs.
        Update = "update",
    }

    /// How much a change disturbs a machine whose pool is updated in place, from the least to the most.
    #[derive(PartialOrd, Ord)]
    enum Class {
        /// Only its Node's labels, annotations or taints change.
        Api = "api",
        /// Files and users are written.
        Files = "files",
        /// A service restarts, and pods keep running.
        Restart = "restart",
        /// The control plane's pods restart.
        Pods = "pods",
        /// It is drained, and gets other programs.
        Upgrade = "upgrade",
        /// It is drained, and reboots.
        Reboot = "reboot",
        /// Nothing less than a new machine is safe.
        Replace = "replace",
    }

    /// What a change does to the data on a disk.
    enum Fate {
        /// It is still there afterwards.
        Kept = "kept",
        /// The disk is new.
        Created = "created",
        /// A blank disk takes its place at the same path.
        Emptied = "emptied",
        /// The disk is deleted, and nothing takes its place.
        Destroyed = "destroyed",
    }

    /// What a [`Step`] is about.
    enum StepKind {
        /// Something to do before the rest.
        Prepare = "prepare",
        /// Upgrades the infrastructure provider.
        Provider = "provider",
        /// Installs, upgrades or removes the CNI or another add-on.
        AddOn = "add-on",
        /// Writes all encrypted objects again, so that no old key is needed.
        Rewrite = "rewrite",
        /// Updates a ConfigMap that joining nodes read.
        ConfigMap = "config-map",
        /// Takes one machine out.
        Remove = "remove",
        /// Brings one machine up.
        Add = "add",
        /// Updates a running Node's labels and annotations.
        Patch = "patch",
        /// Checks the result.
        Verify = "verify",
        /// Changes one machine while it runs.
        Update = "update",
    }

    /// One thing to do within a [`Step`].
    enum OperationKind {
        /// Evict the Node's pods.
        Drain = "drain",
        /// Shut the VM down.
        Stop = "stop",
        /// Take the machine out of etcd's members.
        RemoveEtcdMember = "remove-etcd-member",
        /// Detach a persistent disk.
        Detach = "detach",
        /// Delete the VM, with every disk that is still on it.
        Delete = "delete",
        /// Leave the VM running, and its slot taken.
        Retain = "retain",
        /// Delete the Node object.
        DeleteNode = "delete-node",
        /// Give the slot back.
        Release = "release",
        /// Take a slot.
        Claim = "claim",
        /// Attach a persistent disk, making it first if it is new.
        Attach = "attach",
        /// Make a VM and boot it with its userdata.
        Boot = "boot",
        /// Wait until the node is ready, and on a control plane until etcd is healthy.
        Wait = "wait",
        /// Detach the CD-ROM that held the userdata.
        Eject = "eject",
        /// Update the rule that keeps control planes on separate hosts.
        AntiAffinity = "anti-affinity",
        /// Run the command.
        Run = "run",
        /// Run the machine's `update.sh` on it.
        Update = "update",
    }
}

/// What applying a change would do. [`plan`](crate::plan()) gives one.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(super) report: Report,
    pub(super) clusters: Vec<ClusterPlan>,
    /// How many disks would be destroyed without leave, and their gigabytes.
    pub(super) unaccepted: (usize, u64),
    /// How many clusters with an external etcd would be deleted without leave.
    pub(super) unaccepted_clusters: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ClusterPlan {
    pub name: String,
    pub machines: Vec<PlannedMachine>,
    pub steps: Vec<Step>,
    /// The stages of a migration to split host names, if one is due.
    pub migration: Vec<String>,
    pub way_back: Option<WayBack>,
    pub unchecked: Vec<String>,
    /// Whether an edit may be among what is unchecked.
    pub is_partial: bool,
    pub diffs: Vec<FileDiff>,
    pub scripts: Vec<Script>,
}

#[derive(Clone)]
pub(crate) struct Script {
    pub path: String,
    pub content: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct WayBack {
    /// False if some part of the change cannot be undone.
    pub exists: bool,
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct FileDiff {
    /// A file's path, or the name of something else on a node, such as `user ops`.
    pub part: String,
    pub machines: Vec<String>,
    pub diff: String,
}

impl From<Report> for Plan {
    /// The plan of input that could not be read.
    fn from(report: Report) -> Self {
        Self { report, ..Self::default() }
    }
}

impl Plan {
    /// What is wrong with the manifests, the state or the change.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Whether an error stands in the way. The steps then show only what was meant, and have no operations.
    pub fn is_blocked(&self) -> bool {
        self.report.has_errors()
    }

    /// False if a part of the change could not be judged, so that more may happen than the steps show.
    pub fn is_complete(&self) -> bool {
        self.clusters.iter().all(|cluster| !cluster.is_partial)
    }

    /// Whether a disk or a whole cluster would be destroyed that
    /// [`PlanOptions::accept_loss`](crate::PlanOptions::accept_loss) did not name.
    pub fn loses_data(&self) -> bool {
        self.unaccepted.0 > 0 || self.unaccepted_clusters > 0
    }

    /// Each machine that exists or is to be created, once.
    pub fn machines(&self) -> impl Iterator<Item = &PlannedMachine> {
        self.clusters.iter().flat_map(|cluster| &cluster.machines)
    }

    /// Each script's path below an output directory, and its content, which may hold secrets. There are none without
    /// [`PlanOptions::scripts`](crate::PlanOptions::scripts), nor if the plan is blocked or loses data.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &str)> {
        let clusters = self.clusters.iter().filter(|_| !self.is_blocked() && !self.loses_data());
        clusters.flat_map(|cluster| &cluster.scripts).map(|script| (script.path.as_str(), script.content.as_str()))
    }

    /// What happens, in order. There are none if nothing does.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.clusters.iter().flat_map(|cluster| &cluster.steps)
    }
}

/// A machine, and what becomes of it.
#[derive(Clone, Debug)]
pub struct PlannedMachine {
    pub(super) cluster: String,
    pub(super) pool: String,
    pub(super) name: String,
    pub(super) object_name: Option<String>,
    pub(super) action: Action,
    pub(super) class: Option<Class>,
    pub(super) reasons: Vec<String>,
    pub(super) could_stay: bool,
    pub(super) remedy: Option<String>,
    pub(super) successor: Option<String>,
    pub(super) disks: Vec<PlannedDisk>,
}

impl PlannedMachine {
    /// Its cluster's name.
    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    /// Its slot's host name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What happens to it.
    pub fn action(&self) -> Action {
        self.action
    }

    /// Nothing unless it is updated, or is replaced although its pool is updated in place.
    pub fn class(&self) -> Option<Class> {
        self.class
    }

    /// Why, for people. Each names a field.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }

    /// The name of its successor, if that is not its own.
    pub fn successor(&self) -> Option<&str> {
        self.successor.as_deref()
    }

    /// Its data disks, and then those that only its successor has.
    pub fn disks(&self) -> &[PlannedDisk] {
        &self.disks
    }
}

/// A data disk, and what becomes of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PlannedDisk {
    pub(super) path: String,
    pub(super) fate: Fate,
    pub(super) size: Option<u32>,
    pub(super) is_persistent: bool,
    pub(super) detail: &'static str,
}

impl PlannedDisk {
    /// Where it is mounted. A raw disk goes by its link under `/dev/disk/by-capv`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What happens to its data.
    pub fn fate(&self) -> Fate {
        self.fate
    }
}

/// One thing that happens in a cluster.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) cluster: Arc<str>,
    pub(super) kind: StepKind,
    pub(super) batch: usize,
    pub(super) pool: Option<Box<str>>,
    pub(super) machine: Option<Box<str>>,
    pub(super) summary: String,
    pub(super) operations: Vec<Operation>,
    pub(super) deed: Deed,
}

/// What `run.sh` does for a step. It holds no secret.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Deed {
    /// It stops until it is told that the step is taken.
    ByHand,
    /// It stops until this Node has gone, or has joined.
    Remove(String),
    Add(String),
    /// It says so at the next stop.
    Render,
    Snapshot,
    Rewrite,
    ConfigMap(Stored),
    Image {
        workload: &'static str,
        container: &'static str,
        image: String,
    },
    /// An index into the cluster's manifests.
    Manifest(usize),
    /// An index into the machines that exist.
    Node(usize),
    Update,
}

impl Step {
    /// Its cluster's name.
    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    /// What it is about.
    pub fn kind(&self) -> StepKind {
        self.kind
    }

    /// Steps of a cluster with one batch number may run at once. The next batch waits for all of them.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// The machine that it removes, adds or patches.
    pub fn machine(&self) -> Option<&str> {
        self.machine.as_deref()
    }

    /// A line for people.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// What it takes, in order.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }
}

/// One thing that a controller, a hypervisor or a person does.
#[derive(Clone, Debug)]
pub struct Operation {
    pub(super) kind: OperationKind,
    pub(super) target: Option<Box<str>>,
    pub(super) command: Option<Box<str>>,
}

impl Operation {
    /// What to do.
    pub fn kind(&self) -> OperationKind {
        self.kind
    }

    /// The disk's path, the slot's key, or the directory under `$OUT` that holds the userdata or the script.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// A shell command that does it, where no controller will. It needs `$MANIFESTS`, `$SECRETS` and `$OUT`, and
    /// may be given `$MEDIA` and `$FLAGS`.
    pub fn command(&self) -> Option<&str> {
        self.command.as_deref()
    }

    pub(super) fn new(kind: OperationKind) -> Self {
        Self { kind, target: None, command: None }
    }

    pub(super) fn on(kind: OperationKind, target: impl Into<String>) -> Self {
        Self { target: Some(target.into().into()), ..Self::new(kind) }
    }

    pub(super) fn run(command: impl Into<String>) -> Self {
        Self::new(OperationKind::Run).by(Some(command.into()))
    }

    pub(super) fn by(self, command: Option<String>) -> Self {
        Self { command: command.map(Box::from), ..self }
    }
}
