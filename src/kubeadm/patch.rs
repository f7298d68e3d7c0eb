//! The user's files that kubeadm takes for patches.

use crate::model::{Pool, UserFile};
use crate::yaml::{Map, Value};

/// A file that is named as kubeadm's patches are: `target[suffix][+type].extension`.
#[derive(Clone, Copy)]
pub(crate) struct Patch<'m> {
    pub file: &'m UserFile,
    pub directory: &'m str,
    pub target: &'static str,
    pub kind: Option<&'m str>,
}

impl<'m> Patch<'m> {
    pub const TARGETS: [&'static str; 6] = [
        "kubeletconfiguration",
        "kube-apiserver",
        "kube-controller-manager",
        "kube-scheduler",
        "etcd",
        "corednsdeployment",
    ];

    pub fn of(file: &'m UserFile) -> Option<Self> {
        let (directory, name) = file.path.as_str().rsplit_once('/')?;
        let stem = name.strip_suffix(".json").or(name.strip_suffix(".yaml"))?;
        let target = Self::target_of(file.path.as_str())?;
        Some(Self { file, directory, target, kind: stem.rsplit_once('+').map(|(_, kind)| kind) })
    }

    pub fn target_of(path: &str) -> Option<&'static str> {
        let name = path.rsplit('/').next().filter(|name| name.ends_with(".json") || name.ends_with(".yaml"))?;
        Self::TARGETS.into_iter().find(|target| name.starts_with(target))
    }

    pub fn all(pool: &'m Pool) -> impl Iterator<Item = Self> {
        pool.bootstrap.files.iter().filter_map(Self::of)
    }

    /// What it sets.
    pub(super) fn fields(self) -> Option<Map<'static>> {
        let mut fields = Map::new();
        for document in self.file.documents()? {
            fields.overlay(document.as_map().unwrap_or(&Map::new()));
            document.items().iter().filter_map(added_by).for_each(|added| fields.overlay(&added));
        }
        fields.0.retain(|(key, _)| key != "apiVersion" && key != "kind");
        Some(fields)
    }
}

/// An operation of a JSON patch as a map, unless it goes into a list.
fn added_by(operation: &Value<'static>) -> Option<Map<'static>> {
    let operation = operation.as_map()?;
    let mut steps = operation.get("path")?.as_str()?.strip_prefix('/')?.rsplit('/');
    let nest = |value, step: &str| {
        let is_index = step == "-" || step.parse::<usize>().is_ok();
        (!is_index).then(|| Value::Map([(step.replace("~1", "/"), value)].into_iter().collect()))
    };
    steps.try_fold(operation.get("value")?.clone(), nest)?.as_map().cloned()
}
