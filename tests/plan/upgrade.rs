//! Hops, and the add-ons that go along.

use capiler::{Code, Color, Options, Plan, Severity, Upgrade};

use crate::harness::*;
use crate::site::Provider::{Dcs, Own};
use crate::site::{Site, object};
use crate::support::{Case, edit, small_cluster};

const EXAMPLE: &str = include_str!("../../examples/upgrade/catalog.yaml");
const CATALOG: &str = "addons:
- name: csi
  versions:
  - {version: v1.0.9, kubernetes: {min: '1.30', max: '1.32'}}
  - {version: v1.0.10, kubernetes: {min: '1.32', max: '1.33'}, outage: expected}
  - {version: v1.1.0, kubernetes: {min: '1.33', max: '1.34'}}
  - {version: v2.0.0, kubernetes: {min: '1.35'}}
- {name: mesh, reversible: true, versions: [{version: v1, kubernetes: {min: '1.30'}}, {version: v2, kubernetes: {min: '1.30'}}]}";

fn with_addons(version: &str, addons: &str) -> String {
    let site =
        Site::on(Own).with(|site| (site.version, site.settings) = (version.to_owned(), format!("addons: [{addons}]")));
    site.yaml() + &object("capiler.dev/v1", "Catalog", "site", CATALOG)
}

fn upgrade(manifests: &str, to: &str) -> Upgrade {
    capiler::upgrade(sources("cluster.yaml", manifests), to, &Options::new())
}

fn hops(upgrade: &Upgrade, field: &str) -> Vec<serde_json::Value> {
    let json: serde_json::Value = serde_json::from_str(&upgrade.to_json()).unwrap();
    json["hops"].as_array().unwrap().iter().map(|hop| hop[field].clone()).collect()
}

fn addon_plan(old: (&str, &str), new: (&str, &str)) -> Plan {
    plan(&with_addons(old.0, old.1), &with_addons(new.0, new.1))
}

#[test]
fn a_blocker_is_listed_once_at_the_hop_where_it_first_bites() {
    let site = Site::on(Own).with(|site| {
        site.version = "v1.29.4".to_owned();
        site.control_plane = "clusterConfiguration: {apiServer: {extraArgs: {enable-admission-plugins: PersistentVolumeLabel, cloud-provider: external}}}".into();
    });
    let route = upgrade(&site.yaml(), "1.34");
    assert_eq!(hops(&route, "to"), ["1.30", "1.31", "1.32", "1.33", "1.34"]);
    assert_eq!(hops(&route, "blocked"), [false, true, false, true, false]);
    assert_eq!(found(route.report(), Severity::Error).len(), 2);
}

#[test]
fn a_gate_that_is_set_does_not_flip() {
    let flipped = |control_plane: &str| {
        let site =
            Site::on(Own).with(|site| (site.version, site.control_plane) = ("v1.29.4".into(), control_plane.into()));
        hops(&upgrade(&site.yaml(), "1.30"), "flippedDefaults")[0].to_string()
    };
    assert_says(&flipped(""), r#"{"default":true,"gate":"ImageMaximumGCAge"}"#);
    assert!(
        !flipped("joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {feature-gates: ImageMaximumGCAge=false}}}")
            .contains("ImageMaximumGCAge")
    );
}

#[test]
fn going_down_is_refused_and_the_unknown_is_not_passed() {
    let manifests = Site::on(Own).yaml();
    assert_eq!(found(upgrade(&manifests, "1.31").report(), Severity::Error), [Code::VersionHop]);
    assert_eq!(upgrade(&manifests, "1.32").to_text(Color::Never), "Nothing to upgrade.\n");
    assert_says(&hops(&upgrade(&manifests, "1.39"), "notChecked")[6].to_string(), "the tables cover");
}

#[test]
fn add_ons_bridge_each_hop() {
    let following = upgrade(&with_addons("v1.31.4", "{name: csi}"), "1.35");
    let moves: Vec<_> =
        hops(&following, "addons").iter().map(|moves| moves[0]["to"].as_str().unwrap_or("").to_owned()).collect();
    assert_eq!(moves, ["", "v1.0.10", "v1.1.0", ""]);
    assert_eq!(hops(&following, "blocked"), [false, false, false, true]);
    assert_says(&following.to_text(Color::Never), "it is unavailable while it upgrades");

    let pinned = upgrade(&with_addons("v1.32.3", "{name: csi, version: v1.0.9}"), "1.33");
    assert_says(&pinned.report().to_string(), "first upgrade it to v1.0.10");
}

#[test]
fn a_plan_moves_add_ons_up_and_says_what_that_costs() {
    let newest = addon_plan(("v1.32.3", "{name: csi, version: v1.0.9}"), ("v1.32.3", "{name: csi}"));
    assert_eq!(
        newest.steps().map(|step| step.summary()).collect::<Vec<_>>(),
        ["upgrade the add-on csi from v1.0.9 to v1.0.10, the newest for 1.32"]
    );
    ["quiet period", "cannot be undone", "There is no way back"]
        .iter()
        .for_each(|words| assert_says(&text(&newest), words));
    assert_says(
        &text(&addon_plan(("v1.32.3", "{name: mesh, version: v1}"), ("v1.32.3", "{name: mesh}"))),
        "The way back",
    );

    let bridged = addon_plan(("v1.32.3", "{name: csi, version: v1.0.9}"), ("v1.33.4", "{name: csi}"));
    let steps: Vec<_> = bridged.steps().map(|step| step.summary()).collect();
    assert_eq!(steps[1], "upgrade the add-on csi from v1.0.9 to v1.0.10, which runs on both 1.32 and 1.33");
    assert_eq!(steps[steps.len() - 1], "upgrade the add-on csi from v1.0.10 to v1.1.0, the newest for 1.33");
    assert!(errors(&addon_plan(("v1.34.3", "{name: csi}"), ("v1.35.0", "{name: csi}"))).contains(&Code::AddonMove));
}

#[test]
fn the_example_catalog_gives_each_hops_image() {
    let site = Site::on(Dcs).with(|site| {
        (site.version, site.settings) = ("v1.33.7-2".to_owned(), "addons: [{name: cbs-csi}]".to_owned());
        site.control_plane =
            "clusterConfiguration: {dns: {imageTag: 1.12.4-v4.2.7}, etcd: {local: {imageTag: v3.5.25-251215}}}".into();
    });
    let route = upgrade(&(site.yaml().replace("node-1", "node-4.2.2") + "---\n" + EXAMPLE), "1.35");
    snapshot_forms("upgrade", &route.to_text(Color::Never), &route.to_markdown(), &route.to_json());
    let without = upgrade(
        &(site.yaml().replace("node-1", "node-4.2.2") + "---\n" + &edit(EXAMPLE, "v1.35.6", "v1.36.6")),
        "1.35",
    );
    assert_says(&without.report().to_string(), "no image for 1.35");
}

pub fn addon_move() -> Case {
    let at = |version| format!("{{name: mesh, version: {version}}}");
    let [failing, near_miss] = [("v2", "v1"), ("v1", "v2")]
        .map(|(old, new)| addon_plan(("v1.32.3", &at(old)), ("v1.32.3", &at(new))).report().clone());
    Case::new(Code::AddonMove, failing, near_miss)
}

#[test]
fn a_lone_control_plane_blocks_a_hop_only_if_it_would_be_replaced() {
    let errors_of = |cluster: &str| {
        let hops = capiler::upgrade(sources("a.yaml", &small_cluster(cluster, "")), "1.35", &Options::new());
        found(hops.report(), Severity::Error)
    };
    assert_eq!(errors_of("update: {strategy: in-place}"), [Code::QuorumAtRisk]);
    assert!(errors_of("update: {strategy: in-place}, install: {packages: {manager: apt}}").is_empty());
}
