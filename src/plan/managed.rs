//! Plays Cluster API's control-plane and deployment controllers against the provider's pools.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::time::UNIX_EPOCH;

use super::change::{Change, Move, Side};
use super::inventory::slot_pool;
use super::node::Nodes;
use super::result::Action;
use super::triggers::{Triggers, changed};
use super::{count, some_of};
use crate::diagnostic::{Code, Finding, Span};
use crate::manifest::Record;
use crate::model::{Machine, Member, Pool, PoolRole, Role};
use crate::resolve::lifecycle::{Consumer, Controller, Pace};
use crate::slots::{self, Holder, Refusal, Request, SlotPhase};

/// A provider's pool as the rollout leaves it, and what would boot in each slot.
struct Slots<'a> {
    object: &'a Record,
    pool: slots::Pool,
    members: HashMap<String, &'a Member>,
}

/// By the names of the pool objects.
type SlotPools<'a> = HashMap<&'a str, Slots<'a>>;

pub(super) fn decide<'a>(change: &mut Change<'a, '_>, new: Side<'a>, nodes: &mut Nodes<'a>) {
    let mut slot_pools = slot_pools(change, new);
    let mut by_pool: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, one) in change.existing.iter().enumerate() {
        by_pool.entry(&one.machine.pool.name).or_default().push(index);
    }
    let old_pools: HashMap<_, _> =
        change.old.iter().flat_map(|old| &old.cluster.pools).map(|pool| (&*pool.name, pool)).collect();
    let mut rollouts: Vec<_> =
        (new.cluster.pools.iter()).map(|pool| (pool, by_pool.remove(&*pool.name).unwrap_or_default())).collect();
    // Those that shrink go first, since another may need their slots.
    rollouts.sort_by_key(|(pool, machines)| (pool.role, machines.len() <= replicas(pool)));
    let (mut early, late): (Vec<_>, Vec<_>) = by_pool.into_values().partition(|machines: &Vec<usize>| {
        change.existing[machines[0]].place.as_ref().is_some_and(|(object, _)| slot_pools.contains_key(object.name()))
    });
    for (pool, machines) in rollouts {
        if pool.role == PoolRole::Worker {
            early.drain(..).for_each(|machines| delete_pool(change, &machines, &mut slot_pools));
        }
        let Some(consumer) = new.objects.and_then(|objects| objects.consumer(pool)) else { continue };
        let rollout = Rollout::new(new, pool, consumer, &mut slot_pools);
        let old = change.old.and_then(|old| old.objects).zip(old_pools.get(&*pool.name));
        if let Some((old, old_pool)) = old.and_then(|(objects, &pool)| Some((objects.consumer(pool)?, pool))) {
            rollout.judge(change, &Triggers::new((old, old_pool), (consumer, pool)), &machines, nodes);
        }
        rollout.run(change, machines);
    }
    early.iter().chain(&late).for_each(|machines| delete_pool(change, machines, &mut slot_pools));
}

fn replicas(pool: &Pool) -> usize {
    pool.members.iter().filter(|member| !member.is_spare).count()
}

fn holder(index: usize) -> Holder {
    Holder::new(index.to_string())
}

fn slot_pools<'a>(change: &Change<'a, '_>, new: Side<'a>) -> SlotPools<'a> {
    let Some(rules) = new.rules() else { return SlotPools::new() };
    let mut offered: HashMap<&str, (&Record, HashMap<_, _>)> = HashMap::new();
    for (pool, object) in new.cluster.pools.iter().filter_map(|pool| Some((pool, slot_pool(new, pool)?))) {
        let members = pool.members.iter().map(|member| (rules.key_of(member), member));
        offered.entry(object.name()).or_insert((object, HashMap::new())).1.extend(members);
    }
    let (mut holders, mut consumers) = (HashMap::new(), HashMap::new());
    for (index, one) in change.existing.iter().enumerate() {
        if let Some((object, key)) = &one.place {
            holders.insert((object.name(), key.as_str()), index);
            consumers.insert(object.name(), &one.machine.pool.name);
        }
    }
    let pools = offered.into_iter().map(|(name, (object, members))| {
        let seen = change.state.and_then(|state| state.pool(object.namespace(), name));
        let keys = rules.slots(object).iter().filter_map(|entry| entry.text_at(rules.key_field()));
        let slots = keys.filter(|key| members.contains_key(*key)).map(|key| match holders.get(&(name, key)) {
            Some(&index) => slots::Slot::new(key).with_phase(SlotPhase::InUse).with_holder(Some(holder(index))),
            None => seen.and_then(|seen| seen.slot(key)).cloned().unwrap_or_else(|| slots::Slot::new(key)),
        });
        let retention = rules.retention(object);
        let consumer = seen.and_then(|seen| seen.consumer.as_ref()).or(consumers.get(name).copied());
        let consumer = consumer.filter(|_| retention != slots::Retention::WithSlot).cloned();
        (name, Slots { object, pool: slots::Pool::new(retention, slots).with_consumer(consumer), members })
    });
    pools.collect()
}

fn next_wave(change: &Change<'_, '_>) -> usize {
    change.moves.last().map_or(0, |(Move::Remove { wave, .. } | Move::Add { wave, .. })| wave + 1)
}

fn remove(change: &mut Change<'_, '_>, index: usize, wave: usize, slot_pools: &mut SlotPools<'_>) {
    change.moves.push(Move::Remove { old: index, wave });
    let one = &change.existing[index];
    let place = one.place.as_ref().filter(|_| !one.is_retained());
    if let Some((slots, key)) = place.and_then(|(object, key)| Some((slot_pools.get_mut(object.name())?, key))) {
        // The slot may be one that no machine can take any more.
        _ = slots.pool.release(key, &holder(index), UNIX_EPOCH);
    }
}

fn delete_pool(change: &mut Change<'_, '_>, machines: &[usize], slot_pools: &mut SlotPools<'_>) {
    let wave = next_wave(change);
    for &index in machines {
        let one = &mut change.existing[index];
        (one.action, one.reasons) =
            (Action::Delete, vec![format!("`{}` is gone from the manifests", one.machine.pool.name)]);
        remove(change, index, wave, slot_pools);
    }
}

struct Rollout<'a, 's> {
    side: Side<'a>,
    pool: &'a Pool,
    consumer: Consumer<'a>,
    slot_pools: &'s mut SlotPools<'a>,
    replicas: usize,
    pace: Pace,
    /// Machines to replace that have no successor yet: those that are gone, and those that still run.
    gone: BTreeSet<usize>,
    running: VecDeque<usize>,
    /// The machines that are gone, by the keys of their slots.
    vacated: HashMap<String, usize>,
    /// What would boot that replaces nothing.
    extra: VecDeque<&'a Member>,
}

impl<'a, 's> Rollout<'a, 's> {
    fn new(side: Side<'a>, pool: &'a Pool, consumer: Consumer<'a>, slot_pools: &'s mut SlotPools<'a>) -> Self {
        let (replicas, (gone, running, vacated, extra)) = (replicas(pool), Default::default());
        Self { side, pool, consumer, slot_pools, replicas, pace: consumer.pace(pool), gone, running, vacated, extra }
    }

    fn slots(&self) -> Option<&Slots<'a>> {
        self.slot_pools.get(self.consumer.slot_pool?.name())
    }

    fn machine(&self, member: &'a Member) -> Machine<'a> {
        Machine::new(self.side.cluster, self.pool, member)
    }

    /// Finds which machines are outdated, and which of the others have drifted.
    fn judge(&self, change: &mut Change<'a, '_>, triggers: &Triggers<'a>, machines: &[usize], nodes: &mut Nodes<'a>) {
        let (edits, name) = (triggers.template_edits(self.side.rules()), &self.pool.name);
        let copy = |object: Option<&Record>, field| {
            let (kind, own) = object.map_or(("template", ""), |object| (object.kind(), object.name()));
            format!("copy the {kind} `{own}` under a new name, and point `{field}` of `{name}` at the copy")
        };
        let remedy = match self.consumer.controller {
            Controller::OnDelete => {
                format!("delete the Machines of `{name}` one at a time: nothing else replaces them")
            }
            _ if !edits.is_empty() => copy(self.consumer.template, "infrastructureRef"),
            _ if triggers.config_is_edited() => copy(self.consumer.config, "bootstrap.configRef"),
            _ => format!("set `spec.rolloutAfter` of `{name}` to the present time"),
        };
        let edited = self.consumer.template.filter(|_| !edits.is_empty());
        if let Some(template) = edited.filter(|_| self.side.rules().is_some_and(|rules| rules.has_immutable_templates))
        {
            let message = format!("the provider refuses any edit to a {}", template.kind());
            change.report(Finding::warning(Code::ForbiddenChange, template.name_span(), message).help(&remedy));
        }
        let edited = edited.map(|template| {
            format!("{} `{}` is edited in place: `{}`", template.kind(), template.name(), some_of(&edits, 4))
        });
        for (position, &index) in machines.iter().enumerate() {
            let one = &mut change.existing[index];
            let member = match (&one.place, self.slots()) {
                (Some((_, key)), Some(slots)) => slots.members.get(key).copied(),
                (None, None) => self.pool.members.get(position).or(self.pool.members.first()),
                _ => None,
            };
            one.counterpart = member.map(|member| self.machine(member));
            one.reasons = triggers.reasons(one, position == 0);
            if !one.reasons.is_empty() && self.consumer.controller != Controller::OnDelete {
                one.action = Action::Replace;
                continue;
            }
            if let Some(counterpart) = one.counterpart.filter(|_| one.reasons.is_empty() && !triggers.is_rolled(one)) {
                one.reasons.extend(edited.iter().chain(&nodes.compare(one.machine, counterpart).reasons).cloned());
            }
            if !one.reasons.is_empty() {
                (one.action, one.remedy) = (Action::Drift, Some(remedy.clone()));
            }
        }
        let is_known = |&index: &usize| change.existing[index].observed.is_some_and(|seen| seen.ran_init.is_some());
        if triggers.turns_on_init() && !machines.first().is_none_or(is_known) {
            change.unchecked("whether the first control plane still is the one that ran `kubeadm init`, which decides whether it is replaced (no KubeadmConfigs in the state); the plan assumes that it is replaced");
        }
    }

    fn run(mut self, change: &mut Change<'a, '_>, machines: Vec<usize>) {
        let first_move = change.moves.len();
        let mut doomed = self.choose(change, &machines);
        let is_sick = |change: &Change<'_, '_>, index: usize| change.existing[index].trouble.is_some();
        let mut total = machines.len();
        let mut available = machines.iter().filter(|&&index| !is_sick(change, index)).count();
        let mut wanted = self.running.len() + self.extra.len();
        let is_control_plane = self.pool.role == PoolRole::ControlPlane;
        while wanted > 0 || !doomed.is_empty() {
            let (start, wave, mut refusal) = (change.moves.len(), next_wave(change), None);
            while wanted > 0 && total < self.replicas + self.pace.surge && refusal.is_none() {
                refusal = self.add(change, wave).err();
                if refusal.is_none() {
                    (wanted, total, available) = (wanted - 1, total + 1, available + 1);
                }
                if is_control_plane {
                    break;
                }
            }
            // A control plane that is owed a machine removes none, and it does one thing at a time.
            let may_remove = !is_control_plane || (refusal.is_none() && change.moves.len() == start);
            while let Some(&index) = doomed.front().filter(|_| may_remove) {
                let is_needed = available + self.pace.unavailable <= self.replicas && !is_sick(change, index);
                if is_needed && !is_control_plane && change.existing[index].action == Action::Replace {
                    break;
                }
                doomed.pop_front();
                (total, available) = (total - 1, available - usize::from(!is_sick(change, index)));
                remove(change, index, wave + 1, self.slot_pools);
                self.note_removal(change, index);
                if is_control_plane {
                    break;
                }
            }
            if change.moves.len() == start {
                return self.report_stall(change, refusal);
            }
        }
        let is_paused = [self.consumer.object]
            .into_iter()
            .chain(self.side.objects.map(|objects| objects.cluster))
            .any(|object| object.is_true_at("spec.paused") || object.annotation("cluster.x-k8s.io/paused").is_some());
        if is_paused && change.moves.len() > first_move {
            let message = format!("`{}` or its cluster is paused, so none of its steps will start", self.pool.name);
            change.report(
                Finding::warning(Code::RolloutStalls, self.pool.span, message).help("unpause it when you are ready"),
            );
        }
    }

    /// Decides which machines go for good, and gives all that go in the order in which they do.
    fn choose(&mut self, change: &mut Change<'a, '_>, machines: &[usize]) -> VecDeque<usize> {
        let policy = self.consumer.object.text_at("spec.strategy.rollingUpdate.deletePolicy");
        let is_control_plane = self.pool.role == PoolRole::ControlPlane;
        let (mut order, existing) = (machines.to_vec(), &change.existing);
        order.sort_by_key(|&index| existing[index].observed.and_then(|seen| seen.created));
        let mut surplus = order.clone();
        if !is_control_plane && policy != Some("Oldest") {
            surplus.reverse();
        }
        let priority = |&index: &usize| {
            let one = &existing[index];
            (!one.is_marked(), one.trouble.is_none(), one.action != Action::Replace)
        };
        order.sort_by_key(priority);
        surplus.sort_by_key(priority);
        surplus.truncate(machines.len().saturating_sub(self.replicas));
        if !surplus.is_empty() {
            self.report_choice(
                change,
                machines,
                &surplus,
                is_control_plane || policy.is_some_and(|order| order != "Random"),
            );
        }
        let reason = changed("spec.replicas", &machines.len().to_string(), &self.replicas.to_string());
        for &index in &surplus {
            let one = &mut change.existing[index];
            (one.action, one.reasons, one.remedy) = (Action::Delete, vec![reason.clone()], None);
        }
        self.running = order.into_iter().filter(|&index| change.existing[index].action == Action::Replace).collect();

        let held: HashSet<_> = machines
            .iter()
            .filter_map(|&index| change.existing[index].counterpart)
            .map(|own| own.member.name.as_str())
            .collect();
        let unheld = self.pool.members.iter().filter(|member| !member.is_spare && !held.contains(member.name.as_str()));
        self.extra = unheld.collect();
        self.extra.drain(..self.extra.len().saturating_sub(self.replicas.saturating_sub(machines.len())));
        surplus.into_iter().chain(self.running.iter().copied()).collect()
    }

    /// Unless the machines are marked, the plan can only guess which of them a scale-down takes.
    fn report_choice(&self, change: &mut Change<'a, '_>, machines: &[usize], surplus: &[usize], goes_by_age: bool) {
        let marked = machines.iter().filter(|&&index| change.existing[index].is_marked()).count();
        let has_ages =
            machines.iter().all(|&index| change.existing[index].observed.is_some_and(|seen| seen.created.is_some()));
        if self.replicas == 0 || marked == surplus.len() || (marked == 0 && goes_by_age && has_ages) {
            return;
        }
        let names = some_of(surplus.iter().map(|&index| change.existing[index].name()), 4);
        let span = self.consumer.object.at("spec.replicas").map_or(self.pool.span, |replicas| replicas.span);
        let marks = if change.state.is_some() {
            format!("{marked} marked for deletion")
        } else {
            "none known to be marked".to_owned()
        };
        let message = format!(
            "`{}` loses {}, with {marks}, so others than {names} may go",
            self.pool.name,
            count(surplus.len(), "machine")
        );
        let help = "first run `kubectl annotate machine NAME cluster.x-k8s.io/delete-machine=yes` for exactly those that are to go, and plan with `--state`";
        change.report(Finding::warning(Code::ArbitraryScaleDown, span, message).help(help));
    }

    fn note_removal(&mut self, change: &Change<'a, '_>, index: usize) {
        if self.running.front() == Some(&index) {
            self.running.pop_front();
            self.gone.insert(index);
            self.vacated.extend(change.existing[index].place.iter().map(|(_, key)| (key.clone(), index)));
        }
    }

    fn add(&mut self, change: &mut Change<'a, '_>, wave: usize) -> Result<(), Refusal> {
        let is_extra = self.gone.is_empty() && !self.extra.is_empty();
        let wanted = self.extra.front().copied().filter(|_| is_extra);
        let mut key = None;
        let claimed = match self.consumer.slot_pool.and_then(|object| self.slot_pools.get_mut(object.name())) {
            Some(slots) => {
                let (machine, preferred) =
                    (Holder::new(format!("new-{}", change.moves.len())), wanted.zip(self.side.rules()));
                let preferred = preferred.map(|(member, rules)| rules.key_of(member));
                let slot =
                    slots.pool.claim(&Request::new(&self.pool.name, &machine).preferring(preferred.as_deref()))?;
                slots.members.get(key.insert(slot.key().to_owned())).copied()
            }
            None => None,
        };
        let replaces = if is_extra {
            self.extra.pop_front();
            None
        } else {
            let in_place = key.and_then(|key| self.vacated.remove(&key)).filter(|index| self.gone.remove(index));
            in_place.or_else(|| self.gone.pop_first()).or_else(|| self.running.pop_front())
        };
        let of_predecessor = replaces.and_then(|index| change.existing[index].counterpart).map(|own| own.member);
        let member =
            claimed.or(wanted).or(of_predecessor).or(self.pool.members.first()).ok_or(Refusal::NoAvailableSlots)?;
        let mut new = self.machine(member);
        if change.old.is_none() && change.moves.is_empty() && new.is_control_plane() {
            new.role = Role::Init;
        }
        replaces.iter().for_each(|&index| change.existing[index].successor = Some(new));
        change.moves.push(Move::Add { new, replaces, wave });
        Ok(())
    }

    fn report_stall(&self, change: &mut Change<'a, '_>, refusal: Option<Refusal>) {
        let (name, Pace { surge, path, span, .. }) = (&self.pool.name, self.pace);
        let mut finding = |span: Span, problem: String, help: String| {
            let message = format!("the rollout of `{name}` would wait for ever: {problem}");
            change.report(Finding::error(Code::RolloutStalls, span, message).help(help));
        };
        let Some((slots, refusal)) = self.slots().zip(refusal) else {
            let problem = "too few of its machines are healthy for another to be removed".to_owned();
            return finding(self.pool.span, problem, "repair or delete the unhealthy machines first".to_owned());
        };
        let (pool, counters) = (slots.object.name(), slots.pool.counters());
        if refusal == Refusal::PoolBoundToOtherConsumer {
            let problem = format!(
                "the pool `{pool}` serves `{}` until its disks are deleted",
                slots.pool.consumer().unwrap_or("")
            );
            return finding(self.pool.span, problem, format!("keep the old name, or give `{name}` a pool of its own"));
        }
        let blocked = slots.pool.slots().iter().filter(|slot| slot.phase() != SlotPhase::InUse).map(slots::Slot::key);
        let mut problem =
            format!("the pool `{pool}` has {}, {} in use", count(counters.total(), "slot"), counters.allocated());
        if counters.total() > counters.allocated() {
            problem += &format!(", and a disk of {} is still attached or being deleted", some_of(blocked, 3));
        }
        let disks = self.pool.members.iter().filter_map(|member| member.slot.as_ref()).flat_map(|slot| &slot.disks);
        let kept =
            disks.filter(|disk| disk.is_persistent).map(|disk| disk.mount_path().unwrap_or(disk.name.as_str())).next();
        let in_place = match self.pool.role {
            PoolRole::ControlPlane => format!(
                "set `{path}.maxSurge: 0`, and etcd runs on {} of {} in each step",
                self.replicas.saturating_sub(1),
                self.replicas
            ),
            PoolRole::Worker => format!("set `{path}` to `{{maxSurge: 0, maxUnavailable: 1}}`"),
        };
        let help = match kept {
            _ if surge == 0
                || self.running.is_empty()
                || (self.pool.role == PoolRole::ControlPlane && self.replicas < 3) =>
            {
                "add a slot to the pool, or free one".to_owned()
            }
            Some(kept) => format!(
                "{in_place}; each node keeps its address and {kept}. A spare slot is not advised: its node would start with an empty {kept}"
            ),
            None => format!("add a spare slot to the pool, or {in_place}"),
        };
        if surge > 0 && !self.running.is_empty() {
            let written = if span.is_some() { format!("is {surge}") } else { "is unset, so 1".to_owned() };
            problem += &format!("; `maxSurge` {written}, and needs one more");
        }
        let replicas = self.pool.rollout.as_ref().map(|rollout| rollout.replicas.span);
        finding(span.or(replicas).unwrap_or(self.pool.span), problem, help);
    }
}

/// One warning for each pool in which machines differ from what would replace them.
pub(super) fn report_drift(change: &mut Change<'_, '_>) {
    let drifted: Vec<_> = change.existing.iter().filter(|one| one.action == Action::Drift).collect();
    let findings = drifted.chunk_by(|a, b| a.machine.pool.span == b.machine.pool.span).filter_map(|alike| {
        let (pool, names) = (alike[0].counterpart?.pool, some_of(alike.iter().map(|one| one.name()), 3));
        let message =
            format!("nothing replaces {names}, and the next repair in `{}` brings up a different node", pool.name);
        Some(Finding::warning(Code::Drift, pool.span, message).help(alike[0].remedy.clone().unwrap_or_default()))
    });
    findings.collect::<Vec<_>>().into_iter().for_each(|finding| change.report(finding));
}
