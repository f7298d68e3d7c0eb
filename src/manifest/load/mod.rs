//! Sorts documents by kind, and refuses those whose machines would otherwise go missing.

pub(crate) mod document;
pub(crate) mod placeholders;
pub(crate) mod records;
pub(crate) mod survey;

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use self::document::{Document, text_at};
use self::survey::size::refuse_long;
use self::survey::survey;
use super::capi::Status;
use super::capi::convert::{Version, config_spec_path, to_v1beta1};
use super::kinds::{CORE, INFRASTRUCTURE, Kinds, OWN, misspelt_kind};
use super::search::{Picked, may_be_object, pick, unlist};
use super::{Foreign, Manifests, Records, Secret};
use crate::diagnostic::{
    Allowances, Code, Finding, Findings, Origin, Severity, SourceFile, Sources, Span, Stamp, one_of,
};
use crate::yaml::{Node, Parser, Text};

/// The input's objects, as they are written.
#[derive(Default)]
pub(crate) struct Trees<'a> {
    pub objects: Vec<Node<'a>>,
    /// Not to be read. Their annotations still silence codes, and a Cluster among them counts as broken.
    pub set_aside: Vec<Node<'a>>,
    pub stamps: Vec<Stamp>,
    pub secret_spans: Vec<Span>,
    /// Whether a document was unreadable, so that anything missing may have been in it.
    pub is_incomplete: bool,
}

/// Reads all sources, and marks their secrets so that no excerpt shows them. `expand` sees the trees first.
pub(crate) fn load(
    sources: &mut Sources,
    kinds: &Kinds,
    records: Option<&mut Records>,
    expand: impl FnOnce(&mut Trees<'_>, &Sources, &mut Findings),
    findings: &mut Findings,
) -> Manifests {
    let mut parser = Parser::default();
    let Picked { objects, distant, has_gap } = pick(sources, kinds, &mut parser, findings);
    let is_incomplete = parser.skipped_some || has_gap;
    let mut trees = Trees { objects, is_incomplete, ..Trees::default() };
    expand(&mut trees, sources, findings);
    let Trees { mut objects, set_aside, stamps, secret_spans, .. } = trees;
    let embedded: Vec<_> =
        objects.iter_mut().map(|object| normalise(object, kinds, &mut parser, sources, findings)).collect();
    let mut manifests = Manifests { survey: survey(&objects, &set_aside, findings), ..Manifests::default() };
    let subjects = std::mem::take(&mut manifests.survey.subjects);
    let allowances = Allowances { asked: sources.allowances.asked.clone(), subjects };
    manifests.survey.loose_objects.iter_mut().for_each(|object| object.is_bound = !object.span.is_within_any(&distant));
    let mut loader = Loader {
        sources,
        allowances: &allowances,
        kinds,
        manifests,
        seen: HashMap::new(),
        hidden: Vec::new(),
        findings,
    };
    objects.iter().for_each(|object| loader.add(object));

    let Loader { mut manifests, hidden, .. } = loader;
    manifests.incomplete |= parser.skipped_some || has_gap;
    if let Some(records) = records {
        let unknown = findings.places_of(Code::UnknownField);
        for (mut object, text) in objects.drain(..).zip(embedded) {
            // A server stores the text, so that even a new comment in it is a change.
            embedded_config(&mut object).zip(text).into_iter().for_each(|(tree, text)| *tree = text);
            // Our shapes of a provider's kinds may lack a field that it has.
            if !unknown.is_empty() && !object.is_providers() {
                prune(&mut object, &unknown);
            }
            kinds.take_slots(&mut object).into_iter().for_each(|slots| records.add_slots(&object, slots));
            records.add(&object);
        }
    }
    for object in &set_aside {
        let name = object.text_at("metadata.name").unwrap_or_default();
        match object.text_at("kind") {
            Some("Cluster") => manifests.clusters.insert_broken(object.text_at("metadata.namespace"), name),
            kind => manifests.has_class |= kind == Some("ClusterClass"),
        }
    }
    drop((objects, set_aside));
    sources.stamps = stamps;
    sources.allowances = allowances;
    sources.hide([parser.secret_spans, secret_spans, hidden].concat());
    manifests
}

/// Drops the fields that an API server would not store.
fn prune(node: &mut Node<'_>, unknown: &HashSet<Span>) {
    node.visit_mut(&mut |part| {
        part.entries_mut().into_iter().for_each(|entries| entries.retain(|(key, _)| !unknown.contains(&key.span)));
    });
}

fn embedded_config<'n, 'a>(object: &'n mut Node<'a>) -> Option<&'n mut Node<'a>> {
    let path = config_spec_path(object.text_at("kind")?)?;
    object.at_mut(path)?.at_mut("ignition.containerLinuxConfig.additionalConfig")
}

/// Reads a dump of running clusters, in which only the syntax can be wrong. Gives the number of its objects too.
pub(crate) fn read_records(sources: &mut Sources, findings: &mut Findings) -> (Records, usize) {
    findings.extend(sources.rejected().cloned());
    let (mut parser, mut records, mut count) = (Parser::default(), Records::default(), 0);
    for file in sources.files() {
        let mut objects = Vec::new();
        parser.parse(file, findings).into_iter().for_each(|root| unlist(root, &mut objects));
        objects.iter().for_each(|object| records.add(object));
        count += objects.len();
    }
    sources.hide(parser.secret_spans);
    (records, count)
}

/// Gives the text of an embedded Container Linux Config, whose tree has taken its place.
fn normalise<'a>(
    object: &mut Node<'a>,
    kinds: &Kinds,
    parser: &mut Parser,
    sources: &Sources,
    findings: &mut Findings,
) -> Option<Node<'a>> {
    let (api_version, kind) = type_of(object).ok()?;
    let (group, version) = split_api_version(&api_version);
    if let Some(version) = Version::parse(version).filter(|_| group != OWN && kinds.contains(group, &kind)) {
        to_v1beta1(object, &kind, version, findings);
    }
    let embedded = embedded_config(object).map(|config| {
        if config.text().is_none() {
            let finding = Finding::error(Code::WrongType, config.span, "`additionalConfig` holds YAML as text");
            findings.push(finding.help("write `additionalConfig: |`"));
        }
        let tree = parser.parse_embedded(config, sources, findings).unwrap_or(Node::empty_map(config.span));
        std::mem::replace(config, tree)
    });
    if group == OWN {
        // A section that has lost its lines must not turn its feature off. `null` still does.
        ["spec.encryption", "spec.endpoint.vip", "spec.dns"].into_iter().for_each(|path| object.fill_blank(path));
    }
    let own = ["spec.kubelet", "spec.kubeProxy", "spec.users", "spec.disks"].into_iter().filter(|_| group == OWN);
    for path in own.chain(config_spec_path(&kind)) {
        if let Some(finding) = object.at(path).and_then(refuse_long) {
            findings.push(finding);
            object.remove(path);
        }
    }
    embedded
}

fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.rsplit_once('/').unwrap_or(("", api_version))
}

struct Loader<'n, 'f> {
    sources: &'f Sources,
    allowances: &'f Allowances,
    kinds: &'f Kinds,
    manifests: Manifests,
    /// By kind, namespace and name.
    seen: HashMap<(String, Option<&'n str>, String), Document<'n>>,
    /// Documents of no kind, of which any part may be a secret.
    hidden: Vec<Span>,
    findings: &'f mut Findings,
}

impl<'n> Loader<'n, '_> {
    fn add(&mut self, root: &'n Node<'n>) {
        if self.findings.is_full() {
            return;
        }
        if let Err(finding) = self.add_object(root) {
            if root.get("kind").is_none() {
                self.hidden.push(root.span);
            }
            self.manifests.incomplete |= finding.is_error() && self.allowances.apply(finding.clone()).is_some();
            self.findings.push(finding);
        }
    }

    fn add_object(&mut self, root: &'n Node<'n>) -> Result<(), Finding> {
        if is_settings(self.kinds, root) {
            return Ok(());
        }
        let (api_version, kind) = type_of(root)?;
        let (group, version) = split_api_version(&api_version);
        let is_secret = (group, kind.as_str()) == ("", "Secret");
        let is_known = self.kinds.contains(group, &kind);
        if !is_known && !is_secret {
            refuse_near_miss(self.kinds, root, group, &api_version, &kind)?;
            if !root.is_providers() || root.at("metadata.name").is_none() {
                return Ok(());
            }
        }
        let versions: &[&str] = if group == OWN { &["v1"] } else { &["v1beta1", "v1beta2"] };
        if is_known && !versions.contains(&version) {
            let finding =
                Finding::error(Code::Unsupported, api_version.span, format!("{kind} is not read at `{version}`"));
            return Err(finding.help(format!("write it as {}", one_of(versions.iter().copied()))));
        }

        let unknown_fields = if group == OWN { Severity::Error } else { Severity::Warning };
        let document = Document::new(root, kind, unknown_fields)?;
        let key = (document.kind.value.clone(), document.namespace, document.name.value.clone());
        let document = match self.seen.entry(key) {
            Entry::Occupied(first) => {
                let Err(mut clash) = document.repeats(first.get()) else { return Ok(()) };
                let [file, other] = [&document, first.get()].map(|one| self.sources.file_at(one.name.span));
                if file.map(SourceFile::directory) != other.map(SourceFile::directory) {
                    clash =
                        clash.help("if they are for different clusters, pass each directory alone, or `--exclude` one");
                }
                // Most of a repository's Secrets, and many of its providers' objects, are not ours. Their fault waits
                // for a use.
                if is_known || file.is_none_or(|file| file.origin == Origin::Named) && is_secret {
                    return Err(clash);
                } else if is_secret {
                    let secret = Secret { clash: Some(clash), ..Secret::default() };
                    document.insert(&mut self.manifests.secrets, Some(secret), &mut Findings::default());
                } else {
                    add_foreign(&mut self.manifests, &document, Foreign { clash: Some(clash), ..Foreign::default() });
                }
                return Ok(());
            }
            Entry::Vacant(entry) => entry.insert(document),
        };
        if root.says_initialized() {
            self.manifests.running.insert(document.name.span);
        }
        if is_secret {
            let secret = document.secret(self.findings);
            document.insert(&mut self.manifests.secrets, secret, self.findings);
        } else if is_known {
            self.kinds.read(document, &mut self.manifests, self.findings);
        } else {
            add_foreign(&mut self.manifests, document, Foreign::read(document, root, self.findings));
        }
        Ok(())
    }
}

fn add_foreign(manifests: &mut Manifests, document: &Document<'_>, object: Foreign) {
    let store = manifests.foreign.entry(document.kind.value.clone()).or_default();
    document.insert(store, Some(object), &mut Findings::default());
}

fn type_of(root: &Node<'_>) -> Result<(Text, Text), Finding> {
    let start = root.span.start_only();
    let lacks = |field| {
        Finding::error(Code::InvalidObject, start, format!("this object has no `{field}`"))
            .help(format!("add `{field}`, or remove a stray `---` above"))
    };
    match (text_at(root.get("apiVersion")), text_at(root.get("kind"))) {
        (Some(api_version), Some(kind)) => Ok((api_version, kind)),
        (Some(_), None) => Err(lacks("kind")),
        (None, None) if root.entries().is_none() => {
            Err(Finding::error(Code::InvalidObject, start, "this is text, not an object")
                .help("check that the file is not cut short, and that `#` starts each comment"))
        }
        (None, None) if !may_be_object(root) => {
            Err(Finding::warning(Code::InvalidObject, start, "this is not a Kubernetes object, and is skipped")
                .help("leave it out of the input"))
        }
        (None, _) => Err(lacks("apiVersion")),
    }
}

/// Tools keep their settings in the form of an object, without a name. One that is cut short has nothing else either.
fn is_settings(kinds: &Kinds, root: &Node<'_>) -> bool {
    let Some(kind) = root.text_at("kind").filter(|_| root.at("metadata.name").is_none()) else { return false };
    let mut keys = root.entries().unwrap_or_default().iter().filter_map(|(key, _)| key.text());
    root.group() != OWN
        && misspelt_kind(kind, kinds.all().map(|(_, known)| known).chain(["Secret"])).is_none()
        && keys.any(|key| !["apiVersion", "kind", "metadata"].contains(&key))
}

/// Unrelated kinds are skipped, but one that may stand for machines must not vanish in silence. Outside our own group
/// that is a guess, and so may be allowed.
fn refuse_near_miss(
    kinds: &Kinds,
    root: &Node<'_>,
    group: &str,
    api_version: &Text,
    kind: &Text,
) -> Result<(), Finding> {
    if let Some(known) = kinds.meant_group(root) {
        let finding =
            Finding::error(Code::UnknownKind, api_version.span, format!("there is no {kind} in `{api_version}`"));
        return Err(finding.allowable().help(format!("its group is `{known}`")));
    }
    let in_group = || kinds.all().filter(|(known, _)| *known == group).map(|(_, name)| name);
    // Other providers' kinds share the infrastructure group, and a reference to a misspelt one fails anyway.
    let has_machines = group == CORE && (root.at("spec.template").is_some() || root.at("spec.bootstrap").is_some());
    let is_garbled = group.ends_with(CORE) && !kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if group == OWN
        || has_machines
        || is_garbled
        || (group != INFRASTRUCTURE && misspelt_kind(kind, in_group()).is_some())
    {
        let finding = Finding::error(Code::UnknownKind, kind.span, format!("`{group}` has no kind `{kind}`"));
        let finding = finding.suggest(kind, in_group(), format!("use {}", one_of(in_group())));
        return Err(if group == OWN { finding } else { finding.allowable() });
    }
    // Without a name, its kind may have been cut short.
    if group.ends_with(CORE) && !kind.ends_with("List") && !group.starts_with("clusterctl.") {
        Document::new(root, kind.clone(), Severity::Warning)?;
    }
    Ok(())
}
