//! Data that a change destroys or empties, and the leave that the operator has given.

use std::collections::{BTreeMap, HashSet};

use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::model::{Cluster, Disk, Fields, Machine, Observed, SlotPool, is_within, shell_word};
use crate::plan::notes::Notes;
use crate::plan::result::{Fate, PlannedDisk};
use crate::plan::{count, some_of};
use crate::release::defaults;
use crate::slots::Retention;

pub(super) struct Loss {
    pub slot: String,
    pub pool: String,
    pub disk: PlannedDisk,
    /// In the previous manifests.
    pub span: Span,
    /// False for a disk that was never meant to last, or whose loss an earlier plan has asked about.
    pub needs_leave: bool,
}

impl Loss {
    /// One member's etcd disk is spared only because the others have its data.
    fn of_cluster(cluster: &Cluster) -> Self {
        let (path, detail) = ("etcd".to_owned(), "since the whole cluster is gone from the manifests");
        let disk = PlannedDisk { path, fate: Fate::Destroyed, size: None, is_persistent: true, detail };
        Self {
            slot: cluster.name.to_string(),
            pool: cluster.pools[0].name.clone(),
            disk,
            span: cluster.span,
            needs_leave: true,
        }
    }
}

/// Whether a disk holds only what a node makes for itself. Who keeps a disk below such a directory has more on it.
pub(super) fn is_rebuilt(machine: Machine<'_>, disk: &PlannedDisk) -> bool {
    let etcd = machine.has_etcd().then(|| machine.cluster.configuration().etcd_directory());
    let usual = (machine.has_etcd() || !disk.is_persistent).then_some(defaults::ETCD_DIRECTORY);
    let mut directories = ["/var/lib/kubelet", "/var/lib/containerd"].into_iter().chain(etcd).chain(usual);
    directories
        .any(|directory| if disk.is_persistent { disk.path == directory } else { is_within(&disk.path, directory) })
}

/// The disks that earlier machines left in idle slots go when their slot or pool does. Only the state can show that
/// there are none.
pub(super) fn in_idle_slots(
    pool: &SlotPool,
    after: Option<&SlotPool>,
    in_use: &HashSet<(&str, &str)>,
    state: Option<&Observed>,
) -> Vec<Loss> {
    let (kept, seen) = (after.map(SlotPool::by_key).unwrap_or_default(), state.and_then(|state| state.slots_of(pool)));
    let detail = if seen.is_some() {
        "with its idle slot"
    } else {
        "if a machine has left it in the slot (`--state` shows that)"
    };
    let mut lost = Vec::new();
    for (key, entry) in pool.slots().filter(|(key, _)| !kept.contains_key(key) && !in_use.contains(&(pool.name(), key)))
    {
        let entry = entry.unpack();
        for list in pool.lifecycle.disk_lists.iter().filter(|list| list.is_persistent) {
            let name = |disk: &Fields| disk.text_at(list.key).unwrap_or("0").to_owned();
            let may_exist = |disk: &&Fields| {
                let mut records = seen.and_then(|seen| seen.slot(key)).into_iter().flat_map(|slot| slot.disks());
                seen.is_none() || records.any(|own| own.exists() && own.name() == name(disk))
            };
            lost.extend(entry.items_at(list.field).iter().filter(may_exist).map(|disk| {
                let path = list.path_of(disk).unwrap_or_else(|| name(disk));
                Loss {
                    slot: entry.text_at("hostname").unwrap_or(key).to_owned(),
                    pool: pool.name().to_owned(),
                    disk: PlannedDisk { path, fate: Fate::Destroyed, size: None, is_persistent: true, detail },
                    span: disk.span,
                    // Where a released slot's disks expire, their loss was accepted when its machine went.
                    needs_leave: seen.is_some() || pool.retention == Retention::WithSlot,
                }
            }));
        }
    }
    lost
}

pub(crate) struct Losses {
    /// Each slot and path, and whether it has been needed.
    accepted: BTreeMap<(String, String), bool>,
    /// How many disks, and how many gigabytes.
    pub unaccepted: (usize, u64),
    /// How many clusters that leave an external etcd behind.
    pub unaccepted_clusters: usize,
}

impl Losses {
    pub fn new(accepted: &[(String, String)]) -> Self {
        let accepted =
            accepted.iter().map(|(slot, path)| ((slot.clone(), path.trim_end_matches('/').to_owned()), false));
        Self { accepted: accepted.collect(), unaccepted: (0, 0), unaccepted_clusters: 0 }
    }

    fn accepts(&mut self, loss: &Loss) -> bool {
        let (slot, path, mut is_accepted) = (loss.slot.as_str(), loss.disk.path.as_str(), false);
        for slot in [slot, slot.split('.').next().unwrap_or(slot), "*"] {
            for path in [path, path.trim_start_matches(Disk::LINKS)] {
                if let Some(is_needed) = self.accepted.get_mut(&(slot.to_owned(), path.to_owned())) {
                    (*is_needed, is_accepted) = (true, true);
                }
            }
        }
        is_accepted
    }

    /// Gives its etcd, unless that is external. It needs the same leave either way, since a slip in a name deletes it.
    pub(super) fn delete_cluster(&mut self, cluster: &Cluster, notes: &mut Notes) -> Option<Loss> {
        let loss = Loss::of_cluster(cluster);
        if cluster.configuration().etcd.external.is_none() {
            return Some(loss);
        }
        notes.final_acts.push("every machine is deleted, and only the external etcd keeps its data".to_owned());
        if !self.accepts(&loss) {
            self.unaccepted_clusters += 1;
            let message = format!("every machine of {} would be deleted, {}", loss.slot, loss.disk.detail);
            let help = format!("its external etcd is left as it is; confirm with `--accept-loss {}:etcd`", loss.slot);
            notes.report_past(Finding::warning(Code::DataLoss, loss.span, message).help(help));
        }
        None
    }

    /// One finding for each path of each pool.
    pub(super) fn report(&mut self, lost: Vec<Loss>, notes: &mut Notes) {
        let mut groups: BTreeMap<_, Vec<&Loss>> = BTreeMap::new();
        let mut destroyed = 0;
        for loss in &lost {
            destroyed += usize::from(loss.needs_leave);
            if !loss.needs_leave || !self.accepts(loss) {
                groups.entry((&loss.pool, &loss.disk.path, loss.needs_leave)).or_default().push(loss);
            }
        }
        for ((_, path, needs_leave), alike) in groups {
            let (first, slots) = (alike[0], some_of(alike.iter().map(|loss| &loss.slot), 4));
            let message = format!("{path} of {slots} would be {}, {}", first.disk.fate.name(), first.disk.detail);
            if !needs_leave && first.disk.fate == Fate::Destroyed {
                notes.report_past(Finding::warning(Code::DataLoss, first.span, message).help("plan with `--state`"));
                continue;
            } else if !needs_leave {
                let message = format!("{path} starts empty on the successor of {slots}");
                let help =
                    "if its data matters, make it a persistent disk that is not wiped, or copy the data off first";
                notes.report_past(Finding::warning(Code::DiskEmptied, first.span, message).help(help));
                continue;
            }
            self.unaccepted.0 += alike.len();
            self.unaccepted.1 += alike.iter().filter_map(|loss| loss.disk.size).map(u64::from).sum::<u64>();
            let quoted = |slot: &str| shell_word(&format!("{slot}:{path}")).into_owned();
            let slots_to_name =
                if alike.len() > 8 { vec!["*"] } else { alike.iter().map(|loss| &*loss.slot).collect() };
            let flags: Vec<_> =
                slots_to_name.into_iter().map(|slot| format!("--accept-loss {}", quoted(slot))).collect();
            let keep = if first.disk.is_persistent { "copy the data off" } else { "declare it as a persistent disk" };
            let help = format!("to keep it, first {keep}; or confirm with `{}`", flags.join(" "));
            notes.report_past(Finding::warning(Code::DataLoss, first.span, message).help(help));
        }
        if destroyed > 0 {
            notes.final_acts.push(format!("nothing brings back the data on {}", count(destroyed, "destroyed disk")));
        }
    }

    /// Leave that names nothing is likely a slip, or left over from an earlier change.
    pub fn report_unused(&self, findings: &mut Findings) {
        for ((slot, path), _) in self.accepted.iter().filter(|(_, is_needed)| !**is_needed) {
            let message = format!("`--accept-loss {slot}:{path}` names no disk that needs it");
            findings
                .push(Finding::note(Code::DataLoss, Span::NONE, message).help("check its spelling, or leave it out"));
        }
    }
}
