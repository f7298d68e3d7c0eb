//! Follows references and checks values. Takes [`Manifests`] and gives [`Cluster`]s.
//!
//! A faulty part is reported and left out, and the rest is still built, so that one run finds every
//! mistake. The clusters may be rendered only if there was no error.

pub(crate) mod capi;
mod embedded;
pub(crate) mod encryption;
mod endpoint;
mod limits;
pub(crate) mod node;
mod orphans;
pub(crate) mod own;
pub(crate) mod provider;
pub(crate) mod state;
mod titles;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use self::capi::foreign::{made_secrets, without_kubeadm};
use self::capi::machine_groups::Group;
pub(crate) use self::capi::subject::Subject;
pub(crate) use self::node::metadata::{check_key, check_value};
use self::provider::Provider;
use crate::diagnostic::{Code, Finding, Findings, ReferencedFiles, Severity, Span};
use crate::manifest::common::Reference;
use crate::manifest::{Lookup, Manifests, Object, Store, share_namespace};
use crate::model::{Binding, Catalog, Cluster, Format, Observed, PoolId};
use crate::yaml::Text;

/// What the caller says that the manifests do not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub cluster: Option<String>,
    pub format: Option<Format>,
    /// `HOST[:PORT]`, for the one cluster whose manifests give none.
    pub endpoint: Option<String>,
    /// In place of every version in the manifests.
    pub kubernetes_version: Option<String>,
    pub binding: Option<Binding>,
    /// Set, with `binding`, if the input is one live Machine and not a whole cluster.
    pub subject: Option<Subject>,
    pub is_initialized: bool,
    pub restores: bool,
    pub state: Option<Arc<Observed>>,
    /// Whether the output is to boot, so that every referenced Secret must be there.
    pub is_bootable: bool,
}

/// A cluster with no machine that kubeadm bootstraps.
pub(crate) struct Skipped {
    pub namespace: Option<String>,
    pub name: Text,
    pub control_plane_kind: Text,
}

pub(crate) fn resolve(
    manifests: &Manifests,
    referenced: &ReferencedFiles,
    providers: &'static [Provider],
    request: &Request,
    findings: &mut Findings,
) -> (Vec<Cluster>, Vec<Skipped>) {
    let catalog = Arc::new(own::catalog::resolve(manifests, findings));
    let mut context = Context {
        manifests,
        referenced,
        providers,
        catalog,
        request,
        findings,
        demands: limits::Demands::default(),
        last_pool: PoolId::default(),
        has_stray_pool: false,
        made_secrets: made_secrets(manifests),
        endpoint_taker: None,
    };
    let own: Vec<_> = manifests.node_clusters.iter().filter(|own| context.wants(&own.name, own.namespace())).collect();
    let managed: Vec<_> = manifests.clusters.iter().filter(|own| context.wants(&own.name, own.namespace())).collect();
    context.report_no_cluster();
    if request.subject.is_none() {
        context.report_orphans();
    }
    if request.binding.is_some() {
        own.iter().for_each(|cluster| context.report(capi::binding::refusal(&cluster.name)));
    }

    let pools = by_cluster(manifests.node_pools.iter(), |pool| &pool.spec.cluster);
    let groups = by_cluster(Group::all(manifests), |group| group.cluster);
    let (mut clusters, mut skipped) = (Vec::new(), Vec::new());
    for cluster in own {
        let named = pools.get(cluster.name.as_str()).into_iter().flatten().copied();
        let pools = named.filter(|pool| share_namespace(pool.namespace(), cluster.namespace())).collect();
        clusters.extend(own::node_cluster::resolve(&mut context, cluster, pools));
    }
    for cluster in managed {
        let named = groups.get(cluster.name.as_str()).into_iter().flatten().copied();
        let groups: Vec<_> = named.filter(|group| share_namespace(group.namespace, cluster.namespace())).collect();
        match without_kubeadm(cluster, &groups).filter(|_| request.subject.is_none()) {
            Some(kind) => skipped.push(Skipped {
                namespace: cluster.namespace().map(str::to_owned),
                name: cluster.name.clone(),
                control_plane_kind: kind.clone(),
            }),
            None => clusters.extend(capi::resolve(&mut context, cluster, &groups)),
        }
    }
    context.give_titles(&mut clusters);
    context.report_unused_endpoint(&clusters);
    if request.subject.is_none() {
        capi::admission::check_across(manifests, providers, &clusters, context.findings);
    }
    if let Some(state) = &request.state {
        clusters.iter_mut().for_each(|cluster| state.apply(cluster));
    }
    (clusters, skipped)
}

impl Skipped {
    /// A run that is left with nothing to check must not pass.
    pub fn finding(&self, is_all: bool) -> Finding {
        let (name, kind) = (&self.name, &self.control_plane_kind);
        let message =
            format!("`{name}` is skipped: its control plane is a `{kind}`, and kubeadm bootstraps none of its workers");
        match is_all {
            true => Finding::error(Code::Unsupported, kind.span, message).help("pass a cluster with kubeadm machines"),
            false => Finding::note(Code::NotChecked, kind.span, message).help("check it with its provider's own tools"),
        }
    }
}

pub(crate) fn by_cluster<'a, T>(
    items: impl Iterator<Item = T>,
    cluster: impl Fn(&T) -> &'a Text,
) -> HashMap<&'a str, Vec<T>> {
    let mut index = HashMap::<_, Vec<_>>::new();
    items.for_each(|item| index.entry(cluster(&item).as_str()).or_default().push(item));
    index
}

pub(crate) struct Context<'a> {
    pub manifests: &'a Manifests,
    referenced: &'a ReferencedFiles,
    providers: &'static [Provider],
    catalog: Arc<Catalog>,
    request: &'a Request,
    pub findings: &'a mut Findings,
    demands: limits::Demands,
    last_pool: PoolId,
    /// Whether a NodePool names no cluster, and so may be the one that some cluster lacks.
    has_stray_pool: bool,
    made_secrets: HashSet<String>,
    /// The cluster that has taken the caller's endpoint.
    endpoint_taker: Option<Span>,
}

impl<'a> Context<'a> {
    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub fn take<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        self.findings.take(result)
    }

    fn next_pool(&mut self) -> PoolId {
        self.last_pool.0 += 1;
        self.last_pool
    }

    /// Parses a value if it is there.
    pub fn optional<T, U>(&mut self, value: Option<&T>, parse: impl FnOnce(&T) -> Result<U, Finding>) -> Option<U> {
        self.take(parse(value?))
    }

    /// Parses each value, and leaves the faulty ones out.
    pub fn each<T, U>(&mut self, values: &[T], parse: impl Fn(&T) -> Result<U, Finding>) -> Vec<U> {
        let mut parsed = Vec::with_capacity(values.len());
        parsed.extend(values.iter().filter_map(|value| self.findings.take(parse(value))));
        parsed
    }

    pub fn find<S>(
        &mut self,
        store: &'a Store<S>,
        kind: &str,
        namespace: Option<&str>,
        name: &Text,
    ) -> Option<&'a Object<S>> {
        match store.find(namespace, name) {
            Lookup::Found(object) => return self.admit_reference(object, name.span).map(|()| object),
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
    pub fn follow<S>(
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
            // Once there is too much, no more is decoded.
            Lookup::Found(_) if self.admit_copies(0, 0, name.span).is_none() => None,
            Lookup::Found(secret) if secret.spec.sops.is_some() && !self.request.is_bootable => {
                let message = format!("Secret `{name}` is encrypted with SOPS, so its content is not checked");
                let finding = Finding::warning(Code::MissingSecret, name.span, message);
                self.report(finding.help("to have it checked, pass what `sops -d` prints in its place"));
                None
            }
            Lookup::Missing if self.made_secrets.contains(name.as_str()) && !self.request.is_bootable => None,
            Lookup::Found(secret) => self
                .take(secret.spec.get(key))?
                .or_else(|| {
                    let finding =
                        Finding::error(Code::MissingSecret, key.span, format!("Secret `{name}` has no key `{key}`"));
                    let finding = finding.related(secret.name.span, "the Secret is here");
                    self.report(finding.suggest(key, secret.spec.keys(), "add the key to the Secret"));
                    None
                })
                .filter(|value| self.admit_copies(1, value.len(), name.span).is_some()),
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
}

fn explain_missing<S>(finding: Finding, store: &Store<S>, namespace: Option<&str>, name: &Text) -> Finding {
    match (store.get(None, name), namespace) {
        (Some(elsewhere), Some(namespace)) => finding
            .related(elsewhere.name.span, "this one is in another namespace")
            .help(format!("put it in the namespace `{namespace}`")),
        _ => finding.suggest(name, store.names(), "pass the file that holds it too"),
    }
}
