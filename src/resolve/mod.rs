//! Follows references and checks values. Takes [`Manifests`] and gives [`Cluster`]s.
//!
//! A faulty part is reported and left out, and the rest is still built, so that one run finds every
//! mistake. The clusters may be rendered only if there was no error.

mod bootstrap;
mod cluster_api;
mod dcs;
mod disk_setup;
mod disks;
mod encryption;
mod endpoint;
mod files;
mod hcs;
mod kubeadm;
mod metadata;
mod network;
mod node_cluster;
mod provider;
mod settings;
mod users;
mod vsphere;

use std::collections::HashMap;

use crate::diagnostic::{Code, Finding, Findings, Severity, Span, one_of};
use crate::manifest::common::Reference;
use crate::manifest::{Lookup, Manifests, Object, Store};
use crate::model::{Cluster, Format};
use crate::yaml::Text;

/// What the caller says that the manifests do not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub cluster: Option<String>,
    pub format: Option<Format>,
    pub is_initialized: bool,
    /// Whether the output is to boot, so that every referenced Secret must be there.
    pub is_bootable: bool,
}

pub(crate) fn resolve(manifests: &Manifests, request: &Request, findings: &mut Findings) -> Vec<Cluster> {
    let mut context = Context { manifests, request, findings };
    let wanted = |name: &Text| request.cluster.as_ref().is_none_or(|cluster| *cluster == name.value);
    let own = manifests.node_clusters.iter().filter(|cluster| wanted(&cluster.name));
    let managed = manifests.clusters.iter().filter(|cluster| wanted(&cluster.name));
    context.report_cluster_names(own.clone().map(|own| &own.name).chain(managed.clone().map(|managed| &managed.name)));
    if request.cluster.is_none() {
        context.report_orphans();
    }

    let mut clusters: Vec<_> = own.filter_map(|cluster| node_cluster::resolve(&mut context, cluster)).collect();
    clusters.extend(managed.filter_map(|cluster| cluster_api::resolve(&mut context, cluster)));
    clusters.sort_by(|a, b| a.name.cmp(&b.name));
    clusters
}

struct Context<'a> {
    manifests: &'a Manifests,
    request: &'a Request,
    findings: &'a mut Findings,
}

impl<'a> Context<'a> {
    fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    fn take<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        self.findings.take(result)
    }

    /// Parses a value if it is there.
    fn optional<T, U>(&mut self, value: Option<&T>, parse: impl FnOnce(&T) -> Result<U, Finding>) -> Option<U> {
        self.take(parse(value?))
    }

    /// Parses each value, and leaves the faulty ones out.
    fn each<T, U>(&mut self, values: &[T], parse: impl Fn(&T) -> Result<U, Finding>) -> Vec<U> {
        values.iter().filter_map(|value| self.findings.take(parse(value))).collect()
    }

    fn find<S>(
        &mut self,
        store: &'a Store<S>,
        kind: &str,
        namespace: Option<&str>,
        name: &Text,
    ) -> Option<&'a Object<S>> {
        match store.find(namespace, name) {
            Lookup::Found(object) => return Some(object),
            Lookup::Missing if !self.manifests.incomplete => {
                let finding =
                    Finding::error(Code::DanglingReference, name.span, format!("there is no {kind} named `{name}`"));
                self.report(explain_missing(finding, store, namespace, name));
            }
            Lookup::Missing | Lookup::Broken => {}
        }
        None
    }

    /// Follows a reference that must be to a `kind`.
    fn follow<S>(
        &mut self,
        store: &'a Store<S>,
        kind: &str,
        namespace: Option<&str>,
        to: &Reference,
    ) -> Option<&'a Object<S>> {
        if let Some(written) = to.kind.as_ref().filter(|written| written.value != kind) {
            let message = format!("this must refer to a {kind}, not to a `{written}`");
            self.report(
                Finding::error(Code::DanglingReference, written.span, message).help(format!("write `kind: {kind}`")),
            );
            return None;
        }
        self.find(store, kind, to.namespace.as_ref().map(|own| own.as_str()).or(namespace), &to.name)
    }

    fn secret_value(&mut self, namespace: Option<&str>, name: &Text, key: &Text) -> Option<Vec<u8>> {
        let secrets = &self.manifests.secrets;
        match secrets.find(namespace, name) {
            Lookup::Found(secret) => self.take(secret.spec.get(key))?.or_else(|| {
                let finding =
                    Finding::error(Code::MissingSecret, key.span, format!("Secret `{name}` has no key `{key}`"));
                let finding = finding.related(secret.name.span, "the Secret is here");
                self.report(finding.suggest(key, secret.spec.keys(), "add the key to the Secret"));
                None
            }),
            Lookup::Missing if !self.manifests.incomplete => {
                let severity = if self.request.is_bootable { Severity::Error } else { Severity::Warning };
                let finding = Finding::new(
                    severity,
                    Code::MissingSecret,
                    name.span,
                    format!("Secret `{name}` is not in the input"),
                );
                self.report(explain_missing(finding, secrets, namespace, name));
                None
            }
            Lookup::Missing | Lookup::Broken => None,
        }
    }

    /// Output goes by the cluster's name alone, so it must be unique across kinds and namespaces.
    fn report_cluster_names<'n>(&mut self, names: impl Iterator<Item = &'n Text>) {
        let mut seen = HashMap::new();
        for name in names {
            if let Some(first) = seen.insert(name.as_str(), name.span) {
                let finding =
                    Finding::error(Code::DuplicateObject, name.span, format!("two clusters are named `{name}`"));
                self.report(finding.related(first, "the other is here").help("rename one, or render them apart"));
            }
        }
        let Manifests { node_clusters, clusters, incomplete, .. } = self.manifests;
        if !seen.is_empty() || *incomplete || node_clusters.has_broken() || clusters.has_broken() {
            return;
        }
        let known: Vec<_> = node_clusters.names().chain(clusters.names()).collect();
        self.report(match &self.request.cluster {
            Some(wanted) if !known.is_empty() => {
                Finding::error(Code::NoCluster, Span::NONE, format!("there is no cluster named `{wanted}`"))
                    .help(format!("use {}", one_of(known)))
            }
            _ => Finding::error(Code::NoCluster, Span::NONE, "the input has no cluster")
                .help("pass the file that holds the NodeCluster, or Cluster API's Cluster"),
        });
    }

    /// Objects that no cluster would pick up, whose machines or settings would go missing in silence.
    fn report_orphans(&mut self) {
        let manifests = self.manifests;
        for pool in manifests.node_pools.iter() {
            self.find(&manifests.node_clusters, "NodeCluster", pool.namespace(), &pool.spec.cluster);
        }
        for deployment in manifests.deployments.iter() {
            self.find(&manifests.clusters, "Cluster", deployment.namespace(), &deployment.spec.cluster_name);
        }
        for settings in manifests.settings.iter() {
            self.find(&manifests.clusters, "Cluster", settings.namespace(), &settings.name);
        }
    }
}

fn explain_missing<S>(finding: Finding, store: &Store<S>, namespace: Option<&str>, name: &Text) -> Finding {
    match (store.get(None, name), namespace) {
        (Some(elsewhere), Some(namespace)) => finding
            .related(elsewhere.name.span, "this one is in another namespace")
            .help(format!("put it in the namespace `{namespace}`")),
        _ => finding.suggest(name, store.names(), "pass the file that holds it too"),
    }
}
