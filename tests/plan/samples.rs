//! Whole plans, in every form.

use capiler::{Code, PlanOptions};

use crate::harness::*;
use crate::site::{Provider, Site};
use crate::support::{QUICKSTART, edit};

fn dotted() -> Site {
    Site::on(Provider::Hcs).with(|site| {
        (site.domain, site.settings) = (".example.org", "providerVersion: v1.0.0".to_owned());
        (site.masters.pace, site.masters.persistent) = (None, vec!["/var/cpaas"]);
    })
}

#[test]
fn fqdn_migration_with_no_spare_slot() {
    let old = dotted();
    let new = old.with(|site| (site.settings, site.masters.template) = ("providerVersion: v1.0.3".to_owned(), 2));
    let state = old.state([&[1, 2, 3], &[1, 2]], |_| String::new());
    let plan = plan_in(&state, &old.yaml(), &new.yaml());
    assert_eq!(errors(&plan), [Code::RolloutStalls]);
    snapshot_plan("sample-fqdn-migration", &plan);
}

#[test]
fn fqdn_migration_in_place_ends_with_verification() {
    let plan = edited(&dotted(), |site| {
        (site.settings, site.masters.pace) = ("providerVersion: v1.0.3".to_owned(), Some((0, 1)));
        (site.masters.template, site.workers.template) = (2, 2);
    });
    let kinds: Vec<_> = plan.steps().map(|step| step.kind().name()).collect();
    assert_eq!((kinds[0], kinds[kinds.len() - 1], changes(&plan).len()), ("provider", "verify", 5));
    assert!(plan.machines().all(|machine| machine.reasons().iter().any(|reason| reason.contains("hostname -f"))));
}

#[test]
fn only_dotted_names_from_an_old_provider_need_the_migration() {
    let upgrade = |site: &mut Site| site.settings = "providerVersion: v1.0.3".to_owned();
    let in_place = dotted().with(|site| site.masters.pace = Some((0, 1)));
    assert_eq!(changes(&edited(&in_place, upgrade)).len(), 5);
    assert!(changes(&edited(&in_place.with(|site| site.domain = ""), upgrade)).is_empty());

    // Once the provider has been upgraded, only a Node's name tells.
    let site = in_place.with(upgrade);
    let node = |name: &str| format!("nodeRef: {{name: {name}{}}}", if name == "worker-2" { site.domain } else { "" });
    let plan = plan_in(&site.state([&[1, 2, 3], &[1, 2]], node), &site.yaml(), &site.yaml());
    assert_eq!(changes(&plan), ["drift worker-2.example.org"]);
}

#[test]
fn upgrade_with_a_removed_admission_plugin() {
    let old = Site::on(Provider::VSphere).with(|site| {
        (site.version, site.workers.replicas, site.workers.slots) = ("v1.29.4".to_owned(), 5, (1..=5).collect());
        site.control_plane = "clusterConfiguration:\n  apiServer:\n    extraArgs:\n      enable-admission-plugins: SecurityContextDeny\n      \
                              feature-gates: SecurityContextDeny=true"
            .to_owned();
    });
    let plan = edited(&old, |site| {
        site.version = "v1.30.3".to_owned();
        [&mut site.masters, &mut site.workers].into_iter().for_each(|group| (group.template, group.image) = (2, 2));
    });
    assert_eq!(errors(&plan).len(), 2, "{}", plan.report());
    snapshot_plan("sample-removed-plugin", &plan);
}

#[test]
fn disk_removal() {
    let old = Site::on(Provider::Hcs).with(|site| {
        (site.workers.ephemeral, site.workers.persistent) = (vec!["/var/lib/kubelet", "/data"], vec!["/var/cpaas"]);
    });
    let new = old.with(|site| (site.workers.template, site.workers.ephemeral) = (2, vec!["/var/lib/kubelet"]));
    let plan = plan_in(&old.state([&[1, 2, 3], &[1, 2]], |_| String::new()), &old.yaml(), &new.yaml());
    assert!(plan.loses_data() && !plan.is_blocked());
    snapshot_plan("sample-disk-removal", &plan);
}

#[test]
fn own_kinds_with_commands_and_diff() {
    let old = edit(QUICKSTART, "v1.34.3", "v1.32.3");
    let new = edit(&edit(QUICKSTART, "v1.34.3", "v1.33.4"), "[192.0.2.2]", "[192.0.2.3]");
    snapshot("own-kinds-upgrade", &text(&plan_with(&old, &new, &PlanOptions::default().diff())));
}

#[test]
fn new_clusters() {
    for (name, provider) in [("own", Provider::Own), ("dcs", Provider::Dcs)] {
        let site = Site::on(provider).with(|site| site.workers.persistent = vec!["/var/cpaas"]);
        let plan = capiler::plan(None, sources("new.yaml", &site.yaml()), &PlanOptions::default());
        assert_eq!(moves(&plan), "+master-1 +master-2 +master-3 +worker-1 +worker-2");
        snapshot(&format!("new-cluster-{name}"), &text(&plan));
    }
}
