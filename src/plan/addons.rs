//! A Catalog's add-ons move upward only, and never run on a Kubernetes that they do not fit.

use super::change::Change;
use super::result::StepKind;
use crate::diagnostic::{Code, Finding, Span};
use crate::manifest::catalog::Outage;
use crate::model::{Addon, AddonUse, AddonVersion, Cluster};
use crate::release::{Minor, Version};

/// The version that `cluster` runs at `minor`: the one written, or else the newest that fits.
pub(super) fn version_of(cluster: &Cluster, addon: &AddonUse, minor: Minor) -> Option<Version> {
    let newest = || Some(cluster.catalog.addon(&addon.name)?.latest_for(minor)?.version.value.clone());
    addon.version.as_ref().map(|written| written.value.clone()).or_else(newest)
}

pub(super) fn span_of(addon: &AddonUse) -> Span {
    addon.version.as_ref().map_or(addon.name.span, |version| version.span)
}

/// The newest version, from `least` up, that runs on both minors.
pub(super) fn bridge<'c>(addon: &'c Addon, least: &Version, minors: [Minor; 2]) -> Option<&'c AddonVersion> {
    let fits = |listed: &&AddonVersion| minors.iter().all(|minor| listed.kubernetes.contains(minor) == Some(true));
    addon.versions.iter().filter(|listed| listed.version.value >= *least).rfind(fits)
}

/// What an operator must know before an upgrade to `target`.
pub(super) fn cautions(addon: &Addon, target: &AddonVersion) -> Vec<&'static str> {
    let outage = match target.outage {
        Outage::None => None,
        Outage::Possible => Some("it may be unavailable while it upgrades, so choose a quiet period"),
        Outage::Expected => Some("it is unavailable while it upgrades, so choose a quiet period"),
    };
    let others = [
        (!addon.is_reversible).then_some("the upgrade cannot be undone"),
        target.is_deprecated.then_some("that version is deprecated"),
    ];
    outage.into_iter().chain(others.into_iter().flatten()).collect()
}

/// They come before the control plane, so each must fit the Kubernetes that is still running.
pub(super) fn add_steps(change: &mut Change<'_, '_>) {
    let Some((old, new)) = change.sides().map(|(old, new)| (old.cluster, new.cluster)) else { return };
    let [from, to] = [old, new].map(|cluster| cluster.pools[0].version.minor());
    for gone in old.addons.iter().filter(|own| new.addons.iter().all(|kept| kept.name.value != own.name.value)) {
        change.step(StepKind::AddOn, format!("remove the add-on {}", gone.name), Vec::new());
    }
    for addon in &new.addons {
        let (name, listed) = (&addon.name, new.catalog.addon(&addon.name));
        let Some(target) = version_of(new, addon, to) else { continue };
        let Some(earlier) = old.addons.iter().find(|own| own.name.value == name.value) else {
            change.step(StepKind::AddOn, install(addon, &target), Vec::new());
            continue;
        };
        let Some(current) = version_of(old, earlier, from).or_else(|| version_of(new, earlier, from)) else {
            change.unchecked(format!("which version of the add-on {name} is running"));
            continue;
        };
        let entry = listed.and_then(|listed| Some((listed, listed.version(&target)?)));
        if entry.is_none_or(|(_, entry)| entry.kubernetes.contains(&to).is_none()) && (from != to || current != target)
        {
            change.unchecked(format!(
                "whether the add-on {name} {target} runs on Kubernetes {to} (no Catalog gives its range)"
            ));
        }
        let refuse =
            |message: String, help: String| Finding::error(Code::AddonMove, span_of(addon), message).help(help);
        if target < current {
            change.report(refuse(
                format!("the add-on `{name}` cannot go down from {current} to {target}"),
                format!("write `version: {current}` or later"),
            ));
        } else if let Some((listed, _)) =
            entry.filter(|(_, entry)| target > current && entry.kubernetes.contains(&from) == Some(false) && from != to)
        {
            let help = bridge(listed, &current, [from, to]).map_or_else(
                || format!("the Catalog has no version for both {from} and {to}"),
                |both| {
                    format!(
                        "write `version: {}`, which fits both, and go on to {target} after the upgrade",
                        both.version
                    )
                },
            );
            change.report(refuse(
                format!("the add-on `{name}` {target} does not run on {from}, where it would be installed"),
                help,
            ));
        } else if target > current {
            let choice = if addon.version.is_none() { format!(", the newest for {to}") } else { String::new() };
            change.step(
                StepKind::AddOn,
                format!("upgrade the add-on {name} from {current} to {target}{choice}"),
                Vec::new(),
            );
            let cautions = entry.map(|(listed, entry)| cautions(listed, entry)).unwrap_or_default();
            if !cautions.is_empty() {
                let finding = Finding::warning(
                    Code::AddonMove,
                    span_of(addon),
                    format!("the add-on `{name}` goes to {target}: {}", cautions.join("; ")),
                );
                change.report(finding.help("back its settings up first"));
            }
            if listed.is_none_or(|listed| !listed.is_reversible) {
                change.final_acts.push(format!("the add-on {name} cannot return to {current}"));
            }
        }
    }
}

fn install(addon: &AddonUse, version: &Version) -> String {
    format!(
        "install the add-on {} {version}{}",
        addon.name,
        if addon.version.is_none() { ", the newest that fits" } else { "" }
    )
}

pub(super) fn add_steps_to_new_cluster(change: &mut Change<'_, '_>) {
    let Some(new) = change.new.filter(|_| change.old.is_none()).map(|new| new.cluster) else { return };
    for addon in &new.addons {
        if let Some(version) = version_of(new, addon, new.pools[0].version.minor()) {
            change.step(StepKind::AddOn, install(addon, &version), Vec::new());
        }
    }
}
