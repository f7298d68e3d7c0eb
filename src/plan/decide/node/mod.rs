//! Whether two nodes differ, and in what. Machines that are alike are compared once.

mod description;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use self::description::Part;
pub(crate) use self::description::{Description, SETTINGS, settings};
use super::update::{Change, Verdict};
use crate::emit::config_hash;
use crate::host::{self, Host, Likeness};
use crate::kubeadm;
use crate::model::{Machine, PoolId, Shape};
use crate::plan::inventory::{Inventory, Side, Wishes};
use crate::plan::{changed, some_of};
use crate::secrets::{Disclosure, KeyPair, Material, StandIn, Vault};

/// Every machine of a plan carries its own reasons. These are the bytes that a cluster's may take together.
const REASONS_ROOM: usize = 8 << 20;

/// How a successor would differ from a machine.
#[derive(Default)]
pub(crate) struct Difference {
    pub reasons: Vec<String>,
    /// The names of the parts.
    pub parts: Vec<String>,
    /// What it would take in place, if that is wanted.
    pub verdict: Arc<Verdict>,
    /// Whether it is not wanted, and nothing else stands in its way.
    pub lacks_only_strategy: bool,
}

pub(crate) struct Nodes<'a> {
    sides: Option<(Side<'a>, Side<'a>)>,
    /// What stands in for each side's key material.
    stand_ins: Option<[(Material, KeyPair); 2]>,
    /// The control planes' keys before and after, if they change.
    keys: Option<[String; 2]>,
    wishes: &'a Wishes,
    room: usize,
    /// By both pools, whether they use a machine's own values in the same places.
    are_alike: HashMap<[PoolId; 2], bool>,
    known: HashMap<([PoolId; 2], [String; 4]), Rc<Difference>>,
}

impl<'a> Nodes<'a> {
    pub fn new(inventory: &'a Inventory<'a>) -> Self {
        let sides = inventory.sides();
        // Where one side's Secrets are not in the input, the other's stand for them.
        let stand_ins = |own: Side<'_>, other: Side<'_>| {
            let secrets = if own.vault().keyring().is_some() { own.secrets } else { other.secrets };
            let material = Material::stand_in(Vault::new(secrets, own.cluster), StandIn::Label);
            (material, StandIn::Label.pair(own.cluster.kubelet_key, 0))
        };
        Self {
            sides,
            stand_ins: sides.map(|(old, new)| [stand_ins(old, new), stand_ins(new, old)]),
            keys: inventory.keys.as_ref().map(|keys| keys.listings.clone()),
            wishes: &inventory.wishes,
            room: REASONS_ROOM / sides.map_or(0, |(old, _)| old.cluster.places().count()).max(1),
            are_alike: HashMap::new(),
            known: HashMap::new(),
        }
    }

    pub fn compare(&mut self, old: Machine<'_>, new: Machine<'_>) -> Rc<Difference> {
        let (Some([(material, _), _]), pools) = (&self.stand_ins, [old.pool.id, new.pool.id]) else {
            return Rc::default();
        };
        // `NODE_IP` may give way to an address that is right for one machine.
        let placeholders = |machine| kubeadm::placeholders(machine, material).into_iter().map(|found| found.text.value);
        let are_alike = *self.are_alike.entry(pools).or_insert_with(|| placeholders(old).eq(placeholders(new)));
        let [mut before, mut after] = [old, new].map(Likeness::of);
        if are_alike && before.identity == after.identity {
            (before.identity, after.identity) = Default::default();
        }
        let key = (pools, [before.shape, after.shape, before.identity, after.identity]);
        if let Some(known) = self.known.get(&key) {
            return Rc::clone(known);
        }
        let found = Rc::new(self.find(old, new).unwrap_or_default());
        Rc::clone(self.known.entry(key).or_insert(found))
    }

    pub fn describe(&self, old: Machine<'_>, new: Machine<'_>, disclosure: Disclosure) -> Option<[Description; 2]> {
        Some(self.descriptions([old, new], &self.hosts([old, new], disclosure)?))
    }

    fn hosts<'m>(&'m self, machines: [Machine<'m>; 2], disclosure: Disclosure) -> Option<[Host<'m>; 2]> {
        let stand_ins = self.stand_ins.as_ref()?;
        Some([0, 1].map(|side| host::to_compare(machines[side], &stand_ins[side].0, &stand_ins[side].1, disclosure)))
    }

    fn descriptions(&self, machines: [Machine<'_>; 2], hosts: &[Host<'_>; 2]) -> [Description; 2] {
        [0, 1].map(|side| {
            let mut description = Description::new(machines[side], &hosts[side]);
            if let Some(keys) = self.keys.as_ref().filter(|_| machines[1].is_control_plane()) {
                description.parts.insert("encryption keys".to_owned(), Part::new("encryption", &keys[side]));
            }
            description
        })
    }

    fn find(&self, old: Machine<'_>, new: Machine<'_>) -> Option<Difference> {
        let hosts = self.hosts([old, new], Disclosure::AllButTokens)?;
        let [before, after] = self.descriptions([old, new], &hosts);
        let kubelets = [old, new].map(|machine| Shape::of_map(&machine.pool.kubelet.value));
        let mut found = difference(&before, &after, kubelets[0].differences(&kubelets[1], "kubelet"));
        let is_unhashed = self.sides?.1.is_managed() || (self.keys.is_some() && new.is_control_plane());
        if found.reasons.is_empty() || (!is_unhashed && config_hash(old, &hosts[0]) == config_hash(new, &hosts[1])) {
            // The format may have no use for what changed, or a file of the user's may stand in its place.
            found = Difference::default();
        }
        let is_asked = self.wishes.repairs || self.wishes.renews;
        let is_wanted = new.pool.update.is_in_place || (is_asked && found.reasons.is_empty());
        if !self.sides?.1.is_managed() && (is_wanted || !found.reasons.is_empty()) {
            let mut change = Change::between([old, new], hosts.each_ref(), self.wishes);
            if self.keys.is_some() {
                change.expect_other_keys();
            }
            let verdict = change.verdict();
            if is_wanted {
                found.verdict = Arc::new(verdict);
            } else {
                found.lacks_only_strategy = verdict.obstacles.is_empty();
            }
        }
        let mut room = self.room.max(200);
        let fits = |reason: &&String| room.checked_sub(reason.len()).map(|left| room = left).is_some();
        let kept = found.reasons.iter().take_while(fits).count();
        let rest = found.reasons.drain(kept..).count();
        found.reasons.extend((rest > 0).then(|| format!("{rest} other settings changed")));
        Some(found)
    }
}

/// `patched` has the paths that differ in the pools' `kubelet`, of which a node has only a patch.
fn difference(old: &Description, new: &Description, patched: Vec<String>) -> Difference {
    let (mut by_field, mut parts, mut derived) = (BTreeMap::<_, BTreeSet<_>>::new(), Vec::new(), Vec::new());
    let added = new.parts.iter().filter(|(name, _)| !old.parts.contains_key(*name));
    for (name, part) in old.parts.iter().chain(added) {
        let [before, after] = [old, new].map(|side| side.parts.get(name));
        if before.zip(after).is_some_and(|(before, after)| !before.differs(after)) {
            continue;
        } else if before.into_iter().chain(after).all(|part| part.is_derived) {
            derived.push(name.clone());
        } else {
            // The patch outlasts the last of those settings, under another field.
            let field = if part.field == Some("kubelet") { part.field } else { after.unwrap_or(part).field };
            by_field.entry(field).or_default().insert(name.as_str());
            parts.push(name.clone());
        }
    }
    let mut settings = old.settings.differences(&new.settings, "");
    parts.extend((!settings.is_empty()).then(|| SETTINGS.to_owned()));
    if !patched.is_empty() && by_field.remove(&Some("kubelet")).is_some() {
        let listed: BTreeSet<String> = settings.iter().cloned().collect();
        settings.extend(patched.into_iter().filter(|path| !listed.contains(path)));
    }
    let version = by_field.remove(&Some("version")).map(|_| {
        let [before, after] = [old, new].map(|side| String::from_utf8_lossy(&side.parts["version"].content));
        changed("version", before.trim_end(), after.trim_end())
    });
    let generic = by_field.remove(&None);
    let named = by_field.into_iter().filter_map(|(field, names)| match field? {
        field if names.iter().eq([&field]) => Some(format!("`{field}` changed")),
        field => Some(format!("`{field}` changed: {}", some_of(names, 3))),
    });
    let settings = settings.iter().map(|path| match path.rsplit('.').next() {
        Some("node-labels") => format!("`labels` changed: `{path}`"),
        _ => format!("`{path}` changed"),
    });
    let mut reasons: Vec<_> = version.into_iter().chain(named).chain(settings).collect();
    // These follow from the others, if there are any.
    if reasons.is_empty() {
        let moved = old.order.iter().zip(&new.order).find(|(before, after)| before != after);
        reasons.extend(match (generic, moved) {
            (Some(names), _) => Some(format!("{} changed", some_of(names, 3))),
            (None, Some((_, (field, _)))) => {
                Some(format!("`{field}` changed: its entries are arranged in another way"))
            }
            (None, None) => {
                parts.clone_from(&derived);
                (!derived.is_empty()).then(|| format!("{} changed", some_of(derived, 3)))
            }
        });
    }
    Difference { reasons, parts, ..Difference::default() }
}
