//! Names for generated objects, after `internal/topology/names/names.go`.
//!
//! Cluster API ends each in five random characters. Here an owner has none unless it needs them, and where there
//! are some they are a hash: of what the owner is, so that it survives edits, or of what a template holds.

use std::collections::HashSet;
use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::layout::Api;
use super::topology::WorkerKind;
use crate::go_template::{self, Template, Value};
use crate::release::cluster_api::{FORMER_DEFAULTS, V1BETA1_SWITCHES};
use crate::yaml::{Node, Scalar};

const MAX_LENGTH: usize = 63;
const SUFFIX_LENGTH: usize = 5;

/// What stands for Kubernetes' random suffix, in its alphabet.
pub(super) fn suffix(of: &str) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    Sha256::digest(of)[..SUFFIX_LENGTH]
        .iter()
        .map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]))
        .collect()
}

pub(super) fn with_suffix(stem: &str, suffix: &str) -> String {
    let stem = format!("{stem}-");
    format!("{}{suffix}", &stem[..stem.floor_char_boundary(MAX_LENGTH - SUFFIX_LENGTH)])
}

pub(super) fn is_valid(name: &str) -> bool {
    let is_label = |label: &str| {
        let is_part = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !label.is_empty() && label.bytes().all(is_part) && label.trim_matches('-') == label
    };
    name.split('.').all(is_label)
}

pub(super) fn from_template(
    template: &Template,
    cluster: &str,
    worker: Option<(WorkerKind, &str)>,
    random: &str,
) -> Result<String, go_template::Error> {
    let worker = worker.map(|(kind, name)| (kind.variable(), Value::map([("topologyName", Value::text(name))])));
    let data = [("cluster", Value::map([("name", Value::text(cluster))])), ("random", Value::text(random))];
    let name = template.run(&Value::map(data.into_iter().chain(worker)))?.text;
    Ok(if name.len() > MAX_LENGTH { with_suffix(&name, random) } else { name })
}

/// Which names must differ. Owners of machines share one set, since their machines are named after them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Infrastructure,
    Owner,
}

pub(super) struct Names(HashSet<(Family, Option<String>, String)>);

impl Names {
    pub fn new(objects: &[Node<'_>]) -> Self {
        let family = |object: &Node<'_>| match object.text_at("kind")? {
            "MachineDeployment" | "MachinePool" => Some(Family::Owner),
            kind if kind.ends_with("ControlPlane") => Some(Family::Owner),
            kind => (kind.ends_with("Cluster") && object.group().starts_with("infrastructure."))
                .then_some(Family::Infrastructure),
        };
        let taken =
            |object| Some((family(object)?, Node::namespace(object).map(str::to_owned), Node::name(object).to_owned()));
        Self(objects.iter().filter_map(taken).collect())
    }

    /// `plain`, with the suffix if it is taken or too long.
    pub fn claim(&mut self, family: Family, namespace: Option<&str>, plain: String, random: &str) -> String {
        let is_free = plain.len() <= MAX_LENGTH && self.0.insert((family, namespace.map(str::to_owned), plain.clone()));
        if is_free { plain } else { with_suffix(&plain, random) }
    }
}

/// A text that is the same for two trees if a server stores the same for them. Of kubeadm's kinds it stores the same
/// in both API versions. `kubeadm` is the version of such a tree.
pub(super) fn canonical(node: &Node<'_>, kubeadm: Option<Api>, out: &mut String) {
    match node.scalar() {
        Some(Scalar::Text(text)) => _ = write!(out, "{}'{text}", text.len()),
        Some(other) => _ = write!(out, "{other:?}"),
        None => {}
    }
    for item in node.items().unwrap_or_default() {
        out.push('[');
        canonical(item, kubeadm, out);
        out.push(']');
    }
    let entries = node.entries().unwrap_or_default().iter().filter(|(_, value)| !value.is_null());
    canonical_entries(entries.map(|(key, value)| (key.text(), value)).collect(), kubeadm, out);
}

fn canonical_entries(mut entries: Vec<(Option<&str>, &Node<'_>)>, kubeadm: Option<Api>, out: &mut String) {
    entries.sort_by_key(|(key, _)| *key);
    for (key, value) in entries {
        let (key, start, is_kubeadm) = (key.unwrap_or_default(), out.len(), kubeadm.is_some());
        let is_default =
            |(path, default): &(&str, &str)| path.rsplit('.').next() == Some(key) && value.text() == Some(default);
        let is_unset =
            kubeadm == Some(Api::V1Beta1) && V1BETA1_SWITCHES.contains(&key) && value.boolean() == Some(false);
        if is_unset || is_kubeadm && FORMER_DEFAULTS.iter().any(is_default) {
            continue;
        }
        out.extend([key, "{"]);
        match value.items().filter(|_| is_kubeadm && key.ends_with("xtraArgs")) {
            Some(flags) => canonical_entries(
                flags.iter().filter_map(|flag| Some((flag.text_at("name"), flag.get("value")?))).collect(),
                kubeadm,
                out,
            ),
            None => canonical(value, kubeadm, out),
        }
        // No taints at all is not the default taints.
        let is_nothing = is_kubeadm && out.len() == start + key.len() + 1 && key != "taints";
        if is_nothing { out.truncate(start) } else { out.push('}') }
    }
}
