//! The way to a later Kubernetes, one minor at a time, and what stands in each hop's way.

use std::collections::HashSet;

use serde_json::json;

use super::addons::{bridge, cautions, span_of, version_of};
use super::change::Side;
use super::output::{Block, Page};
use super::versions::{MAX_SKEW, etcd, etcd_step, flips};
use super::{count, some_of};
use crate::check::at_version;
use crate::diagnostic::{Code, Diagnostic, Finding, Findings, Report, Severity, Sources, Span};
use crate::model::{AddonUse, CatalogImage, Cluster, PoolRole};
use crate::release::{KubernetesVersion, Minor, Version, kube_ovn_chart};
use crate::render::{Depth, Options, analyse};

/// Every hop of an upgrade. [`upgrade`](crate::upgrade()) gives one.
#[derive(Clone, Debug, Default)]
pub struct Upgrade {
    report: Report,
    hops: Vec<Hop>,
}

#[derive(Clone, Debug)]
struct Hop {
    cluster: String,
    from: Minor,
    to: Minor,
    /// What first goes wrong here.
    report: Report,
    actions: Vec<String>,
    /// Each add-on that moves, from what and to what.
    addons: Vec<[String; 3]>,
    flips: Vec<(&'static str, bool)>,
    unchecked: Vec<String>,
}

/// Lists each hop from the manifests' version to the minor `to`, such as `1.35`. A Catalog among the
/// sources gives the images and the add-ons' versions.
pub fn upgrade(sources: Sources, to: &str, options: &Options) -> Upgrade {
    let analysis = analyse(sources, options, Depth::Checked);
    let mut upgrade = Upgrade { report: analysis.report(), hops: Vec::new() };
    let locate = |findings: Findings| Report::new(&findings, &analysis.sources);
    let Some(target) = Minor::parse(to) else {
        let finding =
            Finding::error(Code::InvalidVersion, Span::NONE, format!("`{to}` is not a minor version of Kubernetes"));
        return Upgrade { report: locate(finding.help("write it like `1.35`").into()), hops: Vec::new() };
    };
    let key = |found: &Diagnostic| {
        (found.code(), found.severity(), found.file().map(str::to_owned), found.line(), found.column())
    };
    let known: HashSet<_> = upgrade.report.diagnostics().iter().map(key).collect();
    let (mut reports, is_whole) = (Vec::new(), analysis.failure().is_none());
    for side in Side::all(&analysis).filter(|_| is_whole) {
        let (mut route, mut seen) = (Route::new(side), HashSet::new());
        if target < route.minor {
            let message = format!("`{}` is at {}, and cannot go back to {target}", side.cluster.name, route.minor);
            let finding = Finding::error(Code::VersionHop, side.cluster.pools[0].version.span, message);
            reports.push(locate(finding.help("name a later minor").into()));
        }
        while route.minor < target {
            let mut findings = Findings::default();
            let mut hop = route.hop(&mut findings);
            // The version rules give the same complaint at every later hop. Ours are about one hop each.
            let is_ours = |found: &Diagnostic| [Code::AddonMove, Code::VersionHop].contains(&found.code());
            hop.report = locate(findings)
                .filtered(|found| is_ours(found) || (!known.contains(&key(found)) && seen.insert(key(found))));
            reports.push(hop.report.clone());
            upgrade.hops.push(hop);
        }
    }
    upgrade.report = upgrade.report.merged(Report::gathered(reports));
    upgrade
}

/// A cluster as the hops so far leave it.
struct Route<'a> {
    side: Side<'a>,
    minor: Minor,
    etcd: Option<Version>,
    addons: Vec<(&'a AddonUse, Option<Version>)>,
}

impl<'a> Route<'a> {
    fn new(side: Side<'a>) -> Self {
        let (cluster, minor) = (side.cluster, side.cluster.pools[0].version.minor());
        let addons = cluster.addons.iter().map(|addon| (addon, version_of(cluster, addon, minor))).collect();
        Self { side, minor, etcd: etcd(cluster, minor).map(|(version, _)| version), addons }
    }

    fn hop(&mut self, findings: &mut Findings) -> Hop {
        let (cluster, from, to) = (self.side.cluster, self.minor, self.minor.next());
        let (report, actions, addons, unchecked) = Default::default();
        let mut hop = Hop {
            cluster: cluster.name.to_string(),
            from,
            to,
            report,
            actions,
            addons,
            flips: flips(cluster, to),
            unchecked,
        };
        let image = cluster.catalog.images.iter().rfind(|image| image.kubernetes.minor() == to);
        let version = image.map_or_else(|| KubernetesVersion::first_of(to), |image| image.kubernetes.value.clone());
        at_version(cluster, &version, findings);
        if from == cluster.pools[0].version.minor() {
            check_start(self.side, to, findings);
        }
        self.move_addons(&mut hop, findings);
        hop.actions.extend(image.into_iter().flat_map(|image| &image.addons).map(|(name, version)| {
            let chart = if name.value == "kube-ovn" {
                format!(", with the chart {}", kube_ovn_chart(version))
            } else {
                String::new()
            };
            format!("upgrade {name} to {version}{chart}, before the control plane")
        }));
        hop.actions
            .push(image.map_or_else(|| format!("set the version to a {to} release, and use an image of it"), describe));
        if image.is_none() && !cluster.catalog.images.is_empty() {
            let finding = Finding::error(
                Code::VersionHop,
                cluster.pools[0].version.span,
                format!("the Catalog has no image for {to}"),
            );
            findings.push(finding.help("no minor can be skipped; add one"));
        }
        hop.actions.push("roll the control plane, and then the workers; `capiler plan` gives the steps".to_owned());

        let written = etcd(cluster, to).filter(|(_, tag)| tag.is_none()).map(|(version, _)| version);
        let next = image.and_then(|image| Version::parse(image.etcd.as_ref()?)).or(written);
        if let Some((current, next)) = self.etcd.as_mut().zip(next) {
            let span = etcd(cluster, to).and_then(|(_, tag)| tag).unwrap_or(cluster.pools[0].version.span);
            etcd_step(current, &next, span).into_iter().for_each(|finding| findings.push(finding));
            *current = next;
        }
        if !to.is_tabulated() {
            hop.unchecked.push(format!(
                "flags, gates and defaults: the tables cover {} to {}",
                Minor::FIRST,
                Minor::LAST
            ));
        }
        self.minor = to;
        hop
    }

    /// Each must run on both minors while the control plane rolls.
    fn move_addons(&mut self, hop: &mut Hop, findings: &mut Findings) {
        let (catalog, from, to) = (&self.side.cluster.catalog, hop.from, hop.to);
        for (addon, current) in &mut self.addons {
            let listed = catalog.addon(&addon.name).zip(current.as_mut());
            let fit = listed.as_ref().and_then(|(listed, current)| listed.version(current)?.kubernetes.contains(&to));
            let (Some((listed, current)), Some(fits)) = (listed, fit) else {
                hop.unchecked
                    .push(format!("whether the add-on {} runs on {to} (no Catalog gives its range)", addon.name));
                continue;
            };
            let (name, both) = (&addon.name, bridge(listed, current, [from, to]));
            let refuse = |help: String| {
                Finding::error(
                    Code::AddonMove,
                    span_of(addon),
                    format!("the add-on `{name}` {current} does not run on {to}"),
                )
                .help(help)
            };
            match both {
                None if !fits => {
                    findings.push(refuse(format!("the Catalog has no later version for both {from} and {to}")))
                }
                Some(next) if !fits && addon.version.is_some() => {
                    findings.push(refuse(format!("first upgrade it to {}", next.version)))
                }
                _ => {}
            }
            if let Some(next) = both.filter(|next| next.version.value > *current && (!fits || addon.version.is_none()))
            {
                let cautions: String = cautions(listed, next).iter().map(|caution| format!("; {caution}")).collect();
                hop.actions.push(format!(
                    "upgrade the add-on {name} from {current} to {}, the newest for both minors{cautions}",
                    next.version
                ));
                hop.addons.push([name.to_string(), current.to_string(), next.version.to_string()]);
                *current = next.version.value.clone();
            }
        }
    }
}

fn describe(image: &CatalogImage) -> String {
    let tags = [("etcd", &image.etcd), ("CoreDNS", &image.coredns)].into_iter();
    let tags: String = tags.filter_map(|(name, tag)| Some(format!(", {name} {}", tag.as_ref()?))).collect();
    format!("in one edit, move to the image {}, with Kubernetes {}{tags}", image.name, image.kubernetes)
}

/// What would stop the first hop, whatever its version.
fn check_start(side: Side<'_>, to: Minor, findings: &mut Findings) {
    let cluster: &Cluster = side.cluster;
    for pool in cluster.pools.iter().filter(|pool| to.since(pool.version.minor()) > MAX_SKEW) {
        let message = format!("`{}` would be more than {MAX_SKEW} minors behind an API server at {to}", pool.name);
        findings.push(
            Finding::error(Code::VersionHop, pool.version.span, message)
                .help(format!("first bring it to {}", to.previous())),
        );
    }
    let members = cluster.machines().take_while(|machine| machine.pool.role == PoolRole::ControlPlane).count();
    if side.objects.is_none() && members < 3 && cluster.configuration().etcd.external.is_none() {
        let message = format!("with {}, none can be replaced safely", count(members, "control plane"));
        findings.push(
            Finding::error(Code::QuorumAtRisk, cluster.pools[0].span, message).help("add machines until there are 3"),
        );
    }
}

shown_as_page!(Upgrade);

impl Upgrade {
    /// The diagnostics of the manifests as they are, and of every hop.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The hops for programs: `{formatVersion, diagnostics, hops}`.
    pub fn to_json(&self) -> String {
        let hop = |hop: &Hop| {
            let addons = hop.addons.iter().map(|[name, from, to]| json!({"name": name, "from": from, "to": to}));
            let flips = hop.flips.iter().map(|(gate, on)| json!({"gate": gate, "default": on}));
            json!({
                "cluster": hop.cluster,
                "from": hop.from.to_string(),
                "to": hop.to.to_string(),
                "blocked": hop.report.has_errors(),
                "diagnostics": hop.report.json_list(),
                "actions": hop.actions,
                "addons": Vec::from_iter(addons),
                "flippedDefaults": Vec::from_iter(flips),
                "remarks": hop.to.remarks(),
                "notChecked": hop.unchecked,
            })
        };
        let hops: Vec<_> = self.hops.iter().map(hop).collect();
        format!("{:#}\n", json!({"formatVersion": 1, "diagnostics": self.report.json_list(), "hops": hops}))
    }

    fn page(&self) -> Page<'_> {
        let mut blocks = Vec::new();
        for hop in &self.hops {
            blocks.push(Block::Title(format!("Cluster {}: {} to {}", hop.cluster, hop.from, hop.to)));
            let found = |severity| {
                let found = hop.report.diagnostics().iter().filter(move |found| found.severity() == severity);
                found
                    .map(|found| {
                        format!("{} ({}:{})", found.message(), found.file().unwrap_or(""), found.line().unwrap_or(0))
                    })
                    .collect()
            };
            let flips = [(true, "turn on"), (false, "turn off")].into_iter().filter_map(|(state, verb)| {
                let gates: Vec<_> = hop.flips.iter().filter(|(_, on)| *on == state).map(|(gate, _)| gate).collect();
                (!gates.is_empty()).then(|| format!("gates that {verb}: {}", some_of(gates, usize::MAX)))
            });
            let sections: [(&str, Vec<String>); 5] = [
                ("Blocked by", found(Severity::Error)),
                ("Warnings", found(Severity::Warning)),
                ("To do", hop.actions.clone()),
                (
                    "Defaults that change",
                    flips.chain(hop.to.remarks().iter().map(|&remark| remark.to_owned())).collect(),
                ),
                ("Not checked", hop.unchecked.clone()),
            ];
            let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
            blocks.extend(sections.flat_map(|(title, lines)| [Block::Line(title.to_owned()), Block::Bullets(lines)]));
        }
        let verdict = match self.hops.len() {
            _ if self.report.has_errors() => format!("Blocked: {}.", self.report.tally()),
            0 => "Nothing to upgrade.".to_owned(),
            hops => format!("{}, and nothing in the manifests blocks one. No hop can be undone.", count(hops, "hop")),
        };
        Page { blocks, report: &self.report, verdict }
    }
}
