//! From one template of a class to one object of a Cluster.

use std::cell::OnceCell;

use super::metadata::merged;
use super::patching::{Patcher, Scope};
use super::{Generator, Subject};
use crate::diagnostic::Code;
use crate::expand::class::script::Script;
use crate::expand::class::template::Template;
use crate::expand::history::Copy;
use crate::expand::layout::Api;
use crate::expand::names::{self, Family};
use crate::expand::topology::Worker;
use crate::yaml::Node;

impl<'g, 'n, 'a> Generator<'g, 'n, 'a> {
    /// An object that exists keeps its name: `kept` is where the Cluster has that.
    pub(super) fn name(
        &mut self,
        family: Family,
        naming: Option<&Script>,
        worker: Option<&Worker<'_, '_>>,
        kept: &str,
    ) -> Option<String> {
        let (cluster, namespace) = (self.cluster_name(), self.topology.cluster.node.namespace());
        let owner = self.schedule.owner(&worker.and_then(Worker::key)).map(|owner| &owner.name);
        let before = if family == Family::Owner {
            owner
        } else {
            self.schedule.before.and_then(|own| own.infrastructure.as_ref())
        };
        if let Some(name) = self.topology.cluster.text(kept).or(before.map(String::as_str)) {
            self.names.claim(family, namespace, name.to_owned(), "");
            return Some(name.to_owned());
        }
        let (kind, own) = worker.map_or((kept, ""), |worker| (worker.kind.name(), worker.name));
        let random = names::suffix(&[namespace.unwrap_or_default(), cluster, kind, own].join("/"));
        let Some(script) = naming else {
            let plain = if own.is_empty() { cluster.to_owned() } else { format!("{cluster}-{own}") };
            return Some(self.names.claim(family, namespace, plain, &random));
        };
        let name =
            names::from_template(&script.template, cluster, worker.map(|worker| (worker.kind, worker.name)), &random);
        name.map_err(|error| self.found.push(script.finding(Code::InvalidTopology, "this naming template", &error)))
            .ok()
    }

    fn patched(&mut self, template: &Template<'n, 'a>, subject: &Subject<'g, 'n, 'a>) -> Option<Node<'a>> {
        let mut builtin = Node::empty_map(self.builtin.span).with("cluster", self.builtin.clone());
        subject.builtin.iter().for_each(|(key, own)| builtin.set(*key, own.clone()));
        let variables = self.variables.iter().chain(&subject.overrides).collect();
        let scope = Scope { holder: subject.holder, variables, builtin, guessed: &self.guessed, data: OnceCell::new() };
        Patcher { scope: &scope, room: self.room, found: self.found }.run(&self.class.patches, template)
    }

    pub(super) fn head(
        &self,
        api_version: Option<&Node<'a>>,
        kind: Node<'a>,
        name: &Node<'a>,
        mut metadata: Node<'a>,
    ) -> Node<'a> {
        let identity = Node::empty_map(name.span)
            .with("name", name.clone())
            .with("namespace", self.topology.cluster.at("metadata.namespace").cloned());
        let metadata =
            identity.with("labels", metadata.remove("labels")).with("annotations", metadata.remove("annotations"));
        Node::empty_map(name.span)
            .with("apiVersion", api_version.cloned())
            .with("kind", kind)
            .with("metadata", metadata)
    }

    /// The labels and annotations that patches cannot change.
    pub(super) fn marks(template: &Template<'n, 'a>, subject: &Subject<'g, 'n, 'a>) -> Node<'a> {
        let span = template.name_span();
        let annotations = Node::empty_map(span)
            .with("cluster.x-k8s.io/cloned-from-name", template.reference.get("name").cloned())
            .with("cluster.x-k8s.io/cloned-from-groupkind", Node::from_text(template.group_kind(), span));
        subject.labels.clone().with("annotations", annotations)
    }

    /// `templateToObject`, and `patchObject` in `topology/patches/patch.go`.
    pub(super) fn object(
        &mut self,
        template: &Template<'n, 'a>,
        subject: &Subject<'g, 'n, 'a>,
        name: &Node<'a>,
        metadata: Option<&Node<'a>>,
    ) -> Option<Node<'a>> {
        let mut patched = self.patched(template, subject)?;
        let metadata =
            merged(&[patched.at("spec.template.metadata"), metadata, Some(&Self::marks(template, subject))], name.span);
        let kind = Node::from_text(template.kind.strip_suffix("Template")?.to_owned(), patched.get("kind")?.span);
        let spec = patched.remove("spec.template.spec").unwrap_or(Node::empty_map(template.name_span()));
        Some(self.head(patched.get("apiVersion"), kind, name, metadata).with("spec", spec))
    }

    /// `templateToTemplate`. It is named for what it holds, since `topology/reconcile_state.go` makes a new one, and
    /// so rolls its owner, just when that changes. Patches may read the name at `builtin`.
    pub(super) fn copy(
        &mut self,
        template: &Template<'n, 'a>,
        subject: &mut Subject<'g, 'n, 'a>,
        builtin: &str,
    ) -> Option<Node<'a>> {
        let mut patched = self.patched(template, subject)?;
        let mut content = format!("{} {} ", subject.builtin.as_ref()?.0, template.group_kind());
        let kubeadm = Api::of(&patched).filter(|_| template.is_kubeadm());
        patched.get("spec").into_iter().for_each(|spec| names::canonical(spec, kubeadm, &mut content));
        let (digest, place) =
            (names::suffix(&(content + &subject.stem)), usize::from(builtin.starts_with("bootstrap")));
        let before = subject.before.and_then(|owner| owner.templates[place].as_ref());
        let kept = before.filter(|before| before.digest.as_ref().is_none_or(|own| *own == digest));
        let name = kept.map_or_else(|| names::with_suffix(&subject.stem, &digest), |kept| kept.name.clone());
        subject.copies[place] = Some(Copy { name: name.clone(), digest: Some(digest) });
        let name = Node::from_text(name, template.name_span());
        subject.builtin.as_mut()?.1.insert(builtin, name.clone());
        if self.class.reads(builtin.rsplit('.').nth(1)?, template, subject.holder) {
            patched = self.patched(template, subject)?;
        }
        let empty = || Node::empty_map(name.span).with("template", Node::empty_map(name.span));
        let spec = patched.remove("spec").filter(|spec| spec.get("template").is_some()).unwrap_or_else(empty);
        let metadata = merged(&[patched.get("metadata"), Some(&Self::marks(template, subject))], name.span);
        Some(self.head(patched.get("apiVersion"), patched.get("kind")?.clone(), &name, metadata).with("spec", spec))
    }
}
