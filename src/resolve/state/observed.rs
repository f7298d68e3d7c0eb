//! Reads what `kubectl get -o yaml` shows of running clusters.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;

use super::Rules;
use crate::diagnostic::{Findings, Sources};
use crate::manifest::capi::{CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL, OWNER_LABELS, Status};
use crate::manifest::{Record, Records};
use crate::model::{Cluster, Hostname, Member, Observed, ObservedMachine, ObservedNode, Shape, Stored};
use crate::release::Version;
use crate::resolve::provider::{Provider, readers};
use crate::slots::{Disk, DiskPhase, Holder};
use crate::yaml::{Parser, Text};

const JOINING: [&str; 3] = ["Pending", "Provisioning", "Provisioned"];
const CLUSTER_CONFIGURATION: &str = "controlplane.cluster.x-k8s.io/kubeadm-cluster-configuration";

/// A deployment judges its machines by their MachineSet.
struct Set {
    created: Option<Timestamp>,
    machine: Option<Arc<Shape>>,
}

impl Set {
    fn read(records: &Records, name: &str, oldest: &Record) -> Self {
        let set = records.get("MachineSet", oldest.namespace(), name);
        // Only the deployment tells which names a topology's templates have now.
        let is_comparable = |set: &&Arc<Record>| {
            let deployment = || records.get("MachineDeployment", set.namespace(), owner(set, "MachineDeployment")?);
            set.label("topology.cluster.x-k8s.io/owned").is_none() || deployment().is_some()
        };
        let machine = set.filter(is_comparable).and_then(|set| set.at("spec.template.spec"));
        Self {
            created: set.and_then(|set| created(set)).or(created(oldest)),
            machine: machine.map(|machine| Arc::new(Shape::of_node(machine))),
        }
    }
}

impl Observed {
    pub fn read(records: &Records, providers: &[Provider]) -> Self {
        let mut observed = Self::default();
        observed.nodes.extend(records.all("Node").map(|object| (object.name().to_owned(), node(object))));
        observed.stored.extend(Stored::ALL.into_iter().filter_map(|map| Some((map, stored(records, map)?))));
        for (index, kind) in ["Cluster", "KubeadmControlPlane"].into_iter().enumerate() {
            for object in records.all(kind).filter(|object| object.says_initialized()) {
                observed.initialized[index].entry(object.namespace(), object.name(), || ());
            }
        }
        let mut machines: Vec<_> = records.all("Machine").collect();
        machines.sort_by_key(|machine| machine.text_at("metadata.creationTimestamp"));
        let mut sets = HashMap::new();
        for machine in machines {
            let set = owner(machine, "MachineSet").map(|name| {
                &*sets.entry((machine.namespace(), name)).or_insert_with(|| Set::read(records, name, machine))
            });
            observed.add_machine(records, providers, machine, set);
        }
        for provider in providers {
            let Some(rules) = provider.reader.as_ref().map(|reader| reader.lifecycle) else { continue };
            (rules.observe)(records, &mut observed);
            records.all(provider.machine_kind).for_each(|machine| observed.add_provider_machine(rules, machine));
        }
        observed
    }

    fn add_machine(&mut self, records: &Records, providers: &[Provider], machine: &Record, set: Option<&Set>) {
        let (namespace, node) = (machine.namespace(), machine.text_at("status.nodeRef.name"));
        let follow = |path, kind| records.follow(machine.at(path)?, kind, namespace);
        let (own_name, consumer) = (machine.text_at("spec.infrastructureRef.name"), consumer_of(records, machine));
        let own_name = own_name.unwrap_or(machine.name());
        let is_control_plane =
            machine.at("metadata.labels").and_then(|labels| labels.get(CONTROL_PLANE_LABEL)).is_some()
                || owner(machine, "KubeadmControlPlane").is_some();
        if let Some(cluster) = machine.text_at("spec.clusterName").or(machine.label(CLUSTER_NAME_LABEL)) {
            let is_owned = machine.at("metadata.ownerReferences").is_some();
            let unnamed = if is_control_plane && (is_owned || consumer.is_some()) { "" } else { machine.name() };
            let group = consumer.filter(|_| !is_control_plane).unwrap_or(unnamed);
            let groups = self.groups.entry(namespace, cluster, BTreeMap::new);
            groups.entry(group.to_owned()).or_default().push(own_name.to_owned());
            if is_control_plane && (node.is_some() || machine.text_at("status.phase") == Some("Running")) {
                self.initialized[0].entry(namespace, cluster, || ());
            }
        }
        let of_node = node.and_then(|node| self.node(node)?.trouble());
        let retains = readers(providers).any(|reader| is_retained(reader.lifecycle, machine));
        let config = follow("spec.bootstrap.configRef", "KubeadmConfig").filter(|own| own.kind() == "KubeadmConfig");
        self.has_v1beta2 |= machine.is_v1beta2();
        self.machines.entry(namespace, own_name, || ObservedMachine {
            name: machine.name().to_owned(),
            consumer: consumer.map(str::to_owned),
            version: machine.text_at("spec.version").map(|version| format!("v{}", version.trim_start_matches('v'))),
            template: follow("spec.infrastructureRef", "").and_then(|own| cloned_from(own)),
            created: created(machine),
            set_created: set.and_then(|set| set.created),
            made_from: set.and_then(|set| set.machine.clone()),
            config: config.filter(|_| is_control_plane).cloned(),
            cluster_configuration: machine.annotation(CLUSTER_CONFIGURATION).and_then(|own| parse(own.text()?)),
            node: node.map(str::to_owned),
            addresses: addresses(machine),
            is_control_plane,
            is_joining: node.is_none() && machine.text_at("status.phase").is_some_and(|phase| JOINING.contains(&phase)),
            trouble: trouble(machine).or(of_node.map(str::to_owned)),
            is_marked: machine.annotation("cluster.x-k8s.io/delete-machine").is_some(),
            is_retained: retains,
            ran_init: config.map(|config| config.at("spec.joinConfiguration.controlPlane").is_none()),
        });
    }

    fn add_provider_machine(&mut self, rules: &Rules, machine: &Record) {
        let unlisted = || ObservedMachine { name: machine.name().to_owned(), ..ObservedMachine::default() };
        let seen = self.machines.entry(machine.namespace(), machine.name(), unlisted);
        seen.is_retained |= is_retained(rules, machine);
        seen.template = seen.template.take().or(cloned_from(machine));
        seen.consumer = seen.consumer.take().or(labelled_consumer(machine).map(str::to_owned));
    }

    /// Tells `cluster` whether it has been initialised, and gives machines without slots their real names.
    pub fn apply(&self, cluster: &mut Cluster) {
        let namespace = cluster.namespace.as_deref();
        let has_node = |place: crate::model::Machine<'_>| {
            place.pool.platform.kind == crate::model::PlatformKind::Stock
                && place.node_name().is_some_and(|name| self.nodes.contains_key(&*name))
        };
        cluster.is_initialized |= self.initialized[0].get(namespace, cluster.name.as_str()).is_some()
            || self.initialized[1].get(namespace, &cluster.pools[0].name).is_some()
            || cluster.places().any(has_node);
        for index in 0..cluster.pools.len() {
            let pool = &cluster.pools[index];
            let machines =
                self.machines_of(cluster, pool).filter(|_| pool.members.iter().all(|own| own.slot.is_none()));
            let names = machines.into_iter().flatten().map(|machine| Text::new(&machine.name, pool.span));
            let names: Vec<_> = names.filter_map(|name| Some(name.with(Hostname::parse(&name, "").ok()?))).collect();
            let members = &mut cluster.pools[index].members;
            for (index, name) in names.into_iter().enumerate() {
                match members.get_mut(index) {
                    Some(member) => member.name = name,
                    None => members.push(Member { id: None, name, slot: None, is_spare: true }),
                }
            }
        }
    }
}

fn node(object: &Record) -> ObservedNode {
    let roles = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
    ObservedNode {
        name: object.name().to_owned(),
        is_ready: object.condition("Ready").is_none_or(|ready| ready == "True"),
        kubelet: object.text_at("status.nodeInfo.kubeletVersion").and_then(Version::parse),
        addresses: addresses(object),
        provider_id: object.text_at("spec.providerID").map(str::to_owned),
        is_control_plane: (object.at("metadata.labels"))
            .map(|labels| roles.iter().any(|role| labels.get(role).is_some())),
    }
}

fn addresses(object: &Record) -> Vec<IpAddr> {
    let internal = object.items_at("status.addresses").iter().filter(|one| one.text_at("type") == Some("InternalIP"));
    internal.filter_map(|one| one.text_at("address")?.parse().ok()).collect()
}

/// Nothing if it is not there, or cannot be read.
fn stored(records: &Records, map: Stored) -> Option<Shape> {
    let text = records.get("ConfigMap", Some("kube-system"), map.name)?.get("data")?.get(map.key)?.text()?;
    parse(text).as_ref().map(Shape::of_node)
}

fn parse(text: &str) -> Option<Record> {
    let (mut sources, mut findings) = (Sources::new(), Findings::default());
    sources.add("", text);
    let document = Parser::default().parse(sources.files().first()?, &mut findings).into_iter().next()?;
    (document.entries().is_some() && !findings.has_errors()).then(|| document.to_static())
}

fn created(object: &Record) -> Option<Timestamp> {
    object.text_at("metadata.creationTimestamp")?.parse().ok()
}

pub(crate) fn holder(name: &str, uid: Option<&str>) -> Holder {
    Holder::new(name).with_uid(uid.map(str::to_owned))
}

/// The fields that every provider's disk status has.
pub(crate) fn disk_record(entry: &Record, name_field: &str) -> Disk {
    let error = entry.text_at("lastError");
    Disk::new(entry.text_at(name_field).unwrap_or("0"))
        .with_phase(entry.text_at("phase").and_then(DiskPhase::from_name))
        .with_owner(entry.text_at("ownerMachineName").map(|name| holder(name, entry.text_at("ownerMachineUID"))))
        .with_may_be_attached(error.is_some_and(|error| error.contains("attached")))
        .with_error(error.map(str::to_owned))
}

fn owner<'r>(object: &'r Record, kind: &str) -> Option<&'r str> {
    object.items_at("metadata.ownerReferences").iter().find(|owner| owner.kind() == kind)?.text_at("name")
}

fn labelled_consumer(object: &Record) -> Option<&str> {
    OWNER_LABELS.into_iter().find_map(|label| object.label(label))
}

/// An owner comes before a label, which holds a hash in place of a long name.
fn consumer_of<'r>(records: &'r Records, machine: &'r Record) -> Option<&'r str> {
    let set = owner(machine, "MachineSet");
    let listed = set.and_then(|set| records.get("MachineSet", machine.namespace(), set));
    let by_set = || listed.map_or(set?.rsplit_once('-').map(|(deployment, _)| deployment), |set| Some(set.name()));
    (owner(machine, "KubeadmControlPlane").or(owner(machine, "MachinePool")))
        .or(listed.and_then(|set| owner(set, "MachineDeployment")))
        .or(labelled_consumer(machine))
        .or_else(by_set)
}

fn cloned_from(machine: &Record) -> Option<String> {
    machine.annotation("cluster.x-k8s.io/cloned-from-name")?.text().map(str::to_owned)
}

fn is_retained(rules: &Rules, machine: &Record) -> bool {
    rules.retain_annotations.iter().any(|key| machine.annotation(key).and_then(Record::text) == Some("true"))
}

fn trouble(machine: &Record) -> Option<String> {
    const VITAL: [&str; 7] = [
        "EtcdMemberHealthy",
        "EtcdPodHealthy",
        "APIServerPodHealthy",
        "NodeHealthy",
        "NodeReady",
        "HealthCheckSucceeded",
        "Ready",
    ];
    let deleting = machine.at("metadata.deletionTimestamp").map(|_| "Deleting");
    let phase = deleting.or(machine.text_at("status.phase")).filter(|&phase| phase != "Running");
    phase.map(|phase| format!("its phase is {phase}")).or_else(|| {
        VITAL.iter().find_map(|name| {
            machine.condition(name).filter(|&status| status != "True").map(|status| format!("{name} is {status}"))
        })
    })
}
