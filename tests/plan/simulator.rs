//! Carries a plan's JSON out on a toy hypervisor. It shares no code with the planner, and knows the
//! cluster only as the numbers that its manifests were written from.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::site::{Group, Provider, Site};

#[derive(Clone)]
struct Vm {
    is_new: bool,
    is_running: bool,
    is_serving: bool,
    has_node: bool,
    is_member: bool,
    /// Each disk's path, and whether it holds data from before the change.
    disks: BTreeMap<String, bool>,
}

/// One group of machines, by host name.
pub struct World<'s> {
    sites: [&'s Site; 2],
    groups: [&'s Group; 2],
    vms: BTreeMap<String, Vm>,
    claimed: BTreeSet<String>,
    /// Detached disks, by slot and path.
    shelf: BTreeMap<(String, String), bool>,
    /// The old data that no disk holds any more.
    pub lost: BTreeSet<(String, String)>,
}

impl<'s> World<'s> {
    pub fn new(sites: [&'s Site; 2], groups: [&'s Group; 2], in_use: &[u8]) -> Self {
        let disks =
            groups[0].ephemeral.iter().chain(&groups[0].persistent).map(|&path| (path.to_owned(), true)).collect();
        let vm = Vm {
            is_new: false,
            is_running: true,
            is_serving: true,
            has_node: true,
            is_member: groups[0].is_control_plane(),
            disks,
        };
        let vms: BTreeMap<_, _> = in_use.iter().map(|&slot| (sites[0].hostname(groups[0], slot), vm.clone())).collect();
        Self {
            sites,
            groups,
            claimed: vms.keys().cloned().collect(),
            vms,
            shelf: BTreeMap::new(),
            lost: BTreeSet::new(),
        }
    }

    fn is_managed(&self) -> bool {
        self.sites[1].provider != Provider::Own
    }

    /// Cluster API's triggers, or any difference at all.
    pub fn is_outdated(&self) -> bool {
        let [old, new] = self.groups;
        self.sites[0].version != self.sites[1].version
            || match (self.is_managed(), new.is_control_plane()) {
                (true, true) => (old.template, old.command) != (new.template, new.command),
                (true, false) => (old.template, old.config) != (new.template, new.config),
                _ => {
                    (old.image, old.command, &old.ephemeral, &old.persistent)
                        != (new.image, new.command, &new.ephemeral, &new.persistent)
                }
            }
    }

    /// Steps of one batch run at once, so all their drains come before any of their machines is ready.
    pub fn run_batch(&mut self, steps: &[&Value]) {
        let (mut booted, group) = (Vec::new(), self.groups[1]);
        let (surge, down) = if self.is_managed() { group.pace.unwrap_or((1, 0)) } else { (usize::MAX / 2, 1) };
        let down = if group.is_control_plane() { usize::from(surge != 1) } else { down.max(usize::from(surge == 0)) };
        let (count_before, serving_before) = (self.vms.len(), self.serving());
        assert!(steps.len() == 1 || !group.is_control_plane(), "control planes go one at a time");
        for step in steps {
            let name = step["machine"].as_str().unwrap();
            for operation in step["operations"].as_array().unwrap() {
                self.operate(
                    name,
                    operation["kind"].as_str().unwrap(),
                    operation["target"].as_str().unwrap_or_default(),
                    &mut booted,
                );
                let members: Vec<_> = self.vms.values().filter(|vm| vm.is_member).collect();
                let running = members.iter().filter(|vm| vm.is_running).count();
                assert!(
                    !group.is_control_plane() || 2 * running > members.len(),
                    "etcd has {running} of {} at {step}",
                    members.len()
                );
            }
        }
        assert!(self.vms.len() <= count_before.max(group.replicas + surge), "more than the surge allows");
        assert!(
            self.serving() + down >= group.replicas.min(serving_before + down).min(self.groups[0].replicas),
            "too few are available"
        );
        booted.iter().for_each(|name| self.vms.get_mut(name).unwrap().is_serving = true);
    }

    fn serving(&self) -> usize {
        self.vms.values().filter(|vm| vm.is_serving).count()
    }

    fn operate(&mut self, name: &str, kind: &str, target: &str, booted: &mut Vec<String>) {
        let (key, is_managed, group) = ((name.to_owned(), target.to_owned()), self.is_managed(), self.groups[1]);
        match (kind, self.vms.get_mut(name)) {
            ("drain", Some(vm)) => vm.is_serving = false,
            ("remove-etcd-member", Some(vm)) => assert!(std::mem::take(&mut vm.is_member)),
            ("stop", Some(vm)) => {
                assert!(!vm.is_serving && std::mem::take(&mut vm.is_running), "{name} is stopped undrained")
            }
            ("detach", Some(vm)) => {
                assert!(!vm.is_running, "{target} is pulled from the running {name}");
                self.shelf.insert(key, vm.disks.remove(target).unwrap());
            }
            ("delete", Some(vm)) => {
                assert!(!vm.is_running && !vm.is_member, "{name} is deleted too early");
                self.lost.extend(
                    std::mem::take(&mut vm.disks)
                        .into_iter()
                        .filter(|(_, has_data)| *has_data)
                        .map(|(path, _)| (name.to_owned(), path)),
                );
            }
            ("delete-node", Some(vm)) => {
                assert!(std::mem::take(&mut vm.has_node) && !vm.is_running && vm.disks.is_empty());
                self.vms.remove(name);
            }
            ("release", None) => assert!(self.claimed.remove(name)),
            ("claim", None) => {
                assert!(
                    group.slots.iter().any(|&slot| self.sites[1].hostname(group, slot) == name),
                    "{name} is not in the pool"
                );
                assert!(self.claimed.insert(name.to_owned()), "{name} has two holders");
            }
            ("attach", None) => drop(self.shelf.entry(key).or_insert(false)),
            ("boot", None) => {
                assert!(!is_managed || self.claimed.contains(name), "{name} boots without its slot");
                let attached = group
                    .persistent
                    .iter()
                    .map(|&path| (path.to_owned(), self.shelf.remove(&(name.to_owned(), path.to_owned())).unwrap()));
                let disks = attached.chain(group.ephemeral.iter().map(|&path| (path.to_owned(), false))).collect();
                let vm = Vm {
                    is_new: true,
                    is_running: true,
                    is_serving: false,
                    has_node: true,
                    is_member: group.is_control_plane(),
                    disks,
                };
                self.vms.insert(name.to_owned(), vm);
            }
            ("wait", Some(_)) => booted.push(name.to_owned()),
            ("eject" | "anti-affinity", _) => {}
            (_, vm) => panic!("cannot {kind} {name}, which {}", if vm.is_some() { "exists" } else { "does not exist" }),
        }
    }

    /// Lets time pass, and checks that the cluster is what the new manifests ask for.
    pub fn finish(&mut self) {
        let (site, group) = (self.sites[1], self.groups[1]);
        // Only these providers keep a disk that no machine comes for.
        if !matches!(site.provider, Provider::Dcs | Provider::Hcs) {
            self.lost.extend(
                std::mem::take(&mut self.shelf).into_iter().filter(|(_, has_data)| *has_data).map(|(key, _)| key),
            );
        }
        assert_eq!((self.vms.len(), self.serving()), (group.replicas, group.replicas));
        assert!(!self.is_outdated() || self.vms.values().all(|vm| vm.is_new), "an outdated machine is left");
        if !self.is_managed() {
            assert!(
                group.slots.iter().take(group.replicas).all(|&slot| self.vms.contains_key(&site.hostname(group, slot)))
            );
        }
    }
}
