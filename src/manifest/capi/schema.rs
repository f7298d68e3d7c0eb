//! What v1beta2's schemas refuse in a KubeadmConfigSpec, and a node could take: `api/bootstrap/kubeadm/v1beta2/`.

use std::collections::HashSet;

use super::convert::config_spec_path;
use crate::diagnostic::{Code, Finding};
use crate::yaml::Node;

/// Where v1beta2's schemas take an empty map, list or text. Everywhere else they ask for at least one of something.
const MAY_BE_EMPTY: [&str; 12] = [
    "featureGates",
    "controlPlane",
    "config",
    "filesystems",
    "partitions",
    "extraOpts",
    "taints",
    "servers",
    "sshAuthorizedKeys",
    "pathType",
    "value",
    "valueFrom",
];

/// Warnings, since the node can be made all the same. A plan that brings one in is refused.
pub(crate) fn refusals(object: &Node<'_>, kind: &str) -> Vec<Finding> {
    let mut found = Vec::new();
    config_spec_path(kind).and_then(|path| object.at(path)).into_iter().for_each(|spec| find(spec, &mut found));
    found
}

fn refusal(at: &Node<'_>, what: String, help: &str) -> Finding {
    Finding::warning(Code::ClusterApiRefuses, at.span, format!("v1beta2 refuses {what}")).help(help)
}

fn find(node: &Node<'_>, found: &mut Vec<Finding>) {
    node.items().unwrap_or_default().iter().for_each(|item| find(item, found));
    for (key, value) in node.entries().unwrap_or_default().iter().filter(|(_, value)| !value.is_null()) {
        let is_empty = value.text() == Some("")
            || value.items().is_some_and(<[_]>::is_empty)
            || value.entries().is_some_and(|entries| entries.iter().all(|(_, inner)| inner.is_null()));
        match key.text() {
            Some(name)
                if MAY_BE_EMPTY.contains(&name) && (is_empty || value.items().is_none() && name != "controlPlane") => {}
            Some(name @ ("clusterConfiguration" | "initConfiguration" | "joinConfiguration")) if is_empty => {
                let help = "give it a field, or leave it out unless a running control plane has it";
                found.push(refusal(key, format!("an empty `{name}`"), help))
            }
            Some(name) if is_empty => {
                found.push(refusal(key, format!("an empty `{name}`"), "leave it out, or give it a value"))
            }
            Some("bindPort") if value.integer() == Some(0) => {
                found.push(refusal(key, "a `bindPort` of 0".to_owned(), "leave it out"))
            }
            _ => find(value, found),
        }
        let flags = value.items().filter(|_| key.text().is_some_and(|name| name.ends_with("xtraArgs")));
        let mut seen = HashSet::new();
        for name in flags
            .unwrap_or_default()
            .iter()
            .filter_map(|flag| flag.get("name"))
            .filter(|name| !seen.insert(name.text()))
        {
            let what = format!("the flag `{}` twice in one list", name.text().unwrap_or_default());
            found.push(refusal(name, what, "join the values, or add the flag with a kubeadm patch"));
        }
    }
}
