//! All the phases before rendering, with their findings still open, for `compile` and for plans.

use std::sync::Arc;

use super::{Entry, Options};
use crate::check::{check, check_across, check_stored};
use crate::diagnostic::{Code, Finding, Findings, Report, Sources};
use crate::expand::{self, Topologies};
use crate::kubeadm::filled_later;
use crate::manifest::{Kinds, Records, Secret, Store, Trees, load};
use crate::model::Objects;
use crate::provider::PROVIDERS;
use crate::resolve::provider::readers;
use crate::resolve::state::describe;
use crate::resolve::{Skipped, resolve};
use crate::secrets::Vault;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Checked, and without records.
    ToRender,
    /// Checked, and with them.
    Checked,
    /// With records, and unchecked: for manifests that are running, whatever is wrong with them.
    Resolved,
}

/// Errors that leave every machine and slot in the model.
const HARMLESS: [Code; 10] = [
    Code::ExposedKey,
    Code::EncryptionNotWired,
    Code::InvalidEncryption,
    Code::FormatRefused,
    Code::UnsupportedByFormat,
    Code::UnresolvedPlaceholder,
    Code::MissingSecret,
    Code::DuplicatePath,
    Code::InvalidMode,
    Code::InvalidContent,
];

pub(crate) type StoredSecrets = Store<Secret>;

pub(crate) struct Analysis {
    pub sources: Sources,
    pub clusters: Vec<Entry>,
    pub skipped: Vec<Skipped>,
    pub secrets: StoredSecrets,
    /// Empty at [`Depth::ToRender`].
    pub objects: Objects,
    pub topologies: Arc<Topologies>,
    pub findings: Findings,
    is_whole: bool,
}

pub(crate) fn analyse(mut sources: Sources, options: &Options, depth: Depth) -> Analysis {
    sources.allowances.asked.clone_from(&options.allowed);
    let (mut findings, mut records) = (Findings::default(), Records::default());
    let kinds = Kinds::with(readers(PROVIDERS).map(|reader| reader.kinds));
    let (cluster, mut topologies) = (options.request.cluster.as_deref(), Topologies::default());
    let request = expand::Request { cluster, before: &options.topologies, is_kept: depth == Depth::Resolved };
    let expand = |trees: &mut Trees<'_>, sources: &Sources, findings: &mut Findings| {
        topologies = expand::expand(trees, sources, request, findings);
    };
    let mut manifests =
        load(&mut sources, &kinds, (depth != Depth::ToRender).then_some(&mut records), expand, &mut findings);

    let (mut clusters, skipped) = match findings.is_full() {
        true => Default::default(),
        false => resolve(&manifests, &sources.referenced, PROVIDERS, &options.request, &mut findings),
    };
    let is_all = clusters.is_empty() && !findings.has_errors() && depth != Depth::Resolved;
    findings.extend(skipped.iter().map(|cluster| cluster.finding(is_all)));
    let secrets = std::mem::take(&mut manifests.secrets);
    let has_gap = manifests.incomplete;
    drop(manifests);
    let objects = describe(&records, &topologies, PROVIDERS, &mut clusters);

    let clusters: Vec<_> = clusters.into_iter().map(|cluster| Entry::new(cluster, &secrets)).collect();
    findings.excuse(clusters.iter().flat_map(|entry| filled_later(&entry.cluster, &entry.stand_ins)).collect());
    let mut is_whole =
        !has_gap && findings.errors().all(|(code, is_allowable)| is_allowable || HARMLESS.contains(&code));
    if depth != Depth::Resolved {
        check(&Vec::from_iter(clusters.iter().map(|entry| (&entry.cluster, &entry.stand_ins))), &mut findings);
        check_across(clusters.iter().map(|entry| &entry.cluster), &mut findings);
    }
    for Entry { cluster, .. } in clusters.iter().filter(|_| options.request.is_bootable) {
        let vault = Vault::new(&secrets, cluster);
        check_stored(cluster, vault, &mut findings);
        findings.extend(options.now.into_iter().flat_map(|now| vault.ageing_authorities(now)));
    }
    for entry in clusters.iter().filter(|entry| options.request.restores && !entry.cluster.is_restored) {
        let finding = Finding::error(Code::ConflictingFields, entry.cluster.span, "only a NodeCluster can be restored");
        findings
            .push(finding.help("Cluster API's machines are its own to make; choose a NodeCluster with `--cluster`"));
    }
    is_whole &= findings.errors().all(|(code, _)| code != Code::DuplicateHostname);
    Analysis { sources, clusters, skipped, secrets, objects, topologies: Arc::new(topologies), findings, is_whole }
}

impl Analysis {
    pub fn report(&self) -> Report {
        Report::new(&self.findings, &self.sources)
    }

    /// The report, if an error has left a part of some cluster out. A plan would take that for its removal.
    pub fn failure(&self) -> Option<Report> {
        (!self.is_whole).then(|| self.report()).filter(Report::has_errors)
    }
}
