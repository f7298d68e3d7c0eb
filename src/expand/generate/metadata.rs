//! Labels and annotations of generated objects, and the builtins that show them to patches.

use crate::diagnostic::Span;
use crate::expand::layout::text;
use crate::expand::topology::{DEFER, HOLD, Topology};
use crate::manifest::capi::CLUSTER_NAME_LABEL;
use crate::yaml::Node;

/// These say something of the object that has them, and are not passed on.
const NOT_COPIED: [&str; 4] =
    [DEFER, HOLD, "kubectl.kubernetes.io/last-applied-configuration", "cluster.x-k8s.io/conversion-data"];
const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

/// The labels and annotations of all the `layers`, of which the last wins.
pub(super) fn merged<'a>(layers: &[Option<&Node<'a>>], span: Span) -> Node<'a> {
    ["labels", "annotations"].into_iter().fold(Node::empty_map(span), |metadata, field| {
        let mut all = Node::empty_map(span);
        let entries = layers.iter().flatten().filter_map(|layer| layer.get(field)?.entries()).flatten();
        for entry in entries.filter(|(key, _)| key.text().is_none_or(|key| !NOT_COPIED.contains(&key))) {
            all.entries_mut().into_iter().for_each(|all| {
                all.retain(|(key, _)| key.text() != entry.0.text());
                all.push(entry.clone());
            });
        }
        metadata.with(field, Some(all).filter(|all| all.entries().is_some_and(|all| !all.is_empty())))
    })
}

/// `Global` in `topology/patches/variables/variables.go`.
pub(super) fn cluster_builtin<'a>(topology: &Topology<'_, 'a>) -> Node<'a> {
    let (cluster, span) = (topology.cluster, topology.class.span);
    let (map, copy) = (|| Node::empty_map(span), |paths| cluster.at(paths).cloned());
    let namespace = copy("metadata.namespace").unwrap_or(text("default", span));
    let class_namespace = topology.section.at("classNamespace|classRef.namespace").unwrap_or(&namespace);
    let of_topology = map()
        .with("version", topology.version.clone())
        .with("class", topology.class.clone())
        .with("classNamespace", class_namespace.clone())
        .with("classRef", map().with("name", topology.class.clone()).with("namespace", class_namespace.clone()));
    let network = map()
        .with("serviceDomain", copy("spec.clusterNetwork.serviceDomain"))
        .with("services", copy("spec.clusterNetwork.services.cidrBlocks"))
        .with("pods", copy("spec.clusterNetwork.pods.cidrBlocks"));
    let if_any = |node: Node<'a>| Some(node).filter(|node| node.entries().is_some_and(|all| !all.is_empty()));
    map()
        .with("name", copy("metadata.name"))
        .with("namespace", namespace)
        .with("uid", copy("metadata.uid").unwrap_or(text(NO_UID, span)))
        // The Cluster gets the labels too, but a patch sees them only from the second pass on.
        .with("metadata", merged(&[cluster.at("metadata"), Some(&owned(topology, None))], span))
        .with("topology", of_topology)
        .with("network", if_any(network))
}

/// The labels that every generated object has, with a worker's own.
pub(super) fn owned<'a>(topology: &Topology<'_, 'a>, worker: Option<(&'static str, &Node<'a>)>) -> Node<'a> {
    let span = topology.class.span;
    let as_text = |node: &Node<'_>| Node::from_text(node.text().unwrap_or_default().to_owned(), node.span);
    let mut labels = Node::empty_map(span)
        .with(CLUSTER_NAME_LABEL, topology.cluster.at("metadata.name").map(as_text))
        .with("topology.cluster.x-k8s.io/owned", text("", span));
    worker.into_iter().for_each(|(label, name)| labels.set(label, as_text(name)));
    Node::empty_map(span).with("labels", labels)
}
