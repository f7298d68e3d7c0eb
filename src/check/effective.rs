//! A program's settings as it will see them: after its defaults, the kubelet's patches, and flags.

use super::accepts::{Accepts, number, parse_go_bool};
use super::files::scripts::scripts_mention;
use crate::diagnostic::{Place, Span};
use crate::kubeadm::{Layer, Run};
use crate::manifest::common::{Flags, TextMap};
use crate::model::{Cluster, Pool, UserFile, is_filled_later};
use crate::release::{Component, Program};
use crate::yaml::{Map, Text, Value};

/// systemd's unit for the kubelet puts this variable after kubeadm's flags.
const EXTRA_ARGS: &str = "KUBELET_EXTRA_ARGS=";
const EXTRA_ARGS_FILES: [&str; 2] = ["/etc/default/kubelet", "/etc/sysconfig/kubelet"];

pub(super) struct Effective {
    pub program: Program,
    given: Vec<Setting>,
    /// False if a patch or another source cannot be read, so that any setting may have another value.
    pub is_complete: bool,
}

#[derive(Clone)]
pub(super) struct Setting {
    name: String,
    /// The flag or the field that gave it.
    pub written: String,
    /// A list has commas between its items, and a map's items are `KEY=VALUE`.
    pub text: String,
    /// Nothing for a default.
    pub place: Option<Place>,
    /// Which of the kubelet's layers gave it. Nothing for a flag.
    pub layer: Option<usize>,
}

impl Setting {
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.text.split(',').filter(|item| !item.is_empty())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.items().map(|item| item.split_once(['=', '<']).unwrap_or((item, "")));
        pairs.map(|(key, value)| (key.trim(), value.trim()))
    }

    /// Whether it says more than zero, false or nothing.
    pub fn is_on(&self) -> bool {
        !self.text.is_empty() && parse_go_bool(&self.text) != Some(false) && number(&self.text) != Some(0.0)
    }
}

impl Effective {
    pub fn of_flags(program: Program, flags: &Flags) -> Self {
        let mut effective = Self { program, given: Vec::new(), is_complete: true };
        effective.add_flags(flags);
        effective
    }

    pub fn of_run(cluster: &Cluster, run: Run<'_>) -> Self {
        Self::of_kubelet(run.pool, &run.kubelet_layers(cluster), &kubelet_flags(run))
    }

    pub fn of_kubelet(pool: &Pool, layers: &[Layer], flags: &Flags) -> Self {
        let is_complete = layers.iter().all(|layer| layer.fields.is_some()) && !has_other_settings(pool, flags);
        let mut effective = Self { program: Program::of(Component::Kubelet), given: Vec::new(), is_complete };
        let mut merged = Map::new();
        for (index, layer) in layers.iter().enumerate() {
            let Some(fields) = &layer.fields else { continue };
            merged.overlay(fields);
            for (name, _) in &fields.0 {
                effective.given.retain(|setting| setting.name != *name);
                let text = merged.get(name).filter(|value| **value != Value::Null).map(flatten);
                let (name, place) = (name.to_string(), Some(layer.place.then(name)));
                let setting = |text| Setting { written: name.clone(), name, text, place, layer: Some(index) };
                effective.given.extend(text.map(setting));
            }
        }
        effective.add_flags(flags);
        effective
    }

    fn add_flags(&mut self, flags: &Flags) {
        for (flag, value) in &flags.0.0 {
            let written = flag.replace('_', "-");
            let name = self.program.field_of(&written).unwrap_or(&written).to_owned();
            let place = Some(flag_place(flag, value));
            self.given.push(Setting { name, written, text: value.value.clone(), place, layer: None });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    pub fn given(&self) -> impl Iterator<Item = &str> {
        self.given.iter().map(|setting| setting.name.as_str())
    }

    /// What is given or else the default, which may be empty. Nothing if only the node will know.
    pub fn get(&self, name: &str) -> Option<Setting> {
        let given = self.given.iter().rfind(|setting| setting.name == name);
        let default = || {
            let (name, text) = (name.to_owned(), self.program.default_of(name).to_owned());
            Setting { written: name.clone(), name, text, place: None, layer: None }
        };
        let setting = given.cloned().unwrap_or_else(default);
        let is_settled = self.is_complete || (given.is_some() && setting.layer.is_none());
        (is_settled && !is_filled_later(&setting.text)).then_some(setting)
    }

    /// Whether the setting that a layer gives is replaced by a later layer or a flag.
    pub fn overrides(&self, name: &str, layer: usize) -> bool {
        self.given.iter().rfind(|setting| setting.name == name).is_some_and(|setting| setting.layer != Some(layer))
    }

    /// `NAME` holds if that is on, and `NAME=VALUE` if one of its items is that word or in that range.
    pub fn holds(&self, condition: &str) -> Option<bool> {
        match condition.split_once('=') {
            Some((name, wanted)) => Some(self.get(name)?.items().any(|item| Accepts(wanted).admits(item))),
            // A list of CPUs may be `0`.
            None => self.get(condition).map(|own| own.is_on() || (own.text == "0" && condition.ends_with("CPUs"))),
        }
    }
}

/// Whether the kubelet may get settings in a way that is not followed: from another file, a unit or a command.
fn has_other_settings(pool: &Pool, flags: &Flags) -> bool {
    let is_source = |file: &UserFile| {
        let (path, text) = (file.path.as_str(), file.text());
        let is_drop_in = path.contains("/kubelet.service") && text.is_none_or(|text| text.contains("--"));
        let is_unread = EXTRA_ARGS_FILES.contains(&path)
            && extra_args(pool).is_none()
            && text.is_none_or(|text| text.contains("--"));
        is_drop_in || is_unread || (file.append && text.is_some_and(|text| text.contains("KubeletConfiguration")))
    };
    ["config", "config-dir"].iter().any(|flag| flags.0.get(flag).is_some())
        || pool.bootstrap.files.iter().any(is_source)
        || ["KUBELET_EXTRA_ARGS", "KubeletConfiguration", "kubelet/config.yaml"]
            .iter()
            .any(|word| scripts_mention(pool, word))
}

/// Where a flag's value is. One that stands in a file is found by its name.
pub(super) fn flag_place(flag: &Text, value: &Text) -> Place {
    if flag.span == value.span { Place::new(value.span).then(flag) } else { Place::new(value.span) }
}

/// `kubeletExtraArgs`, and then what the user's files put in `KUBELET_EXTRA_ARGS`.
pub(super) fn kubelet_flags(run: Run<'_>) -> Flags {
    let own = run.registration.kubelet_extra_args.0.0.iter().cloned();
    Flags(TextMap(own.chain(extra_args(run.pool).into_iter().flatten()).collect()))
}

fn extra_args(pool: &Pool) -> Option<Vec<(Text, Text)>> {
    let file = EXTRA_ARGS_FILES.iter().find_map(|path| pool.file(path)).filter(|file| file.secret.is_none())?;
    let line = file.literal_text()?.lines().rev().find_map(|line| line.trim().strip_prefix(EXTRA_ARGS))?;
    let line = Some(line.trim_matches(['"', '\''])).filter(|line| !line.contains(['$', '"', '\'', '\\']))?;
    let at = |text: &str, span: Span| Text::new(text.trim(), span);
    let flags = format!(" {line}");
    let flags = flags.split(" --").skip(1).map(|flag| flag.trim().split_once(['=', ' ']).unwrap_or((flag, "true")));
    Some(flags.map(|(name, value)| (at(name, file.content_span), at(value, file.content_span))).collect())
}

fn flatten(value: &Value<'_>) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(is_on) => is_on.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Text(text) | Value::Template(text) => text.to_string(),
        Value::List(items) => items.iter().map(flatten).collect::<Vec<_>>().join(","),
        // In a patch, null removes an entry and `$` starts a directive.
        Value::Map(map) => {
            let entries = map.0.iter().filter(|(key, value)| !key.starts_with('$') && *value != Value::Null);
            entries.map(|(key, value)| format!("{key}={}", flatten(value))).collect::<Vec<_>>().join(",")
        }
    }
}
