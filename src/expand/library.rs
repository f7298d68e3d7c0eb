//! Finding a class, its templates, and what has been generated already, among the input's objects.

use std::collections::{HashMap, HashSet};

use super::topology::{Topology, WorkerKind};
use super::{ASK_THE_SERVER, is_core};
use crate::diagnostic::{Code, Finding};
use crate::manifest::{CORE, share_namespace};
use crate::yaml::Node;

pub(super) struct Library<'n, 'a> {
    objects: &'n [Node<'a>],
    /// By kind and name.
    named: HashMap<(&'n str, &'n str), Vec<usize>>,
    /// By kind and the name of their Cluster.
    members: HashMap<(&'n str, &'n str), Vec<usize>>,
    /// Whether a document was unreadable, so that anything missing may have been in it.
    pub is_incomplete: bool,
}

impl<'n, 'a> Library<'n, 'a> {
    pub fn new(objects: &'n [Node<'a>], is_incomplete: bool) -> Self {
        let (mut named, mut members) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, object) in objects.iter().enumerate() {
            let kind = object.text_at("kind").unwrap_or_default();
            named.entry((kind, object.name())).or_default().push(index);
            object
                .text_at("spec.clusterName")
                .into_iter()
                .for_each(|name| members.entry((kind, name)).or_default().push(index));
        }
        Self { objects, named, members, is_incomplete }
    }

    fn candidates(&self, kind: &str, namespace: Option<&str>, name: &str) -> Vec<usize> {
        let named = self.named.get(&(kind, name)).into_iter().flatten().copied();
        named.filter(|&index| share_namespace(self.objects[index].namespace(), namespace)).collect()
    }

    /// An object of the very namespace wins. `Err` is for two that differ.
    pub fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Result<Option<&'n Node<'a>>, Finding> {
        let all: Vec<_> =
            self.candidates(kind, namespace, name).into_iter().map(|index| &self.objects[index]).collect();
        let rank = |object| (Node::namespace(object) != namespace, Node::namespace(object));
        let Some(first) = all.iter().copied().min_by_key(|object| rank(object)) else { return Ok(None) };
        let differs = |other: &Node<'_>| {
            !first.get("spec").zip(other.get("spec")).is_none_or(|(a, b)| std::ptr::eq(a, b) || a.same_as(b))
        };
        match all.iter().find(|other| rank(other).0 == rank(first).0 && differs(other)) {
            None => Ok(Some(first)),
            Some(other) => {
                let message = format!("there are two different {kind}s named `{name}`");
                let finding = Finding::error(Code::DuplicateObject, other.name_span(), message);
                Err(finding.related(first.name_span(), "the other is here").help("rename or remove one"))
            }
        }
    }

    pub fn explain_missing(&self, finding: Finding, kind: &str, name: &str, otherwise: &str) -> Finding {
        match self.candidates(kind, None, name).first() {
            Some(&elsewhere) => {
                finding.related(self.objects[elsewhere].name_span(), "this one is in another namespace").help(otherwise)
            }
            None => finding.suggest(
                name,
                self.named.keys().filter(|(own, _)| *own == kind).map(|(_, name)| *name),
                otherwise,
            ),
        }
    }

    /// `GetClassKey` in `api/core/v1beta2/cluster_types.go`.
    pub fn class_of(&self, topology: &Topology<'n, 'a>, found: &mut Vec<Finding>) -> Option<&'n Node<'a>> {
        let name = topology.class.text().unwrap_or_default();
        let class =
            self.find("ClusterClass", topology.class_namespace(), name).map_err(|finding| found.push(finding)).ok()?;
        if class.is_none() && !self.is_incomplete {
            let message = format!("the ClusterClass `{name}` is not in the input, so its Clusters are left out");
            let finding = Finding::error(Code::Unsupported, topology.class.span, message);
            found.push(self.explain_missing(
                finding,
                "ClusterClass",
                name,
                &format!("pass it too, or {ASK_THE_SERVER}"),
            ));
        }
        class
    }

    /// Whether the input holds what a management cluster made of the topology. It must then hold all of that.
    pub fn has_generated(&self, topology: &Topology<'n, 'a>, found: &mut Vec<Finding>) -> bool {
        let (cluster, namespace) = (topology.cluster.node, topology.cluster.node.namespace());
        let control_plane =
            cluster.text_at("spec.controlPlaneRef.kind").zip(cluster.text_at("spec.controlPlaneRef.name"));
        if control_plane.is_none_or(|(kind, name)| self.candidates(kind, namespace, name).is_empty()) {
            return false;
        }
        for kind in WorkerKind::ALL.into_iter().filter(|_| !self.is_incomplete) {
            let members = self.members.get(&(kind.name(), cluster.name())).into_iter().flatten();
            let present = members.filter(|&&index| share_namespace(self.objects[index].namespace(), namespace)).count();
            if present < topology.workers.iter().filter(|worker| worker.kind == kind).count() {
                let message = format!(
                    "the input has the control plane that the ClusterClass made, and not every {}",
                    kind.name()
                );
                found.push(Finding::error(Code::Unsupported, topology.section.node.span, message).help(ASK_THE_SERVER));
            }
        }
        true
    }

    /// For each object, whether it is a class, or a template that only classes use. Unpatched, those mean nothing.
    pub fn parts_of_classes(&self) -> Vec<bool> {
        let (mut of_classes, mut of_others) = (HashSet::new(), HashSet::new());
        for object in self.objects.iter().filter(|object| object.group().ends_with(CORE)) {
            let used = if is_core(object, "ClusterClass") { &mut of_classes } else { &mut of_others };
            object.get("spec").into_iter().for_each(|spec| self.collect_templates(spec, object.namespace(), used));
        }
        let is_part = |(index, object)| {
            is_core(object, "ClusterClass") || (of_classes.contains(&index) && !of_others.contains(&index))
        };
        self.objects.iter().enumerate().map(is_part).collect()
    }

    fn collect_templates(&self, node: &Node<'_>, namespace: Option<&str>, used: &mut HashSet<usize>) {
        node.items().unwrap_or_default().iter().for_each(|item| self.collect_templates(item, namespace, used));
        for (key, value) in node.entries().unwrap_or_default() {
            match key.text().unwrap_or_default() {
                "ref" | "templateRef" | "configRef" | "infrastructureRef" => {
                    let kind = value.text_at("kind").unwrap_or("KubeadmConfigTemplate");
                    used.extend(self.candidates(kind, namespace, value.text_at("name").unwrap_or_default()));
                }
                "patches" | "variables" | "topology" | "kubeadmConfigSpec" => {}
                _ => self.collect_templates(value, namespace, used),
            }
        }
    }
}
