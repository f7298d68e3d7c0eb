//! `run.sh`: each step of the plan as a line that does nothing when it has been taken.

use jiff::Timestamp;
use minijinja::{Value, context};
use serde_json::json;

use super::{authority, encoded, line};
use crate::host::render_template;
use crate::kubeadm::NodeEdit;
use crate::model::{Machine, Stored};
use crate::plan::decide::Moves;
use crate::plan::decide::config_maps::document;
use crate::plan::inventory::{Inventory, Side};
use crate::plan::output::describe_step;
use crate::plan::result::{Action, Deed, Step};
use crate::plan::schedule::node_name;
use crate::secrets::{Material, sha256};
use crate::yaml::write_document;

pub(super) fn script(
    inventory: &Inventory<'_>,
    moves: &Moves<'_>,
    steps: &[Step],
    material: &Material,
    now: Timestamp,
) -> String {
    let Some((old, new)) = inventory.sides() else { return String::new() };
    let (mut lines, mut preface) = (Vec::new(), String::new());
    let numbered: Vec<_> = (1..).zip(steps).collect();
    for batch in numbered.chunk_by(|(_, a), (_, b)| a.batch == b.batch) {
        let updated = Vec::from_iter(
            batch.iter().filter(|(_, step)| step.deed == Deed::Update).filter_map(|(_, step)| step.machine()),
        );
        if !updated.is_empty() {
            lines.push(line(["update"].into_iter().chain(updated)));
            continue;
        }
        for &(number, step) in batch {
            let mut by_hand = |test: &str, subject: &str| {
                let text = format!("{number}. {}{}", describe_step(step), std::mem::take(&mut preface));
                line(["by_hand", &text, test, subject])
            };
            match &step.deed {
                Deed::ByHand => lines.push(by_hand("is_taken", &number.to_string())),
                Deed::Remove(node) => lines.push(by_hand("is_gone", node)),
                Deed::Add(node) => lines.push(by_hand("has_joined", node)),
                Deed::Render => preface = format!("\nBefore that, {}", describe_step(step)),
                Deed::Snapshot => lines.push("back_up".to_owned()),
                Deed::Rewrite => lines
                    .extend(step.operations.iter().filter_map(|own| Some(line(["before_updates", own.command()?])))),
                Deed::ConfigMap(map) => lines.extend(store(*map, new)),
                Deed::Image { workload, container, image } => {
                    let patch =
                        json!({"spec": {"template": {"spec": {"containers": [{"name": container, "image": image}]}}}});
                    lines.extend([
                        line(["patch", workload, "strategic", &patch.to_string()]),
                        line(["roll_out", workload]),
                    ]);
                }
                Deed::Manifest(index) => {
                    let manifest = &new.cluster.manifests[*index];
                    let [form, content] = encoded(manifest.file.content.as_bytes().unwrap_or_default());
                    lines.push(line(["manifest", manifest.name.as_str(), &form, &content]));
                }
                Deed::Node(index) => {
                    let one = &moves.machines[*index];
                    lines.extend(edit_node(one.machine, one.updated()));
                }
                Deed::Update => {}
            }
        }
    }
    let is_stored = |map: &&Stored| **map != Stored::KUBE_PROXY;
    let machines = moves.machines.iter().filter(|one| one.action != Action::Delete).map(|one| {
        let machine = one.updated();
        let class =
            if one.action == Action::Replace { "new" } else { one.verdict.class.map_or("none", |class| class.name()) };
        line([machine.member.name.as_str(), &machine.reached_at(), &node_name(machine), machine.role.name(), class])
    });
    let authority = authority(material);
    let context = context! {
        steps => lines,
        old_settings => Value::from_iter(moves.config_maps.iter().filter(is_stored).flat_map(|&map| store(map, old))),
        machines => Value::from_iter(machines),
        cluster => &new.cluster.title,
        planned => now.to_string(),
        pki => new.cluster.configuration().certificates_directory(),
        has_etcd => new.cluster.configuration().etcd.external.is_none(),
        authority => &authority[authority.len().saturating_sub(48)..],
    };
    render_template("running/run.sh", context)
}

fn store(map: Stored, side: Side<'_>) -> Vec<String> {
    let content = write_document(&document(side, map));
    let mut lines = vec![line([
        "patch",
        &format!("configmap/{}", map.name),
        "merge",
        &json!({"data": {map.key: content}}).to_string(),
    ])];
    if map == Stored::KUBE_PROXY {
        // Unlike `rollout restart`, this restarts it only once.
        let patch = json!({"spec": {"template": {"metadata": {"annotations": {"capiler.dev/settings": &sha256(&content)[..16]}}}}});
        lines.extend([
            line(["patch", "daemonset/kube-proxy", "merge", &patch.to_string()]),
            line(["roll_out", "daemonset/kube-proxy"]),
        ]);
    }
    lines
}

fn edit_node(old: Machine<'_>, new: Machine<'_>) -> impl Iterator<Item = String> {
    let (node, NodeEdit { patch, taints }) = (node_name(new), NodeEdit::between(old, new));
    let patch = patch.map(|patch| line(["patch", &format!("node/{node}"), "merge", &json!(patch).to_string()]));
    patch.into_iter().chain(taints.into_iter().map(move |taint| line(["taint", &node, &taint])))
}
