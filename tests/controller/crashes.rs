//! Passes that race and die at random, while Cluster API carries on around them.

use capiler::reconcile::Pass;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::server::{World, decoded};
use crate::stand_in::VERSIONS;

const NAMES: [&str; 4] = ["cp-1", "cp-2", "cp-3", "worker"];

fn new_cluster(version: &str) -> World {
    let mut world = World::with_cluster(version);
    for name in NAMES {
        world.add_machine(name, json!({"clusterConfiguration": {"encryptionAlgorithm": "ECDSA-P256"}}));
    }
    world
}

fn play_cluster_api(world: &mut World) {
    for name in NAMES {
        if world.is_ready(name) {
            world.pass_name_on(name);
            world.initialize();
        }
    }
}

#[track_caller]
fn assert_all_can_boot(mut world: World) {
    for _ in 0..3 {
        NAMES.into_iter().for_each(|name| drop(world.reconcile(name)));
        play_cluster_api(&mut world);
    }
    assert_eq!(world.init_machines(), 1);
    let mut secret_writes: Vec<_> = world.writes.iter().filter(|write| write.contains(" Secret/")).cloned().collect();
    secret_writes.sort();
    let secrets = ["c-ca", "c-etcd", "c-proxy", "c-sa", "cp-1", "cp-2", "cp-3", "worker"];
    assert_eq!(secret_writes, secrets.map(|name| format!("Create Secret/{name}")));
    assert_eq!(world.all("Token").len(), 3);
    assert!(world.find("ConfigMap", "c-lock").is_none());
    let key = decoded(world.get("Secret", "c-ca"), "tls.key");
    for name in NAMES {
        let data = world.user_data(name);
        assert_eq!(data.contains(key.lines().nth(1).unwrap()), name != "worker", "{name}");
        let has_token = world.all("Token").iter().any(|token| data.contains(&decoded(token, "token-secret")));
        assert_ne!(has_token, data.contains("kubeadm init --config"), "{name}");
        for condition in ["Ready", "ConfigurationValid", "DataUpToDate"] {
            world.assert_condition(name, condition, "True");
        }
    }
    let writes = world.writes.len();
    NAMES.into_iter().for_each(|name| drop(world.reconcile(name)));
    assert_eq!(world.writes[writes..], [""; 0], "a settled cluster is written to");
}

#[test]
fn a_controller_that_dies_after_every_write_gets_there() {
    for version in VERSIONS {
        let mut world = new_cluster(version);
        for name in NAMES.into_iter().cycle().take(60) {
            let (mut pass, writes) = (world.start(name), world.writes.len());
            while world.writes.len() == writes && world.advance(&mut pass).is_none() {}
            play_cluster_api(&mut world);
        }
        assert!(NAMES.into_iter().all(|name| world.is_ready(name)));
        assert_all_can_boot(world);
    }
}

proptest! {
    #![proptest_config(Config { cases: 10, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    /// Two replicas work on each config, a request at a time.
    #[test]
    fn no_order_of_requests_gives_a_second_init_or_authority(moves in prop::collection::vec((0..8_usize, 0..100_u8), 300..700)) {
        let mut world = new_cluster(VERSIONS[moves.len() % 2]);
        let mut passes: [Option<Pass>; 8] = Default::default();
        for (index, dice) in moves {
            let mut pass = passes[index].take().unwrap_or_else(|| world.start(NAMES[index % 4]));
            if dice > 0 && world.advance(&mut pass).is_none() {
                passes[index] = Some(pass);
            }
            if dice > 95 {
                play_cluster_api(&mut world);
            }
            prop_assert!(world.init_machines() <= 1);
        }
        assert_all_can_boot(world);
    }
}
