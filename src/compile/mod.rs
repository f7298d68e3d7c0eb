//! The public face of the phases: [`compile`] gives a [`Model`], whose [`Machine`]s render one at a time.

mod analysis;
mod contents;
mod expansion;
mod hand_over;
mod images;
mod inventory;
mod key_material;
mod machine;
mod options;
mod rendered;
mod rotation;
mod single;
mod state;

use std::fmt;
use std::sync::OnceLock;

use rayon::prelude::*;

pub(crate) use analysis::{Analysis, Depth, StoredSecrets, analyse};
pub use contents::Contents;
pub(crate) use contents::{Item, ItemKind};
pub use expansion::{Expansion, expand};
pub use images::Images;
pub use key_material::{NewSecrets, NewToken};
pub use machine::Machine;
pub use options::Options;
pub use rendered::Rendered;
pub use rotation::Rotation;
pub(crate) use single::Single;
pub use state::State;

use crate::diagnostic::{Code, Findings, Report, Sources};
use crate::manifest::{Secret, Store};
use crate::model::Cluster;
use crate::secrets::{Material, StandIn, Vault, unread_documents};

/// Reads and checks manifests. Stored Secrets go among the sources too.
///
/// # Errors
///
/// Every diagnostic, if any is an error.
pub fn compile(sources: Sources, options: &Options) -> Result<Model, Report> {
    let analysis = analyse(sources, options, Depth::ToRender);
    let (report, Analysis { sources, clusters, secrets, .. }) = (analysis.report(), analysis);
    if report.has_errors() {
        Err(report)
    } else {
        Ok(Model { sources, clusters, secrets, options: options.clone(), report })
    }
}

/// Clusters that have passed every check. [`compile`] gives one.
pub struct Model {
    sources: Sources,
    clusters: Vec<Entry>,
    secrets: Store<Secret>,
    options: Options,
    report: Report,
}

/// A cluster with its key material, which is read once for all its machines.
pub(crate) struct Entry {
    pub cluster: Cluster,
    pub stand_ins: Material,
    material: OnceLock<Result<Material, Findings>>,
}

impl Entry {
    fn new(cluster: Cluster, secrets: &Store<Secret>) -> Self {
        Self {
            stand_ins: Material::stand_in(Vault::new(secrets, &cluster), StandIn::Label),
            cluster,
            material: OnceLock::new(),
        }
    }
}

impl Model {
    /// The warnings and notes about the manifests.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The clusters' names, sorted. Those that share a name go by `NAME.NAMESPACE`.
    pub fn clusters(&self) -> impl Iterator<Item = &str> {
        self.clusters.iter().map(|entry| entry.cluster.title.as_str())
    }

    /// Every replica in its slot that kubeadm bootstraps on Linux, by cluster, with control planes first.
    pub fn machines(&self) -> impl Iterator<Item = Machine<'_>> {
        self.clusters.iter().flat_map(move |entry| {
            let ours = entry.cluster.machines().filter(|machine| !machine.pool.is_foreign());
            ours.map(move |inner| Machine { model: self, entry, inner })
        })
    }

    /// The machine that would join `cluster` in the slot with this host name, spare or not.
    pub fn slot(&self, cluster: &str, hostname: &str) -> Option<Machine<'_>> {
        let entry = self.entry(cluster)?;
        let inner =
            entry.cluster.places().find(|place| place.member.name.as_str() == hostname && !place.pool.is_foreign())?;
        Some(Machine { model: self, entry, inner })
    }

    /// Finds all that would stop any of `machines` from rendering, such as a missing key or oversized
    /// userdata, so that a caller can write all of them or none.
    ///
    /// # Errors
    ///
    /// One diagnostic for each cause, however many machines it affects.
    pub fn verify(&self, machines: &[Machine<'_>]) -> Result<(), Report> {
        // A pool's machines fail alike, so the first failure ends the search.
        let pools = machines.par_chunk_by(|a, b| std::ptr::eq(a.inner.pool, b.inner.pool));
        let failures = pools.filter_map(|pool| pool.par_iter().find_map_first(|machine| machine.verify().err()));
        let mut findings = Findings::default();
        failures.collect::<Vec<_>>().into_iter().for_each(|found| findings.append(found));
        if findings.errors().any(|(code, _)| code == Code::MissingKeyMaterial) {
            // What is missing may be there, in a form that we cannot read.
            findings.extend(unread_documents(&self.sources));
        }
        if findings.has_errors() { Err(self.locate(findings)) } else { Ok(()) }
    }

    fn entry(&self, cluster: &str) -> Option<&Entry> {
        let index = self.clusters.binary_search_by_key(&cluster, |entry| entry.cluster.title.as_str()).ok()?;
        Some(&self.clusters[index])
    }

    fn locate(&self, findings: impl Into<Findings>) -> Report {
        Report::new(&findings.into(), &self.sources)
    }
}

impl fmt::Debug for Model {
    /// Names only: the rest holds secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Model").field("clusters", &self.clusters().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
