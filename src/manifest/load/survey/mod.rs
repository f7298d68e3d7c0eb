//! What is read from every object, of whatever kind, for the rules' sake alone.

pub(super) mod size;

use std::collections::HashMap;

use serde::de::DeserializeOwned;

use self::size::Size;
use super::document::text_at;
use super::placeholders;
use crate::diagnostic::{AnnotatedObject, Code, Finding, Findings, Severity, Span, closest};
use crate::manifest::common::TextMap;
use crate::manifest::embedded::{Embedded, ResourceSet};
use crate::manifest::selector::Selecting;
use crate::manifest::{decode_base64, share_namespace};
use crate::yaml::{Decoded, Node, decode};

pub(crate) const ALLOW_ANNOTATION: &str = "capiler.dev/allow";

#[derive(Default)]
pub(crate) struct Survey {
    /// Objects that stand beside the clusters' manifests.
    pub loose_objects: Vec<Embedded>,
    pub resource_sets: Vec<ResourceSet>,
    pub health_checks: Vec<Selecting>,
    /// Of every ClusterResourceSet.
    pub cluster_selectors: Vec<Selecting>,
    /// The data of ConfigMaps that describe an OS image, by each of their labels.
    pub image_descriptions: HashMap<(String, String), TextMap>,
    /// By where each object is named. A list that is too long is a fault only in an object that is used.
    pub sizes: HashMap<Span, Result<Size, Finding>>,
    pub subjects: Vec<AnnotatedObject>,
}

/// Comes before the objects are decoded, so that a placeholder is not also reported as a bad value.
pub(crate) fn survey(objects: &[Node<'_>], set_aside: &[Node<'_>], findings: &mut Findings) -> Survey {
    let mut survey = Survey::default();
    let (mut holders, mut sets) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for object in objects.iter().chain(set_aside).filter(|object| object.span.stamp == 0) {
        let [kind, name] = ["kind", "metadata.name"].map(|path| object.text_at(path).unwrap_or_default().to_owned());
        survey.subjects.push(AnnotatedObject {
            kind,
            name,
            allowed: allowed_codes(object, findings),
            span: object.span,
        });
    }
    for object in objects {
        let text = |path| object.at(path).and_then(Node::text).unwrap_or_default();
        let (kind, name) = (text("kind"), text("metadata.name"));
        placeholders::report(object, findings);
        survey
            .sizes
            .extend(object.at("metadata.name").zip(object.get("spec")).map(|(name, spec)| (name.span, Size::of(spec))));
        match kind {
            "ConfigMap" | "Secret" => holders.entry((kind, name)).or_default().push(object),
            // One that a class makes selects what the class makes.
            "MachineHealthCheck" if object.span.stamp == 0 => {
                survey.health_checks.extend(selecting(object, "spec.selector"))
            }
            "ClusterResourceSet" => sets.push(object),
            _ => survey.loose_objects.extend(Embedded::of(object, object.span)),
        }
        if kind == "ConfigMap" && object.at("data.kubernetesVersion").is_some() {
            let [labels, data] = ["metadata.labels", "data"].map(|path| quietly::<TextMap>(object.at(path)));
            let labels = labels.unwrap_or_default().0.into_iter().map(|(key, value)| (key.value, value.value));
            survey.image_descriptions.extend(labels.filter_map(|label| Some((label, data.clone()?))));
        }
    }
    sets.iter().for_each(|set| report_misspelt_resources(set, &holders, findings));
    survey.cluster_selectors = sets.iter().filter_map(|set| selecting(set, "spec.clusterSelector")).collect();
    survey.resource_sets = sets.into_iter().filter_map(|set| resource_set(set, &holders)).collect();
    survey.subjects.sort_by_key(|subject| subject.span);
    survey
}

fn selecting(object: &Node<'_>, path: &str) -> Option<Selecting> {
    let [name, namespace, cluster] =
        ["metadata.name", "metadata.namespace", "spec.clusterName"].map(|path| object.text_at(path).map(str::to_owned));
    Some(Selecting {
        name: name?,
        namespace,
        cluster,
        selector: quietly(object.at(path))?,
        span: object.key_span(path)?,
    })
}

fn allowed_codes(object: &Node<'_>, findings: &mut Findings) -> Vec<Code> {
    let Some(list) = text_at(object.at("metadata.annotations").and_then(|all| all.get(ALLOW_ANNOTATION))) else {
        return Vec::new();
    };
    let names = list.split([',', ' ', '\n']).filter(|name| !name.is_empty());
    let codes = names.map(|name| {
        Code::from_name(name).ok_or_else(|| {
            let finding =
                Finding::warning(Code::InvalidValue, list.span, format!("there is no code `{name}` to allow"));
            finding.at_words([name]).suggest(
                name,
                Code::ALL.iter().map(|code| code.name()),
                "`capiler explain` lists them",
            )
        })
    });
    codes.filter_map(|code| findings.take(code)).collect()
}

/// A resource that is not in the input may be kept elsewhere, unless one of nearly its name is here.
fn report_misspelt_resources(set: &Node<'_>, holders: &HashMap<(&str, &str), Vec<&Node<'_>>>, findings: &mut Findings) {
    let resources = set.at("spec.resources").and_then(Node::items).unwrap_or_default();
    let listed = || resources.iter().filter_map(|to| Some((to.get("kind")?.text()?, to.get("name")?)));
    for (kind, node) in listed() {
        let name = node.text().unwrap_or_default();
        if holders.contains_key(&(kind, name)) {
            continue;
        }
        // Another cluster's differs in a digit, and is not what was meant.
        let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).collect::<Vec<_>>();
        let is_free = |other: &str| listed().all(|(_, own)| own.text() != Some(other)) && digits(other) == digits(name);
        let others = holders
            .keys()
            .filter(|(own, other)| *own == kind && other.len().abs_diff(name.len()) < 3 && is_free(other));
        if let Some(meant) = closest(name, others.map(|&(_, other)| other)) {
            let finding =
                Finding::warning(Code::DanglingReference, node.span, format!("there is no {kind} named `{name}`"));
            findings.push(finding.help(format!("did you mean `{meant}`?")));
        }
    }
}

/// Nothing if it holds no object that any minor refuses.
fn resource_set(set: &Node<'_>, holders: &HashMap<(&str, &str), Vec<&Node<'_>>>) -> Option<ResourceSet> {
    let namespace = set.at("metadata.namespace").and_then(Node::text);
    let named = set.at("spec.resources")?.items()?.iter();
    let named = named.filter_map(|to| holders.get(&(to.get("kind")?.text()?, to.get("name")?.text()?))).flatten();
    let mut objects = Vec::new();
    for holder in
        named.filter(|holder| share_namespace(holder.at("metadata.namespace").and_then(Node::text), namespace))
    {
        for field in ["data", "stringData"] {
            let is_encoded = field == "data" && holder.get("kind").and_then(Node::text) == Some("Secret");
            for (_, value) in holder.get(field).and_then(Node::entries).unwrap_or_default() {
                let text = value.text().unwrap_or_default();
                let decoded = is_encoded.then(|| String::from_utf8(decode_base64(text.as_bytes())?).ok()).flatten();
                objects.extend(Embedded::all_in(decoded.as_deref().unwrap_or(text), value.span));
            }
        }
    }
    let selector = quietly(set.at("spec.clusterSelector")).filter(|_| !objects.is_empty())?;
    Some(ResourceSet { namespace: namespace.map(str::to_owned), selector, objects })
}

/// These kinds reach no node, so their faults are not ours to report.
fn quietly<T: DeserializeOwned>(node: Option<&Node<'_>>) -> Option<T> {
    match decode(node?, "", Severity::Warning, &mut Findings::default()) {
        Decoded::Usable(value) => Some(value),
        Decoded::Broken => None,
    }
}
