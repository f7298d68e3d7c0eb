//! Reads the objects behind each Cluster API cluster and each of its pools.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::Rules;
use super::parts::Parts;
use crate::expand::Topologies;
use crate::manifest::{Record, Records, is_providers_own};
use crate::model::{Cluster, Managed, Management, Objects, Owner, Shape, SlotPool, Template, Templates};
use crate::release::ProviderVersion;
use crate::resolve::capi::admission::{CHART_ANNOTATION, REGISTRY_ANNOTATION};
use crate::resolve::provider::{Provider, readers};
use crate::slots::Retention;
use crate::yaml::{Spanned, Text};

/// The kinds that own machines, and where each has a machine's fields.
const OWNERS: [(&str, &str); 5] = [
    ("KubeadmControlPlane", "spec.machineTemplate"),
    ("MachineDeployment", "spec.template.spec"),
    ("MachineSet", "spec.template.spec"),
    ("MachinePool", "spec.template.spec"),
    ("Machine", "spec"),
];

/// Fills in each pool's owner, and gives the rest.
pub(crate) fn describe(
    records: &Records,
    topologies: &Topologies,
    providers: &'static [Provider],
    clusters: &mut [Cluster],
) -> Objects {
    let (mut objects, all_rules) = (Objects::default(), || readers(providers).map(|reader| reader.lifecycle));
    for object in records.kinds().flat_map(|kind| records.all(kind)) {
        let of_kind = objects.all.entry(object.kind().to_owned()).or_default();
        of_kind.entry(object.namespace(), object.name(), || Arc::clone(object));
    }
    all_rules().for_each(|rules| add_slot_pools(records, rules, &mut objects));
    let mut parts = Parts::new(records, &objects);
    for cluster in clusters {
        let (namespace, name) = (cluster.namespace.as_deref(), cluster.name.as_str());
        let Some(object) = records.get("Cluster", namespace, name) else { continue };
        let infrastructure = object.at("spec.infrastructureRef").and_then(|to| records.follow(to, "", namespace));
        let kind = infrastructure.filter(|own| !is_providers_own(own.group())).map(|own| own.kind());
        let rules = all_rules().find(|rules| kind == Some(rules.kinds.cluster.name));
        let origins = topologies.origins(namespace, name);
        for pool in &mut cluster.pools {
            if let Owner::ControlPlane(own) | Owner::Deployment(own) | Owner::OnDelete(own) = &mut pool.owner
                && let Some(owner) = records.get(own.kind, namespace, &pool.name)
            {
                *own = managed(records, rules, &objects, owner);
                own.origin = origins.get(pool.name.as_str()).map(|&origin| origin.clone());
                own.is_paused |= is_paused(object);
            }
        }
        let settings = records.get("ClusterSettings", namespace, name);
        let version = settings.and_then(|own| ProviderVersion::parse(own.text_at("spec.providerVersion")?));
        let owners = cluster.pools.iter().filter_map(|pool| records.get(pool.key().0, namespace, &pool.name));
        let parts = parts.claim(owners.chain([object]));
        objects.clusters.entry(namespace, name, || management(object, rules.zip(infrastructure), version, parts));
    }
    objects.unclaimed = parts.unclaimed();
    objects
}

fn add_slot_pools(records: &Records, rules: &'static Rules, objects: &mut Objects) {
    let kind = rules.kinds.pools[0].kind.name;
    for object in rules.kinds.pools.iter().flat_map(|pool| records.all(pool.kind.name)) {
        let retention = rules.release_delay.map_or(Retention::WithSlot, |(field, default)| {
            let hours: u64 = object.text_at(field).and_then(|hours| hours.parse().ok()).unwrap_or(default);
            Retention::For(Duration::from_secs(hours.saturating_mul(3600)))
        });
        let (entries, key, lifecycle) = (records.slots_of(object), rules.kinds.slot_key, &rules.lifecycle);
        let keys = entries.iter().map(|entry| entry.unpack().text_at(key.field()).map(Box::from)).collect();
        let pool = SlotPool { kind, object: Arc::clone(object), entries, keys, key, retention, lifecycle };
        objects.slot_pools.entry(kind).or_default().entry(object.namespace(), object.name(), || Arc::new(pool));
    }
    let Some(pools) = objects.slot_pools.get(kind) else { return };
    let owners = OWNERS.iter().flat_map(|(kind, _)| records.all(kind));
    let used = owners.filter_map(|owner| slot_pool(rules, objects, &templates(records, Some(rules), owner).machine?));
    let used: HashSet<_> = used.map(Arc::as_ptr).collect();
    objects.unused_pools.extend(pools.values().filter(|pool| !used.contains(&Arc::as_ptr(pool))).cloned());
}

fn kind_and_path(owner: &Record) -> (&'static str, &'static str) {
    OWNERS.into_iter().find(|(kind, _)| *kind == owner.kind()).unwrap_or_default()
}

fn templates(records: &Records, rules: Option<&Rules>, owner: &Record) -> Templates {
    let follow = |field, kind| {
        let reference = owner.at(kind_and_path(owner).1)?.at(field)?;
        records.follow(reference, kind, owner.namespace()).cloned().map(Template)
    };
    Templates {
        machine: follow("infrastructureRef", rules.map_or("", |rules| rules.kinds.template.name)),
        bootstrap: follow("bootstrap.configRef", "KubeadmConfigTemplate"),
    }
}

fn slot_pool<'o>(rules: &Rules, objects: &'o Objects, Template(template): &Template) -> Option<&'o Arc<SlotPool>> {
    let reference = rules.kinds.pools.iter().find_map(|pool| template.at("spec.template.spec")?.get(pool.reference))?;
    let pools = objects.slot_pools.get(rules.kinds.pools[0].kind.name)?;
    pools.get(reference.text_at("namespace").or(template.namespace()), reference.text_at("name")?)
}

fn managed(records: &Records, rules: Option<&Rules>, objects: &Objects, owner: &Arc<Record>) -> Managed {
    let ((kind, machine_path), templates) = (kind_and_path(owner), templates(records, rules, owner));
    let text = |path| owner.text_at(path).map(str::to_owned);
    let is_skipped = |addon: &&str| owner.annotation(&format!("controlplane.cluster.x-k8s.io/skip-{addon}")).is_some();
    Managed {
        kind,
        replicas: owner
            .at("spec.replicas")
            .and_then(|own| Some(Spanned::new(own.text()?.parse::<usize>().ok()?, own.span))),
        machine: owner.at(machine_path).map(Shape::of_node).unwrap_or_default(),
        machine_path,
        object: Some(Arc::clone(owner)),
        slots: rules.zip(templates.machine.as_ref()).and_then(|(rules, own)| slot_pool(rules, objects, own)).cloned(),
        templates,
        rollout_after: text("spec.rolloutAfter"),
        delete_policy: text("spec.strategy.rollingUpdate.deletePolicy"),
        origin: None,
        is_paused: is_paused(owner),
        skipped_addons: ["coredns", "kube-proxy"].into_iter().filter(is_skipped).collect(),
    }
}

fn is_paused(object: &Record) -> bool {
    object.is_true_at("spec.paused") || object.annotation("cluster.x-k8s.io/paused").is_some()
}

fn management(
    cluster: &Record,
    known: Option<(&'static Rules, &Arc<Record>)>,
    provider_version: Option<ProviderVersion>,
    parts: Vec<Arc<Record>>,
) -> Management {
    let picks = known.filter(|(rules, _)| provider_version.is_none_or(|own| own >= rules.picks_repositories_since));
    let annotated = picks.into_iter().flat_map(|(_, own)| [cluster, own]);
    let mut registries = annotated.filter_map(|object| object.annotation(REGISTRY_ANNOTATION)?.text());
    let chart = known.and(cluster.annotation(CHART_ANNOTATION));
    Management {
        infrastructure_kind: cluster.text_at("spec.infrastructureRef.kind").unwrap_or_default().to_owned(),
        lifecycle: known.map(|(rules, _)| &rules.lifecycle),
        provider_version,
        balancer: known.map(|(_, own)| {
            own.at("spec.controlPlaneLoadBalancer").cloned().unwrap_or(Record::empty_map(own.name_span()))
        }),
        registry: registries.find(|own| !own.is_empty()).map(|own| own.trim_end_matches('/').to_owned()),
        cni: chart.and_then(|chart| Some(Text::new(chart.text()?, chart.span))),
        spreads_control_planes: known.is_some_and(|(rules, own)| (rules.spreads_control_planes)(own)),
        parts,
    }
}
