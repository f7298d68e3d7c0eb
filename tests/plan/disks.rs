//! The fate of each disk, and the leave to destroy one.

use capiler::{Code, PlanOptions, Severity};

use crate::harness::*;
use crate::site::Provider::{Dcs, Hcs, Own, VSphere};
use crate::site::{Provider, Site};
use crate::support::{QUICKSTART, edit, small_cluster};

fn with_disks(provider: Provider) -> Site {
    Site::on(provider).with(|site| {
        (site.workers.ephemeral, site.workers.persistent) = (vec!["/var/lib/kubelet", "/scratch"], vec!["/data"])
    })
}

fn sorted(mut list: Vec<String>) -> Vec<String> {
    list.sort();
    list
}

#[test]
fn a_replacement_keeps_persistent_disks_and_empties_the_rest() {
    for provider in [VSphere, Dcs, Hcs, Own] {
        let plan = edited(&with_disks(provider), |site| (site.workers.template, site.workers.image) = (2, 2));
        assert_eq!(sorted(fates(&plan, "worker-1")), ["/data kept", "/scratch emptied", "/var/lib/kubelet emptied"]);
        assert_eq!((warnings(&plan), plan.loses_data()), (vec![Code::DiskEmptied], false), "{provider:?}");
    }
}

#[test]
fn a_scale_down_destroys_what_the_provider_does_not_keep() {
    for (provider, fate) in [(VSphere, "destroyed"), (Dcs, "kept"), (Hcs, "kept"), (Own, "destroyed")] {
        let (old, new) = (with_disks(provider), with_disks(provider).with(|site| site.workers.replicas = 1));
        let accepting = |paths: &[&str]| {
            let options =
                paths.iter().fold(PlanOptions::default(), |options, &path| options.accept_loss("worker-2", path));
            plan_with(&old.yaml(), &new.yaml(), &options)
        };
        let expected = [format!("/data {fate}"), "/scratch destroyed".into(), "/var/lib/kubelet destroyed".into()];
        assert_eq!(sorted(fates(&accepting(&[]), "worker-2")), expected);
        assert!(accepting(&["/data"]).loses_data() && !accepting(&["/data", "/scratch/"]).loses_data());
        assert_eq!(accepting(&["/scratch"]).loses_data(), fate == "destroyed");
    }
}

#[test]
fn leave_must_name_the_slot_and_the_path() {
    let old = with_disks(Own).with(|site| site.domain = ".example.org");
    let new = old.with(|site| site.workers.persistent.clear());
    let loses = |accepted: &[(&str, &str)]| {
        let options =
            accepted.iter().fold(PlanOptions::default(), |options, &(slot, path)| options.accept_loss(slot, path));
        plan_with(&old.yaml(), &new.yaml(), &options).loses_data()
    };
    assert!(loses(&[("worker-1", "/data")]) && loses(&[("*", "/scratch")]) && loses(&[("worker", "/data")]));
    assert!(!loses(&[("worker-1", "/data"), ("worker-2.example.org", "/data")]) && !loses(&[("*", "/data")]));
    let unused = plan_with(&old.yaml(), &old.yaml(), &PlanOptions::default().accept_loss("worker-1", "/data"));
    assert_eq!(found(unused.report(), Severity::Note), [Code::DataLoss]);
}

#[test]
fn wiped_raw_and_template_only_disks_have_fates_too() {
    let site = with_disks(VSphere);
    let full = |site: &Site| {
        let text = site
            .yaml()
            .replace("mountPath: /data}", "mountPath: /data, wipeFilesystem: true}, {name: block, sizeGiB: 5}");
        text.replace(
            "template: node-1",
            if site.workers.template == 1 {
                "template: node-1\n      dataDisks: [{name: bare, sizeGiB: 9}]"
            } else {
                "template: node-1"
            },
        )
    };
    let plan = plan(&full(&site), &full(&site.with(|site| site.workers.template = 2)));
    assert_eq!(fates(&plan, "worker-1")[..3], ["bare destroyed", "/data emptied", "/dev/disk/by-capv/block kept"]);
}

#[test]
fn a_template_disk_that_the_pool_takes_over_is_kept() {
    for (provider, size, template) in [(Hcs, "size: ", 2), (Dcs, "quantityGB: ", 1)] {
        let old = Site::on(provider).with(|site| site.workers.ephemeral.push("/data"));
        let new = Site::on(provider)
            .with(|site| (site.workers.persistent, site.workers.template) = (vec!["/data"], template));
        let plan = plan(&old.yaml(), &new.yaml().replace(&format!("{size}100"), &format!("{size}20")));
        assert!(
            fates(&plan, "worker-2").contains(&"/data kept".to_owned()) && !plan.is_blocked() && !plan.loses_data()
        );
        assert_eq!(found(plan.report(), Severity::Note), [Code::DiskMove]);
    }
    let old = Site::on(Dcs).with(|site| site.workers.ephemeral.insert(0, "/data"));
    let new = Site::on(Dcs).with(|site| site.workers.persistent = vec!["/data"]).yaml().replace("GB: 100", "GB: 20");
    assert_says(&plan(&old.yaml(), &new).report().to_string(), "only the last disks of a template can move");
}

#[test]
fn an_idle_slots_disks_go_with_it() {
    let site = with_disks(Hcs).with(|site| site.workers.slots.push(3));
    let state = site.state([&[1, 2, 3], &[1, 2]], |_| String::new())
        + "  persistentDiskStatus: [{hostname: worker-3, slot: 0, phase: Available}]\n";
    assert!(plan_in(&state, &site.yaml(), &with_disks(Hcs).yaml()).loses_data());
    assert_eq!(warnings(&plan(&site.yaml(), &with_disks(Hcs).yaml())), [Code::DataLoss]);

    let grown = plan_in(&state, &site.yaml(), &site.with(|site| site.workers.replicas = 3).yaml());
    assert_eq!(fates(&grown, "worker-3"), ["/var/lib/kubelet created", "/scratch created", "/data kept"]);
}

#[test]
fn a_cluster_that_leaves_the_manifests_is_deleted() {
    let other = edit(QUICKSTART, "192.0.2.10 #", "192.0.2.9 #");
    let plan = plan(&format!("{other}{}", with_disks(Hcs).yaml()), &other);
    assert_eq!(moves(&plan), "-worker-2 -worker-1 -master-3 -master-2 -master-1");
    assert!(plan.loses_data() && fates(&plan, "worker-1").contains(&"/data destroyed".to_owned()));
}

#[test]
fn a_renamed_cluster_loses_its_etcd_and_frees_its_addresses_first() {
    let old = Site::on(Own).yaml();
    let new = old.replace("prod", "other");
    assert!(plan(&old, &new).loses_data() && moves(&plan(&old, &new)).starts_with("-worker-2"));
    assert!(!plan_with(&old, &new, &PlanOptions::default().accept_loss("prod", "etcd")).loses_data());
}

#[test]
fn an_external_etcd_outlasts_its_cluster_whose_deletion_still_needs_leave() {
    let etcd = "endpoints: ['https://192.0.2.5:2379'], caFile: /e/ca.crt, certFile: /e/a.crt, keyFile: /e/a.key";
    let old = small_cluster(&format!("kubeadm: {{clusterConfiguration: {{etcd: {{external: {{{etcd}}}}}}}}}"), "");
    let unconfirmed = plan(&old, QUICKSTART);
    assert!(unconfirmed.loses_data() && !text(&unconfirmed).contains("destroyed"), "{}", text(&unconfirmed));
    assert_says(&text(&unconfirmed), "1 cluster would be deleted");
    assert!(!plan_with(&old, QUICKSTART, &PlanOptions::default().accept_loss("c", "etcd")).loses_data());
}

#[test]
fn a_disk_that_a_template_drops_in_place_is_lost_at_the_next_repair() {
    let old = Site::on(Dcs).with(|site| site.workers.ephemeral.push("/data"));
    let plan = plan(&old.yaml(), &Site::on(Dcs).yaml());
    assert_eq!(changes(&plan), ["drift worker-1", "drift worker-2"]);
    assert!(plan.loses_data() && fates(&plan, "worker-1").contains(&"/data destroyed".to_owned()));
}

#[test]
fn a_dcs_disk_cannot_move_while_its_template_is_renamed() {
    let old = Site::on(Dcs).with(|site| site.workers.ephemeral.push("/data"));
    let new = Site::on(Dcs).with(|site| (site.workers.persistent, site.workers.template) = (vec!["/data"], 2));
    assert_eq!(errors(&plan(&old.yaml(), &new.yaml().replace("GB: 100", "GB: 20"))), [Code::DiskMove]);
}
