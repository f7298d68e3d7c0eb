//! What several rules ask of a pool: how its kubeadm runs, which patches it applies, and what its scripts mention.

use crate::diagnostic::{Code, Finding, Severity, Span};
use crate::manifest::embedded::parse_documents;
use crate::manifest::kubeadm::NodeRegistration;
use crate::model::{Cluster, Machine, Pool, UserFile, UserText, given};
use crate::yaml::{Map, Text, Value, has_jinja_marker};

/// A place that is known down to a span, and within that by the words that lead to it.
#[derive(Clone)]
pub(super) struct Place {
    span: Span,
    words: Vec<String>,
    /// What is there comes from a Secret, so no message may quote a value.
    pub is_secret: bool,
}

impl Place {
    pub fn new(span: Span) -> Self {
        Self { span, words: Vec::new(), is_secret: false }
    }

    pub fn in_file(file: &UserFile) -> Self {
        Self { is_secret: file.secret.is_some(), ..Self::new(file.content_span) }
    }

    pub fn then(&self, word: &str) -> Self {
        let mut place = self.clone();
        place.words.push(word.to_owned());
        place
    }

    /// `` `value` ``, or words that stand for it.
    pub fn quote(&self, value: &str) -> String {
        if self.is_secret { "the value in the Secret".to_owned() } else { format!("`{value}`") }
    }

    pub fn finding(&self, severity: Severity, code: Code, message: impl Into<String>) -> Finding {
        Finding::new(severity, code, self.span, message).at_words(&self.words)
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Finding {
        self.finding(Severity::Error, code, message)
    }

    pub fn warning(&self, code: Code, message: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, code, message)
    }
}

/// `kubeadm init` or `kubeadm join`, as a pool has it.
#[derive(Clone, Copy)]
pub(super) struct Run<'m> {
    pub pool: &'m Pool,
    pub is_init: bool,
    pub registration: &'m NodeRegistration,
    /// The directory that the user names.
    pub named_patches: Option<&'m Text>,
    /// The directory in effect, which may be our own.
    pub patches: Option<&'m str>,
}

impl<'m> Run<'m> {
    /// Any machine may have a successor, so every pool joins.
    pub fn all(cluster: &'m Cluster, pool: &'m Pool) -> impl Iterator<Item = Self> {
        let sections = &pool.bootstrap.kubeadm;
        let starts_cluster = !cluster.is_initialized && std::ptr::eq(pool, &cluster.pools[0]);
        let init = starts_cluster.then_some((true, &sections.init.node_registration, &sections.init.patches));
        let join = (false, &sections.join.node_registration, &sections.join.patches);
        let ours = has_own_patch(cluster, pool).then_some("/etc/kubernetes/patches");
        init.into_iter().chain([join]).map(move |(is_init, registration, patches)| {
            let named_patches = given(&patches.directory);
            let patches = named_patches.map(|directory| directory.trim().trim_end_matches('/')).or(ours);
            Self { pool, is_init, registration, named_patches, patches }
        })
    }

    pub fn section(self) -> &'static str {
        if self.is_init { "initConfiguration" } else { "joinConfiguration" }
    }

    /// The patches that kubeadm applies to `target`.
    pub fn patches_of(self, target: &str) -> impl Iterator<Item = Patch<'m>> {
        Patch::all(self.pool).filter(move |patch| patch.target == target && Some(patch.directory) == self.patches)
    }

    /// The kubelet's settings, in the order in which they are laid over each other.
    pub fn kubelet_layers(self, cluster: &Cluster) -> Vec<Layer> {
        let own = |fields: Map<'static>, span| Layer { fields: Some(fields), place: Place::new(span), is_patch: false };
        let mut of_pool = self.pool.kubelet.value.clone();
        subtract(&mut of_pool, &cluster.kubelet);
        let patches = self.patches_of("kubeletconfiguration");
        let patches =
            patches.map(|patch| Layer { fields: patch.fields(), place: Place::in_file(patch.file), is_patch: true });
        let layers = [own(cluster.kubelet.value.clone(), cluster.kubelet.span), own(of_pool, self.pool.kubelet.span)];
        layers.into_iter().chain(patches).collect()
    }
}

/// Whether we write a kubelet patch for the pool's machines.
pub(super) fn has_own_patch(cluster: &Cluster, pool: &Pool) -> bool {
    pool.members.first().is_some_and(|member| Machine::new(cluster, pool, member).kubelet_patch().is_some())
}

/// Leaves what a pool says itself, of settings that were laid over its cluster's.
fn subtract(fields: &mut Map<'static>, inherited: &Map<'static>) {
    fields.0.retain(|(key, value)| inherited.get(key) != Some(value));
    for (key, value) in &mut fields.0 {
        if let (Value::Map(own), Some(Value::Map(inherited))) = (value, inherited.get(key)) {
            subtract(own, inherited);
        }
    }
}

pub(super) struct Layer {
    /// Absent if the file cannot be read before the node boots.
    pub fields: Option<Map<'static>>,
    pub place: Place,
    pub is_patch: bool,
}

/// A file that is named as kubeadm's patches are: `target[suffix][+type].extension`.
#[derive(Clone, Copy)]
pub(super) struct Patch<'m> {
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
        let target = Self::TARGETS.into_iter().find(|target| stem.starts_with(target))?;
        Some(Self { file, directory, target, kind: stem.rsplit_once('+').map(|(_, kind)| kind) })
    }

    pub fn all(pool: &'m Pool) -> impl Iterator<Item = Self> {
        pool.bootstrap.files.iter().filter_map(Self::of)
    }

    /// What it sets.
    fn fields(self) -> Option<Map<'static>> {
        let mut fields = Map::new();
        for document in parse_documents(literal_text(self.file)?.as_bytes())? {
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

pub(super) fn text_of(file: &UserFile) -> Option<&str> {
    str::from_utf8(file.content.as_bytes()?).ok()
}

/// A file's text, unless it may be a template that the node fills in.
pub(super) fn literal_text(file: &UserFile) -> Option<&str> {
    text_of(file).filter(|text| !text.contains("{{") && !text.contains("{%") && !text.contains("${"))
}

/// Whether a value is known only on the machine.
pub(super) fn is_filled_later(value: &str) -> bool {
    has_jinja_marker(value) || value.contains('$') || value.contains("NODE_IP") || value.contains("PROVIDER_ID")
}

/// The commands, and the files that are scripts.
pub(super) fn scripts(pool: &Pool) -> impl Iterator<Item = (&str, Span)> {
    let bootstrap = &pool.bootstrap;
    let commands = bootstrap.boot_commands.iter().chain(&bootstrap.pre_commands).chain(&bootstrap.post_commands);
    let files = bootstrap.files.iter().filter_map(|file| {
        let is_script = |text: &&str| text.starts_with("#!") || file.path.as_str().ends_with(".sh");
        Some((text_of(file).filter(is_script)?, file.content_span))
    });
    commands.map(|command| (UserText::as_str(command), command.span)).chain(files)
}

/// Whether something that we cannot follow may see to `text`: a script, or what is handed straight to Ignition.
pub(super) fn scripts_mention(pool: &Pool, text: &str) -> bool {
    let extras = pool.bootstrap.ignition_extras.as_ref();
    scripts(pool).any(|(script, _)| script.contains(text))
        || extras.is_some_and(|extras| extras.config.to_string().contains(text))
}

/// The value at a dotted path.
pub(super) fn field<'v, 'a>(fields: &'v Map<'a>, path: &str) -> Option<&'v Value<'a>> {
    let (parents, last) = path.rsplit_once('.').map_or((None, path), |(parents, last)| (Some(parents), last));
    parents.map_or(Some(fields), |parents| field(fields, parents)?.as_map())?.get(last)
}
