//! Kustomizations, which we never apply: whether one changes a cluster's objects, and which files it stands for.
//!
//! The fields are those of kustomize's `api/types/kustomization.go`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use regex::Regex;

use super::glance::Glance;
use super::{Parsed, is_ours};
use crate::diagnostic::{Code, Finding, Findings, Origin, SourceFile, Span};
use crate::manifest::kinds::{Kinds, is_cluster_group};
use crate::yaml::{Node, Parser};

const GROUP: &str = "kustomize.config.k8s.io";
const INCLUDES: [&str; 3] = ["resources", "bases", "components"];
const PATCHES: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];
/// Lists whose entries may be files, or name one by `path`.
const OTHER_FILES: [&str; 4] = ["transformers", "generators", "replacements", "configurations"];
const BUILD: &str = "pass `--build`, or run `kustomize build DIR | capiler check -`";

pub(super) fn is_named(path: &str) -> bool {
    ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| Path::new(path).ends_with(name))
}

/// Flux patches what kustomize has built, so not even `--build` shows the result.
pub(super) fn unapplied_patches(object: &Node<'_>) -> Option<Finding> {
    let patches = object.at("spec.patches").filter(|_| object.group() == "kustomize.toolkit.fluxcd.io")?;
    let patch = patches.items()?.iter().find(|patch| is_for_clusters(patch))?;
    let message = "Flux patches a cluster's objects here, and they are judged without that";
    let help = "run `flux build kustomization NAME --dry-run … | capiler check -`";
    Some(Finding::warning(Code::NotChecked, patch.span, message).help(help))
}

fn is_for_clusters(patch: &Node<'_>) -> bool {
    let kind = patch.text_at("target.kind").unwrap_or_default();
    ["Kubeadm", "Machine"].iter().any(|part| kind.contains(part))
        || patch.text_at("target.group").is_some_and(is_cluster_group)
        || patch.text_at("patch").or(patch.text()).is_some_and(|text| Glance(text.as_bytes()).is_for_clusters())
}

pub(super) struct Kustomizations<'s> {
    files: HashMap<PathBuf, &'s SourceFile>,
    /// By directory.
    all: BTreeMap<PathBuf, Kustomization<'s>>,
    /// By the kustomization's name: why its build failed, if it did.
    built: HashMap<&'s str, Option<&'s str>>,
}

struct Kustomization<'s> {
    directory: PathBuf,
    parsed: Parsed<'s>,
}

/// All that a kustomization includes, at any depth.
#[derive(Default)]
struct Reach<'k, 's> {
    kustomizations: Vec<&'k Kustomization<'s>>,
    resources: Vec<&'s SourceFile>,
    /// Entries that are not in the input.
    absent: Vec<&'k Node<'s>>,
}

impl<'s> Kustomization<'s> {
    fn list(&self, field: &str) -> &[Node<'s>] {
        self.parsed.objects.first().map_or(&[], |root| root.items_at(field))
    }

    fn is_component(&self) -> bool {
        self.parsed.objects.first().is_some_and(|root| root.text_at("kind") == Some("Component"))
    }

    /// The path that a list's entry is, or has.
    fn path_of(&self, entry: &Node<'_>) -> PathBuf {
        normal(&self.directory.join(entry.text().or(entry.text_at("path")).unwrap_or("\0")))
    }

    fn named_by(&self, fields: &[&str]) -> Vec<PathBuf> {
        fields.iter().flat_map(|field| self.list(field)).map(|entry| self.path_of(entry)).collect()
    }
}

impl<'s> Kustomizations<'s> {
    pub fn read(files: &[&'s SourceFile], parser: &mut Parser) -> Self {
        let (mut all, mut built) = (BTreeMap::new(), HashMap::new());
        for &file in files {
            if let Origin::Built { kustomization, failure } = &file.origin {
                built.insert(kustomization.as_str(), failure.as_deref());
            } else if is_named(&file.name) {
                let (directory, parsed) =
                    (normal(&Path::new(&file.name).with_file_name("")), Parsed::new(file, parser));
                // Flux has a kind of this name too.
                if parsed.objects.iter().all(|root| ["", GROUP].contains(&root.group())) {
                    all.insert(directory.clone(), Kustomization { directory, parsed });
                }
            }
        }
        let files = files.iter().filter(|_| !all.is_empty()).map(|&file| (normal(Path::new(&file.name)), file));
        Self { files: files.collect(), all, built }
    }

    pub fn has(&self, file: &SourceFile) -> bool {
        let directory = || normal(&Path::new(&file.name).with_file_name(""));
        is_named(&file.name) && self.all.get(&directory()).is_some_and(|own| own.parsed.file.name == file.name)
    }

    pub fn roots(&self) -> impl Iterator<Item = &'s SourceFile> {
        self.unincluded().map(|root| root.parsed.file)
    }

    fn unincluded(&self) -> impl Iterator<Item = &Kustomization<'s>> {
        let included: HashSet<_> = self.all.values().flat_map(|own| own.named_by(&INCLUDES)).collect();
        self.all.values().filter(move |own| !own.is_component() && !included.contains(&own.directory))
    }

    fn reach<'k>(&'k self, root: &'k Kustomization<'s>) -> Reach<'k, 's> {
        let (mut reach, mut seen, mut open) = (Reach::default(), HashSet::from([&root.directory]), vec![root]);
        while let Some(own) = open.pop() {
            reach.kustomizations.push(own);
            for entry in INCLUDES.iter().flat_map(|field| own.list(field)) {
                let path = own.path_of(entry);
                match (self.all.get(&path), self.files.get(&path)) {
                    (Some(inner), _) => open.extend(seen.insert(&inner.directory).then_some(inner)),
                    (None, Some(file)) => reach.resources.push(file),
                    (None, None) => reach.absent.push(entry),
                }
            }
        }
        reach
    }

    /// Gives the files that are not to be read, and whether a cluster's objects are then missing.
    pub fn settle(&self, ours: &[Parsed<'s>], kinds: &Kinds, findings: &mut Findings) -> (HashSet<Span>, bool) {
        let by_file: HashMap<_, _> = ours.iter().map(|parsed| (parsed.file.whole(), parsed)).collect();
        let objects = |reach: &Reach<'_, 's>| -> Vec<&Node<'s>> {
            let parsed = reach.resources.iter().filter_map(|file| by_file.get(&file.whole()));
            parsed.flat_map(|parsed| &parsed.objects).filter(|object| is_ours(object, kinds)).collect()
        };
        let parts = self.all.values().flat_map(|own| [own.named_by(&PATCHES), own.named_by(&OTHER_FILES)].concat());
        let mut unread: HashSet<_> = parts.filter_map(|path| Some(self.files.get(&path)?.whole())).collect();
        let has_cluster = ours.iter().any(|parsed| !unread.contains(&parsed.file.whole()));
        let (mut changes, mut unseen, mut has_gap) = (Vec::new(), Vec::new(), false);
        for root in self.unincluded() {
            let reach = self.reach(root);
            let (all, before) = (objects(&reach), changes.len());
            let build = self.built.get(root.parsed.file.name.as_str());
            if let Some(Some(failure)) = build {
                let message = format!("`kustomize build` fails: {failure}");
                let finding = Finding::error(Code::UnbuiltKustomization, root.parsed.file.span(0..0), message);
                findings.push(finding.help(match failure {
                    _ if failure.contains("is not in or below") => {
                        "if Flux builds it, pass `--build-option=--load-restrictor=LoadRestrictionsNone`"
                    }
                    _ => "mend it, pass the `--build-option` that it needs, or leave it out with `--exclude`",
                }));
                has_gap = true;
            } else if build.is_none() {
                let is_partial = !reach.absent.is_empty();
                changes.extend(reach.kustomizations.iter().find_map(|own| {
                    // A component works on all that its parent has gathered.
                    let scope = if own.is_component() { all.clone() } else { objects(&self.reach(own)) };
                    self.change(own, &scope, is_partial).or_else(|| self.fault(own, ours))
                }));
                let is_local = |entry: &Node<'_>| entry.text().is_some_and(|path| path.starts_with(".."));
                let absent = reach.absent.iter().find(|entry| !has_cluster || !all.is_empty() || is_local(entry));
                let absent = absent.map(|entry| entry.span).filter(|_| changes.len() == before);
                if has_cluster { unseen.extend(absent) } else { changes.extend(absent) }
            }
            if build.is_some() || changes.len() > before {
                unread.extend(reach.resources.iter().map(|file| file.whole()));
            }
        }
        has_gap |= !changes.is_empty();
        let message = "this kustomization changes a cluster's objects, and has not been built";
        let message = if has_cluster { message } else { "what this kustomization includes is not in the input" };
        let help = format!("{BUILD}; or leave its directory out with `--exclude`");
        findings.extend(Finding::error(Code::UnbuiltKustomization, Span::NONE, message).help(help).at_each(changes));
        let message = "what a kustomization includes from outside the input is not read";
        findings.extend(Finding::note(Code::NotChecked, Span::NONE, message).help(BUILD).at_each(unseen));

        let has_objects = |own: &Kustomization<'s>| !objects(&self.reach(own)).is_empty();
        let left_out = self.left_out(ours, &unread, has_objects);
        let message = "this file is skipped, since the kustomization beside it leaves it out";
        let note =
            Finding::note(Code::NotChecked, Span::NONE, message).help("list it in `resources`, or pass it by name");
        findings.extend(note.at_each(left_out.iter().map(|file| file.span(0..0))));
        unread.extend(left_out.iter().map(|file| file.whole()));
        (unread, has_gap)
    }

    /// Where `own` changes one of `scope`. With `is_partial` there are objects that we cannot see.
    fn change(&self, own: &Kustomization<'s>, scope: &[&Node<'s>], is_partial: bool) -> Option<Span> {
        let root = own.parsed.objects.first()?;
        let hits = |patch: &&Node<'s>| {
            let file = self.files.get(&own.path_of(patch)).map(|file| file.text.as_str());
            let text = Glance(file.or(patch.text_at("patch")).or(patch.text()).unwrap_or_default().as_bytes());
            let is_hit = |object: &&Node<'s>| match patch.get("target") {
                Some(target) => selects(target, object),
                None => text.values("kind").any(|kind| kind == "Secret" || object.text_at("kind") == Some(kind)),
            };
            scope.iter().any(is_hit) || (is_partial && (is_for_clusters(patch) || text.is_for_clusters()))
        };
        let moves =
            |namespace: &&Node<'s>| scope.iter().any(|object| object.text_at("metadata.namespace") != namespace.text());
        let scales =
            |entry: &&Node<'s>| scope.iter().any(|object| object.text_at("metadata.name") == entry.text_at("name"));
        let replaces = |entry: &&Node<'s>| {
            let mut targets = entry.items_at("targets").iter().filter_map(|target| target.get("select"));
            scope.iter().any(|_| entry.get("path").is_some())
                || targets.any(|target| scope.iter().any(|object| selects(target, object)))
        };
        let for_all =
            ["namePrefix", "nameSuffix", "commonLabels", "commonAnnotations", "labels", "transformers", "vars"];
        let is_given = |field: &&str| {
            root.text_at(field).is_some()
                || !root.items_at(field).is_empty()
                || root.get(field).and_then(Node::entries).is_some_and(|entries| !entries.is_empty())
        };
        (PATCHES.iter().flat_map(|field| own.list(field)).find(hits))
            .or_else(|| root.get("namespace").filter(moves))
            .or_else(|| own.list("replicas").iter().find(scales))
            .or_else(|| own.list("replacements").iter().find(replaces))
            .map(|node| node.span)
            .or_else(|| root.key_span(for_all.into_iter().filter(|_| !scope.is_empty()).find(is_given)?))
    }

    /// One that cannot be read may do anything to the objects below it.
    fn fault(&self, own: &Kustomization<'s>, ours: &[Parsed<'s>]) -> Option<Span> {
        let is_below = |parsed: &Parsed<'s>| normal(Path::new(&parsed.file.name)).starts_with(&own.directory);
        (own.parsed.findings.has_errors() && ours.iter().any(is_below)).then(|| own.parsed.file.span(0..0))
    }

    /// The files that no kustomization names, beside one that lists a cluster's others or has this one in a comment.
    fn left_out(
        &self,
        ours: &[Parsed<'s>],
        unread: &HashSet<Span>,
        has_objects: impl Fn(&Kustomization<'s>) -> bool,
    ) -> Vec<&'s SourceFile> {
        let included: HashSet<_> = self.all.values().flat_map(|own| own.named_by(&INCLUDES)).collect();
        let is_left_out = |file: &&SourceFile| {
            let path = normal(Path::new(&file.name));
            let beside =
                path.parent().and_then(|directory| self.all.get(directory)).filter(|_| !included.contains(&path));
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            beside
                .filter(|own| !own.parsed.findings.has_errors())
                .is_some_and(|own| own.parsed.file.text.contains(name) || has_objects(own))
        };
        let found = ours.iter().map(|parsed| parsed.file).filter(|file| file.origin == Origin::Found);
        found.filter(|file| !unread.contains(&file.whole())).filter(is_left_out).collect()
    }
}

/// A selector's fields are regular expressions. Its labels and annotations are taken to match.
fn selects(target: &Node<'_>, object: &Node<'_>) -> bool {
    let fields =
        [("kind", object.text_at("kind")), ("name", object.text_at("metadata.name")), ("group", Some(object.group()))];
    fields.into_iter().all(|(field, value)| {
        let (Some(pattern), Some(value)) = (target.text_at(field), value) else { return true };
        let is_plain = pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        pattern == value
            || (!is_plain && Regex::new(&format!("^(?:{pattern})$")).ok().is_none_or(|pattern| pattern.is_match(value)))
    })
}

/// Without `.`, and with `..` followed.
fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components().filter(|&part| part != Component::CurDir) {
        if part == Component::ParentDir && result.file_name().is_some() {
            result.pop();
        } else {
            result.push(part);
        }
    }
    result
}
