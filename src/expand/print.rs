//! The objects of the expanded Clusters as YAML.

use std::collections::{BTreeSet, HashMap};

use super::class::template::{field_below, takes_text};
use super::has_topology;
use crate::manifest::capi::CLUSTER_NAME_LABEL;
use crate::manifest::{CORE, Trees, share_namespace};
use crate::yaml::{Map, Node, Scalar, Value, write_documents};

/// Each Cluster that has a topology, and every object of Cluster API's or of ours that belongs to it or that those
/// name. So never a Secret. Nothing if there is no such Cluster.
pub(crate) fn print(trees: &Trees<'_>, wanted: Option<&str>) -> Option<String> {
    let objects = &trees.objects;
    let (mut named, mut members) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, object) in objects.iter().enumerate() {
        let (kind, labels) = (object.text_at("kind"), object.at("metadata.labels"));
        let labelled = labels.and_then(|labels| labels.get(CLUSTER_NAME_LABEL)?.text());
        let cluster = if kind == Some("ClusterSettings") {
            Some(object.name())
        } else {
            object.text_at("spec.clusterName").or(labelled)
        };
        match cluster {
            _ if kind == Some("Cluster") || !(object.group().ends_with(CORE) || kind == Some("ClusterSettings")) => {}
            Some(cluster) => members.entry(cluster).or_default().push(index),
            None => named.entry(object.name()).or_default().push(index),
        }
    }
    let is_wanted = |object| {
        has_topology(object)
            && wanted.is_none_or(|wanted| crate::manifest::is_called(wanted, object.name(), object.namespace()))
    };
    let mut clusters: Vec<_> = objects.iter().filter(|object| is_wanted(object)).collect();
    clusters.sort_by_cached_key(|cluster| (cluster.name(), cluster.namespace()));
    clusters.dedup_by_key(|cluster| (cluster.name(), cluster.namespace()));

    let (mut documents, mut printed) = (Vec::new(), BTreeSet::new());
    for cluster in clusters {
        let mut take = |indices: Option<&Vec<usize>>| {
            let near = indices
                .into_iter()
                .flatten()
                .filter(|&&index| share_namespace(objects[index].namespace(), cluster.namespace()));
            near.filter(|&&index| printed.insert(index)).map(|&index| &objects[index]).collect::<Vec<_>>()
        };
        let mut own = [vec![cluster], take(members.get(cluster.name()))].concat();
        let mut next = 0;
        while let Some(object) = own.get(next).copied() {
            next += 1;
            object
                .get("spec")
                .into_iter()
                .for_each(|spec| each_text(spec, &mut |text| own.extend(take(named.get(text)))));
        }
        // What was generated keeps its order, and the rest must not depend on that of the input.
        own[1..].sort_by_cached_key(|object| (object.span.stamp == 0).then(|| (object.text_at("kind"), object.name())));
        documents.extend(own.into_iter().map(document));
    }
    (!documents.is_empty()).then(|| write_documents(&documents))
}

fn each_text<'n>(node: &'n Node<'_>, visit: &mut impl FnMut(&'n str)) {
    node.text().into_iter().for_each(&mut *visit);
    node.items().unwrap_or_default().iter().for_each(|item| each_text(item, visit));
    node.entries().unwrap_or_default().iter().for_each(|(_, value)| each_text(value, visit));
}

fn document<'n>(object: &'n Node<'_>) -> Map<'n> {
    let is_kubeadm = object.text_at("kind").is_some_and(|kind| kind.starts_with("Kubeadm"));
    if let Value::Map(map) = value(object, "", is_kubeadm) { map } else { Map::new() }
}

fn value<'n>(node: &'n Node<'_>, field: &str, is_kubeadm: bool) -> Value<'n> {
    const BOOKKEEPING: [&str; 2] = ["managedFields", "kubectl.kubernetes.io/last-applied-configuration"];
    match (node.scalar(), node.items()) {
        (Some(Scalar::Null), _) => Value::Null,
        (Some(Scalar::Text(text)), _) => text.into(),
        // We read `0644` there as it is spelt, and it must not come back as 420.
        (Some(_), _) if is_kubeadm && takes_text(field) => node.text().into(),
        (Some(Scalar::Bool(value)), _) => Value::Bool(value),
        (Some(Scalar::Int(number)), _) => Value::Int(number),
        (Some(Scalar::Float(number)), _) => Value::Float(number),
        (None, Some(items)) => items.iter().map(|item| value(item, field, is_kubeadm)).collect(),
        (None, None) => {
            let entries =
                node.entries().unwrap_or_default().iter().map(|(key, inner)| (key.text().unwrap_or_default(), inner));
            let kept = entries.filter(|(key, _)| !BOOKKEEPING.contains(key));
            Value::Map(kept.map(|(key, inner)| (key, value(inner, field_below(field, key), is_kubeadm))).collect())
        }
    }
}
