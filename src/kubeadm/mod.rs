//! kubeadm's configuration for one machine, as v1beta3 or v1beta4, and the patch for its Node.

mod cluster;
mod comparable;
mod discovery_file;
mod filled_later;
mod labels;
mod node;
mod patch;
mod run;
mod running;

use std::borrow::Cow;
use std::collections::HashSet;

pub(crate) use comparable::comparable;
pub(crate) use discovery_file::discovery_kubeconfig;
pub(crate) use filled_later::filled_later;
pub(crate) use labels::{kubelet_may_set, node_patch};
pub(crate) use patch::Patch;
pub(crate) use run::{Layer, Run, has_own_patch};
pub(crate) use running::{NodeEdit, for_phases, patches_directory, taints};

use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::manifest::common::{Number, TextMap};
use crate::model::{Machine, Role, TextKind, Usage, given};
use crate::release::KubeadmApi;
use crate::secrets::{Disclosure, Material};
use crate::yaml::{Map, Text, Value, has_jinja_marker};

/// What a machine's slot fills in.
const WORDS: [&str; 2] = ["NODE_IP", "PROVIDER_ID"];

/// The documents that `machine` hands to kubeadm.
pub(crate) fn documents<'m>(
    machine: Machine<'m>,
    material: &'m Material,
    disclosure: Disclosure,
    findings: &mut Findings,
) -> Vec<Map<'m>> {
    let mut writer = Documents::new(machine, material, disclosure, findings);
    if machine.role != Role::Init {
        return vec![disclosure.settings(writer.join_configuration())];
    }
    let mut documents = vec![writer.cluster_configuration(), writer.init_configuration()];
    documents.extend(cluster::component_configurations(machine.cluster));
    documents.into_iter().map(|document| disclosure.settings(document)).collect()
}

/// The settings that a joining control plane downloads, with nothing of `machine` in them.
pub(crate) fn cluster_documents<'m>(
    machine: Machine<'m>,
    material: &'m Material,
    disclosure: Disclosure,
) -> Vec<Map<'m>> {
    let configuration = Documents::new(machine, material, disclosure, &mut Findings::default()).cluster_configuration();
    [configuration]
        .into_iter()
        .chain(cluster::component_configurations(machine.cluster))
        .map(|document| disclosure.settings(document))
        .collect()
}

/// A setting as it is written.
pub(crate) struct Placeholder {
    pub text: Text,
    pub usage: Usage,
}

/// Those of the documents that `machine` reads, or downloads.
fn settings(machine: Machine<'_>, material: &Material) -> Vec<Placeholder> {
    let findings = &mut Findings::default();
    let mut writer = Documents::new(machine, material, Disclosure::All, findings);
    writer.settings = Some(Vec::new());
    _ = if machine.role == Role::Init { writer.init_configuration() } else { writer.join_configuration() };
    _ = machine.is_control_plane().then(|| writer.cluster_configuration());
    writer.settings.unwrap_or_default()
}

/// The settings with something in them that asks to be filled in.
pub(crate) fn placeholders(machine: Machine<'_>, material: &Material) -> Vec<Placeholder> {
    let mut found = settings(machine, material);
    found.retain(|Placeholder { text, .. }| {
        text.contains('$') || has_jinja_marker(text) || WORDS.iter().any(|word| text.contains(word))
    });
    found
}

struct Documents<'m, 'f> {
    machine: Machine<'m>,
    material: &'m Material,
    disclosure: Disclosure,
    api: KubeadmApi,
    /// Set if they are to be listed.
    settings: Option<Vec<Placeholder>>,
    findings: &'f mut Findings,
}

impl<'m, 'f> Documents<'m, 'f> {
    fn new(machine: Machine<'m>, material: &'m Material, disclosure: Disclosure, findings: &'f mut Findings) -> Self {
        Self { machine, material, disclosure, api: machine.pool.version.kubeadm_api(), settings: None, findings }
    }

    fn document(&self, kind: &'static str) -> Map<'m> {
        Map::object(self.api.api_version(), kind)
    }

    fn text(&mut self, text: &'m Text) -> Value<'m> {
        self.fill(text.as_str().into(), text.span, Usage::Setting)
    }

    /// For a flag's value or a remark, which may be any text.
    fn free_text(&mut self, text: &'m Text) -> Value<'m> {
        self.fill(text.as_str().into(), text.span, Usage::Free)
    }

    fn optional(&mut self, text: &'m Option<Text>) -> Option<Value<'m>> {
        given(text).map(|text| self.text(text))
    }

    fn list(&mut self, texts: &'m [Text]) -> Value<'m> {
        texts.iter().map(|text| self.text(text)).collect()
    }

    /// A user's text with the machine's values in place of `NODE_IP`, `PROVIDER_ID` and any Jinja that no node will expand.
    fn fill(&mut self, mut text: Cow<'m, str>, span: Span, usage: Usage) -> Value<'m> {
        let machine = self.machine;
        if let Some(settings) = &mut self.settings {
            settings.push(Placeholder { text: Text::new(text.to_string(), span), usage });
        }
        let is_ours = |word: &&str| machine.slot().is_some() && !(machine.cluster.is_bound() && *word == "PROVIDER_ID");
        let may_have_word = text.contains('_'); // as each of `WORDS` does
        for word in WORDS.into_iter().filter(|word| may_have_word && is_ours(word)) {
            let places: Vec<_> = whole_words(&text, word).collect();
            if places.is_empty() {
                continue;
            }
            let value = if word == "NODE_IP" {
                machine.node_ip().map(|address| address.to_string())
            } else {
                machine.provider_id()
            };
            match value {
                Some(value) => {
                    let starts = [0].into_iter().chain(places.iter().map(|at| at + word.len()));
                    let between =
                        starts.zip(places.iter().copied().chain([text.len()])).map(|(from, to)| &text[from..to]);
                    text = between.collect::<Vec<_>>().join(&value).into();
                }
                // An error in the address that was written has left the NIC with none.
                None if word == "NODE_IP"
                    && machine.nics().first().is_some_and(|nic| !nic.has_address())
                    && self.findings.has_errors() => {}
                None => self.findings.push(
                    Finding::error(
                        Code::UnresolvedPlaceholder,
                        span,
                        format!("a machine here has no value for `{word}`"),
                    )
                    .help("remove this setting, or give each machine a fixed address or a `providerID`"),
                ),
            }
        }
        if !has_jinja_marker(&text) {
            return text.into();
        }
        let read = machine.pool.bootstrap.dialect.read(&text, span, Usage::Setting, self.findings);
        match read.kind {
            TextKind::Literal => read.text.into(),
            TextKind::Placeholders => machine.fill(&read.text).into_owned().into(),
            TextKind::Jinja => Value::Template(read.text.into()),
        }
    }

    fn flags(&mut self, flags: &'m TextMap) -> Value<'m> {
        self.report_repeated(flags);
        let flags = flags.0.iter().map(|(name, value)| (name.as_str(), self.free_text(value))).collect();
        self.flag_list(flags)
    }

    fn report_repeated(&mut self, flags: &TextMap) {
        let mut seen = HashSet::new();
        for (name, _) in flags.0.iter().filter(|(name, _)| !seen.insert(name.as_str())) {
            self.takes("a flag twice", name.span);
        }
    }

    fn flag_list(&self, flags: Vec<(&'m str, Value<'m>)>) -> Value<'m> {
        match self.api {
            KubeadmApi::V1Beta4 => {
                flags.into_iter().map(|(name, value)| Map::new().with("name", name).with("value", value)).collect()
            }
            KubeadmApi::V1Beta3 => {
                let mut map = Map::new();
                map.overlay(&flags.into_iter().collect());
                map.into()
            }
        }
    }

    /// Whether this kubeadm takes something that came with v1beta4. If not, says that it is left out.
    fn takes(&mut self, what: &str, span: Span) -> bool {
        if self.api == KubeadmApi::V1Beta3 {
            let message = format!("kubeadm {} cannot take {what}, which is left out", self.machine.pool.version);
            self.findings.push(
                Finding::warning(Code::UnsupportedByKubeadm, span, message).help("remove it, or move to 1.31 or later"),
            );
        }
        self.api == KubeadmApi::V1Beta4
    }
}

/// Where `word` stands alone: not inside a longer name, and not as a shell variable.
fn whole_words<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_name_part = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word).map(|(start, _)| start).filter(move |&start| {
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        !before.ends_with(is_name_part)
            && !after.starts_with(is_name_part)
            && !before.ends_with('$')
            && !before.ends_with("${")
    })
}

/// Seconds as Go prints a duration.
fn duration(seconds: i64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}

fn optional_duration(seconds: Option<Number>) -> Option<String> {
    seconds.map(|seconds| duration(seconds.value.max(0)))
}
