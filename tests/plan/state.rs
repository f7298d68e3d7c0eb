//! A dump of the running cluster in place of assumptions, in plans and in rendering.

use capiler::{Code, PlanOptions, Role, State};

use crate::harness::*;
use crate::site::Provider::{Dcs, Hcs, VSphere};
use crate::site::Site;
use crate::support::{Node, edit, try_compile};

fn healthy(_: &str) -> String {
    String::new()
}

fn only(name: &'static str, lines: &'static str) -> impl Fn(&str) -> String {
    move |own| if own == name { lines.to_owned() } else { String::new() }
}

#[test]
fn rendering_follows_the_real_claims_and_names() {
    for provider in [VSphere, Dcs, Hcs] {
        let site = Site::on(provider)
            .with(|site| (site.masters.slots, site.workers.slots) = (vec![1, 2, 3, 4], vec![1, 2, 3]));
        let model = try_compile(&site.yaml(), &with_state(&site.state([&[1, 2, 4], &[3]], healthy))).unwrap();
        let names: Vec<_> = model.machines().map(|machine| machine.name()).collect();
        assert_eq!(names, ["master-1", "master-2", "master-4", "worker-1", "worker-3"]);
        assert!(model.machines().all(|machine| machine.role() != Role::Init));
        let config = model.slot("prod", "worker-3").unwrap().render().unwrap().kubeadm_config().to_owned();
        assert_eq!(config.contains("/m-worker-3"), provider != VSphere, "{config}");
    }
}

#[test]
fn a_disks_record_outranks_the_spec_and_a_tombstone_ends_it() {
    let site = Site::on(VSphere).with(|site| site.workers.persistent = vec!["/data"]);
    let manifests = site.yaml().replace("mountPath: /data", "mountPath: /data, diskUUID: 6000c29-spec");
    let script = |record: &str| {
        let state = site.state([&[1, 2, 3], &[1, 2]], healthy)
            + &format!("  persistentDiskStatuses: [{{hostname: worker-1, name: data, {record}}}]\n");
        Node::of(&try_compile(&manifests, &with_state(&state)).unwrap(), "worker-1")
            .text("/etc/disk-setup.sh")
            .to_owned()
    };
    let attached = script("phase: Attached, diskUUID: 6000c29-seen, unitNumber: 9");
    assert!(
        attached.contains("seen")
            && !attached.contains("c29-spec")
            && attached != script("phase: Attached, diskUUID: 6000c29-seen")
    );
    assert!(!script("phase: Reclaimed").contains("6000c29"));
}

#[test]
fn machines_without_slots_get_their_real_names() {
    let site = Site::on(VSphere);
    let manifests = site.yaml().replace("machineConfigPoolRef", "#");
    let state = site.state([&[1, 2, 3], &[7]], healthy);
    let model = try_compile(&manifests, &with_state(&state)).unwrap();
    assert_eq!(
        model.machines().skip(2).map(|machine| machine.name()).collect::<Vec<_>>(),
        ["m-master-3", "m-worker-7", "prod-md-0-2"]
    );
    assert_eq!(changes(&plan_in(&state, &manifests, &manifests)), ["create prod-md-0-2"]);
}

#[test]
fn a_released_slot_is_taken_first_unless_its_disk_is_still_attached() {
    let site = Site::on(VSphere)
        .with(|site| (site.workers.slots, site.workers.persistent) = (vec![1, 2, 3, 4], vec!["/data"]));
    let grown = |phase: &str| {
        let state = site.state([&[1, 2, 3], &[1, 2]], healthy);
        let state = edit(&state, "{name: m-worker-2}}]", "{name: m-worker-2}}, {hostname: worker-4, state: Released}]")
            + &format!("  persistentDiskStatuses: [{{hostname: worker-4, name: data, phase: {phase}}}]\n");
        let dropped = plan_in(&state, &site.yaml(), &site.with(|site| site.workers.slots = vec![1, 2, 3]).yaml());
        assert_eq!(errors(&dropped), [Code::ForbiddenChange]);
        moves(&plan_in(&state, &site.yaml(), &site.with(|site| site.workers.replicas = 3).yaml()))
    };
    assert_eq!(["Available", "Attached", "Reclaiming"].map(grown), ["+worker-4", "+worker-3", "+worker-3"]);
}

#[test]
fn a_marked_machine_is_the_one_that_a_scale_down_takes() {
    let site = Site::on(Hcs);
    let state =
        site.state([&[1, 2, 3], &[1, 2]], only("worker-1", "annotations: {cluster.x-k8s.io/delete-machine: 'yes'}"));
    let plan = plan_in(&state, &site.yaml(), &site.with(|site| site.workers.replicas = 1).yaml());
    assert_eq!((changes(&plan), warnings(&plan)), (vec!["delete worker-1".to_owned()], vec![]));
}

#[test]
fn a_sick_control_plane_goes_first_and_stops_a_surge() {
    let site = Site::on(Hcs).with(|site| site.masters.slots.push(4));
    let state =
        site.state([&[1, 2, 3], &[1, 2]], only("master-3", "conditions: [{type: EtcdMemberHealthy, status: 'False'}]"));
    let rolled = |pace| {
        plan_in(&state, &site.yaml(), &site.with(|site| (site.masters.template, site.masters.pace) = (2, pace)).yaml())
    };
    assert!(moves(&rolled(Some((0, 1)))).starts_with("-master-3 +master-3 -master-1"));
    assert_eq!(errors(&rolled(None)), [Code::QuorumAtRisk]);
}

#[test]
fn a_retained_vm_keeps_its_slot() {
    let site = Site::on(Dcs).with(|site| site.workers.slots.push(3));
    let state = site.state([&[1, 2, 3], &[1, 2]], only("worker-1", "annotations: {cpaas.io/retain-vm: 'true'}"));
    let plan = plan_in(&state, &site.yaml(), &site.with(|site| site.workers.template = 2).yaml());
    assert_eq!(moves(&plan), "-worker-1 +worker-3 -worker-2 +worker-2");
    assert_says(&text(&plan), "retain the VM");
    let full = site.with(|site| site.workers.slots = vec![1, 2]);
    assert_eq!(
        errors(&plan_in(&state, &site.yaml(), &full.with(|site| site.workers.template = 2).yaml())),
        [Code::RolloutStalls]
    );
}

#[test]
fn a_rollout_that_is_half_done_is_planned_from_there() {
    let (old, new) = (Site::on(Hcs), Site::on(Hcs).with(|site| site.version = "v1.33.4".to_owned()));
    let state = edit(&old.state([&[1, 2, 3], &[1, 2]], healthy), "v1.32.3", "v1.33.4");
    assert_eq!(changes(&plan_in(&state, &old.yaml(), &new.yaml()))[..2], ["replace master-2", "replace master-3"]);
    assert_eq!(errors(&plan_in(&state, &old.yaml(), &old.yaml())), [Code::VersionHop]);
}

#[test]
fn a_change_on_top_of_a_rollout_is_warned_of() {
    let site = Site::on(Hcs);
    let state = edit(&site.state([&[1, 2, 3], &[1, 2]], healthy), "v1.32.3", "v1.32.2");
    let plan = plan_in(&state, &site.yaml(), &site.with(|site| site.masters.command = 2).yaml());
    assert_eq!(warnings(&plan), [Code::UnhealthyCluster]);
}

#[test]
fn a_running_cluster_is_never_planned_as_new() {
    let site = Site::on(Hcs);
    let options = PlanOptions::new(with_state(&site.state([&[1, 2, 3], &[1]], healthy)));
    assert_eq!(changes(&capiler::plan(None, sources("new.yaml", &site.yaml()), &options)), ["create worker-2"]);
}

#[test]
fn a_dump_that_says_nothing_is_refused_but_an_empty_list_is_not() {
    assert!(State::read(sources("state.yaml", "apiVersion: v1\nkind: List\nitems: []\n")).is_ok());
    for text in ["", "error: the server doesn't have a resource type", "items: [\n"] {
        assert!(State::read(sources("state.yaml", text)).is_err(), "{text}");
    }
}

#[test]
fn a_deployment_without_replicas_keeps_its_size() {
    let site = Site::on(Hcs);
    let (state, written) = (site.state([&[1, 2, 3], &[1, 2]], |_| String::new()), site.yaml());
    let unwritten = edit(&written, "  replicas: 2\n", "");
    assert!(changes(&plan_in(&state, &unwritten, &unwritten)).is_empty());
    assert_eq!(changes(&plan_in(&state, &written, &unwritten)), ["delete worker-2"]);

    let size = "cluster.x-k8s.io/cluster-api-autoscaler-node-group";
    let bounds = format!("annotations: {{{size}-min-size: '1', {size}-max-size: '2'}}, ");
    let autoscaled =
        edit(&unwritten, "MachineDeployment\nmetadata: {", &format!("MachineDeployment\nmetadata: {{{bounds}"));
    assert!(changes(&plan(&written, &autoscaled)).is_empty());
}
