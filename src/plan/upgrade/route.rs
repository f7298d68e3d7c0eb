//! What each hop takes, and what stands in its way.

use super::Hop;
use crate::check::at_version;
use crate::diagnostic::{Code, Finding, Findings};
use crate::model::{AddonUse, CatalogImage, Cluster, PoolRole};
use crate::plan::count;
use crate::plan::decide::addons::{bridge, cautions, span_of, version_of};
use crate::plan::inventory::Side;
use crate::plan::judge::versions::{etcd, etcd_step, flips};
use crate::release::{KubernetesVersion, Minor, Version, kube_ovn_chart};

/// A cluster as the hops so far leave it.
pub(super) struct Route<'a> {
    side: Side<'a>,
    pub minor: Minor,
    etcd: Option<Version>,
    addons: Vec<(&'a AddonUse, Option<Version>)>,
}

impl<'a> Route<'a> {
    pub fn new(side: Side<'a>) -> Self {
        let (cluster, minor) = (side.cluster, side.cluster.pools[0].version.minor());
        let addons = cluster.addons.iter().map(|addon| (addon, version_of(cluster, addon, minor))).collect();
        Self { side, minor, etcd: etcd(cluster, minor).map(|(version, _)| version), addons }
    }

    pub fn hop(&mut self, findings: &mut Findings) -> Hop {
        let (cluster, from, to) = (self.side.cluster, self.minor, self.minor.next());
        let (report, actions, addons, unchecked) = Default::default();
        let mut hop = Hop {
            cluster: cluster.title.clone(),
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
                Code::ImageMismatch,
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
    for pool in cluster.pools.iter().filter(|pool| pool.version.minor().is_too_old_for(to)) {
        let lag = pool.version.minor().kubelet_lag();
        let message = format!("`{}` would be more than {lag} minors behind an API server at {to}", pool.name);
        findings.push(
            Finding::error(Code::VersionHop, pool.version.span, message)
                .help(format!("first bring it to {}", to.previous())),
        );
    }
    let members = cluster.machines().take_while(|machine| machine.pool.role == PoolRole::ControlPlane).count();
    // A hop that moves to one of the Catalog's images replaces the machines, whatever the strategy.
    let planes = &cluster.pools[0];
    let stays = planes.update.is_in_place && planes.software.install.is_some() && cluster.catalog.images.is_empty();
    if !side.is_managed() && !stays && members < 3 && cluster.configuration().etcd.external.is_none() {
        let message = format!("with {}, none can be replaced safely", count(members, "control plane"));
        findings.push(
            Finding::error(Code::QuorumAtRisk, cluster.pools[0].span, message).help("add machines until there are 3"),
        );
    }
}
