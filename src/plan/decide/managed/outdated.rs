//! Which machines a controller replaces, and which it leaves although their successors would differ.

use std::collections::HashMap;

use super::Rollout;
use crate::diagnostic::{Code, Finding};
use crate::model::{Lifecycle, Owner, Pool, PoolRole, Shape, SlotPool, Template};
use crate::plan::decide::Moves;
use crate::plan::decide::node::Nodes;
use crate::plan::decide::triggers::Triggers;
use crate::plan::inventory::management::ManagementCluster;
use crate::plan::notes::Notes;
use crate::plan::result::Action;
use crate::plan::{count, some_of};
use crate::release::{ClusterApi, Habits};

impl<'a> Rollout<'a, '_> {
    /// Finds which machines are outdated, and which of the others have drifted.
    pub(super) fn find_outdated(
        &self,
        moves: &mut Moves<'a>,
        old: &Pool,
        machines: &[usize],
        nodes: &mut Nodes<'a>,
        notes: &mut Notes,
    ) {
        let management = self.inventory.management;
        let under = |management| Some(Triggers::new((old.managed()?, old), (self.owner, self.pool), management));
        let Some(triggers) = under(management) else { return };
        let outdated = |triggers: &Triggers<'_>| -> Vec<_> {
            let all = machines.iter().enumerate();
            all.map(|(position, &index)| !triggers.reasons(&moves.machines[index], position == 0).is_empty()).collect()
        };
        let newest = ManagementCluster { release: ClusterApi::NEWEST, ..management };
        if management.is_assumed
            && management.release != newest.release
            && self.pool.role == PoolRole::ControlPlane
            && let Some(others) = under(newest).map(|own| outdated(&own)).filter(|own| *own != outdated(&triggers))
        {
            notes.unchecked(format!(
                "the release of Cluster API (no --cluster-api): this is what {} does, and {} replaces {}",
                management.release,
                newest.release,
                count(others.into_iter().filter(|&is_outdated| is_outdated).count(), "control plane")
            ));
        }
        let (lifecycle, is_on_delete) = (self.side.lifecycle(), matches!(self.pool.owner, Owner::OnDelete(_)));
        let (edits, name) = (triggers.template_edits(lifecycle), &self.pool.name);
        let copy = |object: Option<&Template>, field| {
            let (kind, own) = object.map_or(("template", ""), |object| (object.kind(), object.name()));
            format!("copy the {kind} `{own}` under a new name, and point `{field}` of `{name}` at the copy")
        };
        let remedy = match () {
            _ if is_on_delete => {
                format!("delete the Machines of `{name}` one at a time: nothing else replaces them")
            }
            _ if self.owner.origin.is_some() => {
                format!("set `rollout.after` of `{name}` in the Cluster's topology to what `date -u +%FT%TZ` prints")
            }
            _ if !edits.is_empty() => copy(self.pool.template(), "infrastructureRef"),
            // A MachinePool has no `rolloutAfter`.
            _ if triggers.config_is_edited() || self.owner.kind == "MachinePool" => {
                copy(self.owner.templates.bootstrap.as_ref(), "bootstrap.configRef")
            }
            _ => format!("set `{}` of `{name}` to what `date -u +%FT%TZ` prints", self.owner.rollout_after_path()),
        };
        // What becomes of a MachinePool's instances is up to its provider.
        let edited = self.pool.template().filter(|_| !edits.is_empty() && self.owner.kind != "MachinePool");
        if let Some(template) = edited.filter(|template| is_refused(template, &edits, lifecycle)) {
            let message = format!("the provider refuses this edit to the {}", template.kind());
            let finding = Finding::error(Code::ForbiddenChange, template.span(), message).help(&remedy);
            notes.report(if lifecycle.is_none() { finding.allowable() } else { finding });
        }
        let unread =
            self.owner.templates.bootstrap.as_ref().filter(|_| self.pool.is_foreign() && triggers.config_is_edited());
        let unread = unread.map(|template| format!("{} `{}` is edited in place", template.kind(), template.name()));
        let edited = edited.map(|template| {
            format!("{} `{}` is edited in place: `{}`", template.kind(), template.name(), some_of(&edits, 4))
        });
        let vm_edits = old.slot_pool().zip(self.pool.slot_pool()).map(vm_edits).unwrap_or_default();
        for (position, &index) in machines.iter().enumerate() {
            let one = &mut moves.machines[index];
            let member = match (&one.place, self.slots()) {
                (Some((_, key)), Some(slots)) => slots.members.get(key).copied(),
                (None, None) => self.pool.members.get(position).or(self.pool.members.first()),
                _ => None,
            };
            one.counterpart = member.map(|member| self.machine(member));
            one.reasons = triggers.reasons(one, position == 0);
            if !one.reasons.is_empty() && !is_on_delete {
                one.action = Action::Replace;
                continue;
            }
            if one.reasons.is_empty() && !triggers.is_rolled(one) {
                let difference = one.counterpart.map(|counterpart| nodes.compare(one.machine, counterpart));
                one.reasons.extend(
                    edited.iter().chain(&unread).chain(difference.iter().flat_map(|own| &own.reasons)).cloned(),
                );
                let key = one.place.as_ref().map(|(_, key)| key.as_str());
                one.reasons.extend(key.and_then(|key| vm_edits.get(key)).into_iter().flatten().cloned());
            }
            if !one.reasons.is_empty() {
                (one.action, one.remedy) = (Action::Drift, Some(remedy.clone()));
            }
        }
        let own = || machines.iter().map(|&index| &moves.machines[index]);
        let drifted = some_of(own().filter(|one| one.action == Action::Drift).map(|one| one.name()), 3);
        if !drifted.is_empty() {
            let message =
                format!("nothing replaces {drifted}, and the next repair in `{name}` brings up a different node");
            notes.report(Finding::warning(Code::Drift, self.pool.span, message).help(remedy));
        }
        // Without `--from`, there are no previous manifests to be behind.
        if let Some(one) = own().find(|one| triggers.is_behind(one) && !std::ptr::eq(old, self.pool)) {
            let message = format!(
                "an earlier rollout of `{name}` is under way: `{}` is from before the previous manifests",
                one.name()
            );
            let finding = Finding::warning(Code::UnhealthyCluster, self.pool.span, message);
            notes.report(finding.help("let it end, and plan with a fresh dump"));
        }
        let is_known = |&index: &usize| moves.machines[index].observed.is_some_and(|seen| seen.ran_init.is_some());
        if triggers.turns_on_init() && !machines.first().is_none_or(is_known) {
            notes.unchecked(
                "whether the first control plane still is the one that ran `kubeadm init`, which decides \
                whether it is replaced (no KubeadmConfigs in the state); the plan assumes that it is replaced",
            );
        }
    }
}

fn is_refused(template: &Template, edits: &[String], lifecycle: Option<&Lifecycle>) -> bool {
    let is_fixed = |free: &[&str]| edits.iter().any(|edit| !free.iter().any(|field| edit.starts_with(field)));
    let by_habit =
        || template.kind().ends_with("Template") && Habits::of(template.kind()).frozen_but.is_some_and(is_fixed);
    !template.is_made_anew() && lifecycle.map_or_else(by_habit, |own| own.has_immutable_templates)
}

/// For each slot, the edits that change its next VM and not that VM's userdata.
fn vm_edits<'r>((old, new): (&'r SlotPool, &SlotPool)) -> HashMap<&'r str, Vec<String>> {
    let (slots, mut edits) = (new.by_key(), HashMap::new());
    for (key, before) in old.slots() {
        let Some(after) = slots.get(key).filter(|after| !after.same_as(before)) else { continue };
        let [before, after] = [before, after].map(|entry| Shape::of_node(&entry.unpack()));
        let fields = new.lifecycle.vm_fields.iter().filter(|field| before.texts(field) != after.texts(field));
        edits.insert(key, fields.map(|field| format!("`{field}` changed in the pool `{}`", new.name())).collect());
    }
    edits
}
