//! Where the two API versions keep the same thing: `api/core/v1beta1/conversion.go`.
//!
//! A path is written `old|new` where they differ, and a side is empty where one version lacks it.

use jiff::SignedDuration;

use crate::diagnostic::{Code, Finding, Span};
use crate::yaml::{Node, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    V1Beta1,
    V1Beta2,
}

pub(super) fn text(text: &str, span: Span) -> Node<'_> {
    Node::from_scalar(Scalar::Text(text), span)
}

impl Api {
    pub fn of(object: &Node<'_>) -> Option<Self> {
        match object.text_at("apiVersion")?.rsplit_once('/')?.1 {
            "v1beta1" => Some(Self::V1Beta1),
            "v1beta2" => Some(Self::V1Beta2),
            _ => None,
        }
    }

    pub fn pick(self, paths: &str) -> &str {
        paths.split_once('|').map_or(paths, |(old, new)| if self == Self::V1Beta1 { old } else { new })
    }

    pub fn reference<'a>(self, to: &Node<'a>) -> Node<'a> {
        let (span, copy) = (to.name_span(), |path| to.at(path).cloned());
        let group = match self {
            Self::V1Beta1 => copy("apiVersion"),
            Self::V1Beta2 => Some(Node::from_text(to.group().to_owned(), span)),
        };
        Node::empty_map(span)
            .with(self.pick("apiVersion|apiGroup"), group)
            .with("kind", copy("kind"))
            .with("name", copy("metadata.name"))
    }
}

/// A part of a class or of a topology.
#[derive(Clone, Copy)]
pub(super) struct Section<'n, 'a> {
    pub node: &'n Node<'a>,
    pub api: Api,
}

impl<'n, 'a> Section<'n, 'a> {
    pub fn at(self, paths: &str) -> Option<&'n Node<'a>> {
        self.node.at(self.api.pick(paths))
    }

    pub fn section(self, paths: &str) -> Option<Self> {
        self.at(paths).map(|node| Self { node, ..self })
    }

    pub fn text(self, paths: &str) -> Option<&'n str> {
        self.at(paths)?.text().filter(|text| !text.is_empty())
    }

    /// Where the value is, or else where it is missing from.
    pub fn span(self, paths: &str) -> Span {
        self.at(paths).map_or(self.node.span.start_only(), |node| node.span)
    }

    pub fn list(self, paths: &str, found: &mut Vec<Finding>) -> Vec<Self> {
        let Some(node) = self.at(paths) else { return Vec::new() };
        if node.items().is_none() {
            let message = format!("`{}` has {} where a list belongs", self.api.pick(paths), node.describe());
            found.push(Finding::error(Code::WrongType, node.span, message).help("start each item with `- `"));
        }
        node.items().unwrap_or_default().iter().map(|node| Self { node, ..self }).collect()
    }

    pub fn required(self, paths: &str, found: &mut Vec<Finding>) -> Option<&'n Node<'a>> {
        let (node, path) = (self.at(paths).filter(|node| node.text() != Some("")), self.api.pick(paths));
        let missing = || {
            Finding::error(Code::MissingField, self.span(paths), format!("`{path}` is missing"))
                .help(format!("add `{path}`"))
        };
        found.extend(node.is_none().then(missing));
        node
    }

    /// Warns of any key but those in the lists of `fields`.
    pub fn takes(self, fields: &[&str], found: &mut Vec<Finding>) -> Self {
        let all = || fields.iter().flat_map(|fields| fields.split(' '));
        let known = || all().map(|paths| self.api.pick(paths));
        if self.node.entries().is_none() {
            let message = format!("this is {} where a map belongs", self.node.describe());
            found.push(Finding::error(Code::WrongType, self.node.span, message).help("check the indentation"));
        }
        for (key, _) in self.node.entries().unwrap_or_default() {
            let Some(name) = key.text().filter(|name| known().all(|own| own != *name)) else { continue };
            let finding = Finding::warning(Code::UnknownField, key.span, format!("unknown field `{name}`"));
            let renamed =
                all().find(|paths| paths.split('|').any(|path| path == name)).map(|paths| self.api.pick(paths));
            found.push(match renamed {
                Some("") => finding.help("it belongs to the other API version"),
                Some(own) => finding.help(format!("this API version has `{own}`")),
                None => finding.suggest(name, known(), "remove it"),
            });
        }
        self
    }

    /// The setting at `from`, as the version `api` writes it at `to`.
    pub fn setting(self, from: &str, api: Api, to: &str) -> Option<Node<'a>> {
        let value = self.at(from)?;
        let is_seconds = |path: &str| path.ends_with("TimeoutSeconds");
        Some(match (is_seconds(self.api.pick(from)), is_seconds(api.pick(to)), value.text()) {
            (true, false, Some(seconds)) => Node::from_text(format!("{seconds}s"), value.span),
            (false, true, Some(duration)) if let Ok(duration) = duration.parse::<SignedDuration>() => {
                Node::from_scalar(Scalar::Int(duration.as_secs()), value.span)
            }
            _ => value.clone(),
        })
    }
}

/// What a class and a topology may both say of a control plane or a worker.
pub(super) const OWNER_FIELDS: &str = "readinessGates taints machineHealthCheck|healthCheck nodeDrainTimeout|deletion nodeVolumeDetachTimeout| nodeDeletionTimeout|";
pub(super) const WORKER_FIELDS: &str = "class failureDomain failureDomains minReadySeconds strategy|rollout";

/// These have the same path in a class, a topology and a machine's template.
pub(super) const MACHINE_SETTINGS: [&str; 5] = [
    "nodeDrainTimeout|deletion.nodeDrainTimeoutSeconds",
    "nodeVolumeDetachTimeout|deletion.nodeVolumeDetachTimeoutSeconds",
    "nodeDeletionTimeout|deletion.nodeDeletionTimeoutSeconds",
    "readinessGates",
    "taints",
];

/// Where a class or a topology has a setting, and where the `spec` that it goes into has.
pub(super) type Move = (&'static str, &'static str);

const fn same(paths: &'static str) -> Move {
    (paths, paths)
}

pub(super) const ROLLOUT_AFTER: Move = ("rollout.after", "rolloutAfter|rollout.after");
const MIN_READY: Move = ("minReadySeconds", "minReadySeconds|template.spec.minReadySeconds");

/// A topology that has any of these replaces all of its class's.
pub(super) const ROLLOUT: [Move; 4] = [
    ROLLOUT_AFTER,
    same("strategy.type|rollout.strategy.type"),
    same("strategy.rollingUpdate.maxSurge|rollout.strategy.rollingUpdate.maxSurge"),
    same("strategy.rollingUpdate.maxUnavailable|rollout.strategy.rollingUpdate.maxUnavailable"),
];

pub(super) const DEPLOYMENT_SETTINGS: &[Move] = &[
    MIN_READY,
    ("failureDomain", "template.spec.failureDomain"),
    same("strategy.rollingUpdate.deletePolicy|deletion.order"),
    (
        "strategy.remediation.maxInFlight|healthCheck.remediation.maxInFlight",
        "strategy.remediation.maxInFlight|remediation.maxInFlight",
    ),
];

pub(super) const POOL_SETTINGS: &[Move] = &[MIN_READY, same("failureDomains")];

pub(super) const HEALTH_CHECK: &str = "machineHealthCheck|healthCheck";
pub(super) const HEALTH_CHECK_ENABLED: &str = "machineHealthCheck.enable|healthCheck.enabled";

/// The `spec` of the MachineHealthCheck that a control plane or a worker describes, if it describes one.
pub(super) fn health_check<'a>(owner: Section<'_, 'a>) -> Option<Node<'a>> {
    let mut spec = owner.at(HEALTH_CHECK)?.clone();
    ["enable", "enabled", "remediation.maxInFlight"].into_iter().for_each(|path| _ = spec.remove(path));
    spec.entries_mut()?.retain(|(_, value)| !value.entries().is_some_and(<[_]>::is_empty));
    Some(spec).filter(|spec| spec.entries().is_some_and(|entries| !entries.is_empty()))
}
