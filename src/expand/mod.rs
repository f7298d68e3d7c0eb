//! ClusterClass. Takes the trees of all manifests, and puts in place of each topology the objects that it becomes.
//!
//! Every part keeps the span of the template, patch or variable that it came from, under a stamp for its Cluster.
//! Upstream's files are named from the root of kubernetes-sigs/cluster-api, and `topology/` is short for
//! `core/reconcilers/topology/cluster/`.

mod class;
mod generate;
mod history;
mod layout;
mod library;
mod names;
mod print;
mod topology;
mod update;
mod variables;

use std::collections::HashMap;

use self::class::Class;
use self::generate::Generator;
use self::history::Past;
pub(crate) use self::history::{Origin, Topologies};
use self::layout::Api;
use self::library::Library;
use self::names::Names;
pub(crate) use self::print::print;
use self::topology::Topology;
use crate::diagnostic::{Code, Finding, Findings, Sources, Span, Stamp};
use crate::manifest::{CORE, Trees, is_called, report_placeholders};
use crate::yaml::Node;

/// For all that is generated together. A few lines of topology can ask for a whole class's templates.
const MAX_GENERATED_BYTES: usize = 1 << 30;

const ASK_THE_SERVER: &str =
    "render the generated objects from the management cluster: `kubectl get cluster-api -o yaml | capiler render -`";

/// The Cluster is left out, and has been reported.
struct Refused;

#[derive(Clone, Copy)]
pub(crate) struct Request<'r> {
    /// Only this Cluster.
    pub cluster: Option<&'r str>,
    /// What exists already.
    pub before: &'r Topologies,
    /// Whether another expansion will start from this one.
    pub is_kept: bool,
}

/// Classes, their templates and the Clusters that cannot be expanded are set aside.
pub(crate) fn expand(
    trees: &mut Trees<'_>,
    sources: &Sources,
    request: Request<'_>,
    findings: &mut Findings,
) -> Topologies {
    let mut topologies = Topologies::default();
    for cluster in trees.objects.iter().filter(|object| is_core(object, "Cluster") && request.wants(object)) {
        findings.extend(request.before.of(cluster).and_then(|past| update::check_presence(past, cluster)));
        topologies.set(cluster, if has_topology(cluster) { Past::LeftOut } else { Past::WrittenOut });
    }
    if topologies.left_out().next().is_none() && !trees.objects.iter().any(|object| is_core(object, "ClusterClass")) {
        return topologies;
    }
    let library = Library::new(&trees.objects, trees.is_incomplete);
    let mut stage = Stage {
        sources,
        request,
        topologies,
        library: &library,
        classes: HashMap::new(),
        names: Names::new(&trees.objects),
        room: MAX_GENERATED_BYTES,
        stamps: Vec::new(),
        secret_spans: Vec::new(),
        beyond_us: Vec::new(),
        findings,
    };
    let outcomes = stage.run(&trees.objects);
    let Stage { stamps, secret_spans, topologies, .. } = stage;
    let mut is_set_aside = library.parts_of_classes();

    let mut generated = Vec::new();
    for (index, outcome) in outcomes {
        match outcome {
            Ok(mut objects) => {
                trees.objects[index] = objects.remove(0);
                generated.extend(objects);
            }
            Err(Refused) => is_set_aside[index] = true,
        }
    }
    let mut is_set_aside = is_set_aside.into_iter();
    trees.set_aside.extend(trees.objects.extract_if(.., |_| is_set_aside.next() == Some(true)));
    trees.objects.extend(generated);
    trees.stamps = stamps;
    trees.secret_spans.extend(secret_spans);
    topologies
}

impl Request<'_> {
    fn wants(&self, cluster: &Node<'_>) -> bool {
        self.cluster.is_none_or(|wanted| is_called(wanted, cluster.name(), cluster.namespace()))
    }
}

fn is_core(object: &Node<'_>, kind: &str) -> bool {
    object.text_at("kind") == Some(kind) && object.group() == CORE
}

fn has_topology(object: &Node<'_>) -> bool {
    is_core(object, "Cluster") && object.at("spec.topology").is_some() && Api::of(object).is_some()
}

struct Stage<'s, 'n, 'a> {
    sources: &'s Sources,
    request: Request<'s>,
    /// Each Cluster with a topology counts as left out until it has been expanded.
    topologies: Topologies,
    library: &'n Library<'n, 'a>,
    /// By the span of the document. Nothing for a class that Cluster API refuses.
    classes: HashMap<Span, Option<Class<'n, 'a>>>,
    names: Names,
    room: usize,
    stamps: Vec<Stamp>,
    secret_spans: Vec<Span>,
    /// Why some Clusters, which may well be sound, cannot be expanded offline.
    beyond_us: Vec<Finding>,
    findings: &'s mut Findings,
}

/// The Cluster with its references filled in, and then its objects.
type Outcome<'a> = Result<Vec<Node<'a>>, Refused>;

impl<'n, 'a> Stage<'_, 'n, 'a> {
    fn run(&mut self, objects: &'n [Node<'a>]) -> Vec<(usize, Outcome<'a>)> {
        let is_cluster =
            |object: &Node<'_>| is_core(object, "Cluster") || object.text_at("kind") == Some("NodeCluster");
        let request = self.request;
        let mut clusters: Vec<_> =
            objects.iter().enumerate().filter(|(_, object)| is_cluster(object) && request.wants(object)).collect();
        // The first to ask gets a name, whatever the order of the documents.
        clusters.sort_by_cached_key(|(_, cluster)| (cluster.name(), cluster.namespace()));

        let mut outcomes = Vec::<(usize, Outcome<'a>)>::new();
        for &(index, cluster) in
            clusters.iter().filter(|(_, cluster)| has_topology(cluster) && !cluster.name().is_empty())
        {
            let identity = |object| (Node::name(object), Node::namespace(object));
            let outcome = match outcomes.last().filter(|(first, _)| identity(&objects[*first]) == identity(cluster)) {
                // The loader tells a harmless repeat from two versions of one Cluster.
                Some((first, outcome)) => outcome.as_ref().map_err(|_| Refused).map(|expanded| {
                    let is_same =
                        objects[*first].get("spec").zip(cluster.get("spec")).is_some_and(|(a, b)| a.same_as(b));
                    vec![cluster.clone().with("spec", expanded[0].get("spec").filter(|_| is_same).cloned())]
                }),
                None => self.cluster(cluster),
            };
            outcomes.push((index, outcome));
        }
        for class in objects.iter().filter(|object| request.cluster.is_none() && is_core(object, "ClusterClass")) {
            self.read_class(class);
            if clusters.is_empty() && !self.library.is_incomplete {
                let message = format!("no Cluster uses the class `{}`, so its patches were not run", class.name());
                self.findings
                    .push(Finding::warning(Code::NoCluster, class.name_span(), message).help("pass a Cluster too"));
            }
        }

        let serves_others = clusters.len() > outcomes.iter().filter(|(_, outcome)| outcome.is_err()).count();
        for finding in self.beyond_us.drain(..) {
            self.findings.push(if serves_others { finding.into_warning() } else { finding });
        }
        outcomes
    }

    fn read_class(&mut self, object: &'n Node<'a>) {
        self.classes.entry(object.span).or_insert_with(|| {
            let mut found = Vec::new();
            let class = Class::read(object, self.library, self.sources, &mut found);
            self.secret_spans.extend(class.iter().flat_map(|class| class.variables.secret_spans()));
            let is_sound = !found.iter().any(Finding::is_error);
            self.findings.extend(found);
            class.filter(|_| is_sound)
        });
    }

    fn cluster(&mut self, cluster: &'n Node<'a>) -> Outcome<'a> {
        let mut unfilled = Findings::default();
        report_placeholders(cluster, &mut unfilled);
        if unfilled.has_errors() || self.findings.is_full() || self.room == 0 {
            self.findings.append(unfilled);
            return Err(Refused);
        }
        self.stamps.push(Stamp { cluster: cluster.name().to_owned(), span: cluster.name_span() });
        let (stamp, mut found) = (self.stamps.len() as u32, Vec::new());
        let outcome = self.generate(cluster, &mut found);
        let is_sound = !found.iter().any(Finding::is_error);
        for finding in found.into_iter().map(|finding| finding.stamped(stamp)) {
            if finding.code() == Code::Unsupported { self.beyond_us.push(finding) } else { self.findings.push(finding) }
        }
        let (objects, past) = outcome.filter(|_| is_sound).ok_or(Refused)?;
        self.topologies.set(cluster, past);
        Ok(objects)
    }

    fn generate(&mut self, cluster: &'n Node<'a>, found: &mut Vec<Finding>) -> Option<(Vec<Node<'a>>, Past)> {
        let topology = Topology::read(cluster, found)?;
        self.secret_spans.extend(topology.secret_spans());
        if self.library.has_generated(&topology, found) {
            return Some((vec![cluster.clone()], Past::Given));
        }
        let object = self.library.class_of(&topology, found)?;
        self.read_class(object);
        let class = self.classes.get(&object.span)?.as_ref()?;
        class.admit(&topology, found)?;
        let past = self.request.before.of(cluster);
        if let Some(Past::Expanded(before)) = past {
            update::check_class(before, class, &topology, found);
            update::check_version(before, class, &topology, found);
        }
        let (mut objects, shared) = (Vec::new(), (&mut self.names, &mut self.room));
        let (owners, mut applied) =
            Generator::new(class, &topology, past.and_then(Past::applied), shared, found).run()?;
        for (worker, owned) in topology.workers.iter().rev().zip(owners.iter().rev()).filter(|_| self.request.is_kept) {
            applied.owners.get_mut(&worker.key())?.objects = owned.iter().map(Node::to_static).collect();
        }
        for owned in owners {
            // Two workers of one class are told apart too.
            self.stamps.extend(self.stamps.last().cloned());
            objects.extend(owned.into_iter().map(|object| self.stamp(object, found)));
        }
        Some((objects, Past::Expanded(applied)))
    }

    /// Marks `object` as the latest copy. The Cluster itself is none.
    fn stamp(&mut self, mut object: Node<'a>, found: &mut Vec<Finding>) -> Node<'a> {
        if is_core(&object, "Cluster") {
            return object;
        }
        let (stamp, mut bytes, had_room) = (self.stamps.len() as u32, 0, self.room > 0);
        object.visit_mut(&mut |node| {
            self.secret_spans.extend(node.secret_values());
            bytes += size_of::<Node<'_>>() + node.text().map_or(0, str::len);
            node.span.stamp = stamp;
        });
        self.room = self.room.saturating_sub(bytes);
        found.extend((had_room && self.room == 0).then(|| too_large(object.name_span())));
        object
    }
}

fn too_large(span: Span) -> Finding {
    let message = format!("with this, the classes expand to more than {} GiB", MAX_GENERATED_BYTES >> 30);
    Finding::error(Code::InputTooLarge, span, message).help("pass fewer clusters at once, or use `--cluster`")
}
