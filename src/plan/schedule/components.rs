//! The steps around the machines: the provider, the CNI, kubeadm's ConfigMaps, kube-proxy and CoreDNS.

use super::{Steps, commands};
use crate::model::Stored;
use crate::plan::decide::Moves;
use crate::plan::decide::config_maps::{document, is_installed};
use crate::plan::inventory::{Inventory, Side};
use crate::plan::judge::versions::{cni_move, coredns_tag};
use crate::plan::result::{Deed, Operation, StepKind};
use crate::release::{Version, kube_ovn_chart};
use crate::secrets::{Disclosure, rewrite_command};
use crate::yaml::{Map, write_document};

fn run_all(commands: Vec<String>) -> Vec<Operation> {
    commands.into_iter().map(Operation::run).collect()
}

pub(super) fn prepare(inventory: &Inventory<'_>, moves: &Moves<'_>, steps: &mut Steps) {
    let Some(new) = inventory.new else { return };
    if !new.is_managed() && moves.added().next().is_some() {
        let summary = if inventory.old.is_some() {
            "make a join token, and render the new machines"
        } else {
            "make the keys, and render the machines"
        };
        steps
            .add(StepKind::Prepare, summary, run_all(commands::render(&new.cluster.title, inventory.old.is_some())))
            .deed = Deed::Render;
    }
    let version = |side: Side<'_>| side.management?.provider_version;
    if let Some((from, to)) = inventory.old.and_then(version).zip(version(new)).filter(|(from, to)| from != to) {
        steps.add(
            StepKind::Provider,
            format!("move the infrastructure provider from {from} to {to}, before applying anything else"),
            Vec::new(),
        );
    }
    // Nothing can show that no object is under an old key, so a plan that drops one rewrites them all itself.
    if let Some(resources) =
        inventory.keys.as_ref().map(|keys| &keys.rewritten).filter(|resources| !resources.is_empty())
    {
        let commands = resources.iter().map(|resource| Operation::run(rewrite_command(resource))).collect();
        steps
            .add(
                StepKind::Rewrite,
                format!("rewrite all {}, so that none is left under a key that goes", resources.join(", ")),
                commands,
            )
            .deed = Deed::Rewrite;
    }
}

pub(super) fn before_control_plane(inventory: &Inventory<'_>, moves: &Moves<'_>, steps: &mut Steps) {
    let Some((old, new)) = inventory.sides() else { return };
    if let Some((from, to)) = cni_move(old, new).filter(|(from, to)| *from < to.value) {
        let summary = format!("upgrade the CNI, Kube-OVN, from {from} to {to} with the chart {}", kube_ovn_chart(&to));
        steps.add(StepKind::AddOn, summary, Vec::new());
    }
    for &map in moves.config_maps.iter().filter(|&&map| map != Stored::KUBE_PROXY) {
        overwrite(map, new, None, steps);
    }
    let [from, to] = [old, new].map(|side| &side.cluster.pools[0].version);
    let is_joined = moves.added().any(|machine| machine.is_control_plane());
    if !new.is_managed() && from.admin_group() != to.admin_group() && is_joined {
        let group = to.admin_group();
        let command = format!("kubectl create clusterrolebinding {group} --clusterrole cluster-admin --group {group}");
        steps.add(
            StepKind::Prepare,
            format!("authorise {group}, which kubeadm {} joins as", to.minor()),
            vec![Operation::run(command)],
        );
    }
}

fn overwrite(map: Stored, new: Side<'_>, then: Option<&str>, steps: &mut Steps) {
    let (Stored { name, key, .. }, settings) = (map, document(new, map));
    let (summary, command) = if Disclosure::None.settings(settings.clone()) == settings {
        let patch = Map::new().with("data", Map::new().with(key, write_document(&settings)));
        (String::new(), commands::patch(&format!("-n kube-system patch configmap {name}"), &patch))
    } else {
        let summary = format!(
            " by hand, since `{key}` holds a secret; `capiler render` writes it into the first machine's kubeadm.yaml"
        );
        (summary, format!("kubectl -n kube-system edit configmap {name}"))
    };
    steps
        .add(
            StepKind::ConfigMap,
            format!("update the ConfigMap {name}{summary}"),
            [command.as_str()].into_iter().chain(then).map(Operation::run).collect(),
        )
        .deed = Deed::ConfigMap(map);
}

fn kube_proxy_image(side: Side<'_>) -> String {
    let version = &side.cluster.pools[0].version;
    match side.registry() {
        Some(registry) => format!("{registry}/{}/kube-proxy:{}", version.kube_proxy_project(), version.image_tag()),
        None => side.cluster.component_image("kube-proxy", version),
    }
}

/// Cluster API leaves CoreDNS alone unless it has a tag.
fn coredns_image(side: Side<'_>) -> Option<String> {
    let cluster = side.cluster;
    let default = || cluster.pools[0].version.minor().default_coredns().filter(|_| !side.is_managed());
    let tag = coredns_tag(cluster).map(ToString::to_string).or_else(|| Some(default()?.to_string()))?;
    Some(cluster.coredns_image(&tag))
}

pub(super) fn after_control_plane(inventory: &Inventory<'_>, moves: &Moves<'_>, steps: &mut Steps) {
    let Some(new) = inventory.new else { return };
    let Some(old) = inventory.old else { return install_cni(new, steps) };
    if moves.upgrades_in_place() {
        // kubeadm has stored these with all its defaults, which would then outlast its version.
        moves
            .config_maps
            .iter()
            .filter(|&&map| map != Stored::KUBE_PROXY)
            .for_each(|&map| overwrite(map, new, None, steps));
    }
    if moves.config_maps.contains(&Stored::KUBE_PROXY) {
        overwrite(Stored::KUBE_PROXY, new, Some("kubectl -n kube-system rollout restart daemonset/kube-proxy"), steps);
    }
    let addons = [
        ("kube-proxy", "kube-proxy", "daemonset/kube-proxy", [old, new].map(|side| Some(kube_proxy_image(side)))),
        ("coredns", "CoreDNS", "deployment/coredns", [old, new].map(coredns_image)),
    ];
    for (addon, title, workload, [before, after]) in addons.into_iter().filter(|_| !moves.upgrades_in_place()) {
        let Some(image) = after.filter(|after| is_installed(old, addon) && before.as_ref() != Some(after)) else {
            continue;
        };
        let is_automatic = new.control_plane_updates(addon) || new.registry().is_some();
        let commands = if is_automatic { Vec::new() } else { commands::set_image(workload, addon, &image) };
        let step = steps.add(StepKind::AddOn, format!("update {title} to {image}"), run_all(commands));
        step.deed = Deed::Image { workload, container: addon, image };
    }
}

fn install_cni(new: Side<'_>, steps: &mut Steps) {
    if !new.cluster.manifests.is_empty() {
        let summary = "the first node applies `manifests`; no Node is Ready unless a CNI is among them";
        steps.add(StepKind::AddOn, summary, Vec::new());
        return;
    }
    let version = new.management.and_then(|own| Version::parse(own.cni.as_ref()?));
    let summary = version.map_or("install a CNI; no Node is Ready without one".to_owned(), |version| {
        format!("the provider installs the CNI, Kube-OVN {version}, with the chart {}", kube_ovn_chart(&version))
    });
    steps.add(StepKind::AddOn, summary, Vec::new());
    if new.registry().is_some() {
        steps.add(StepKind::AddOn, format!("update kube-proxy to {}", kube_proxy_image(new)), Vec::new());
    }
}
