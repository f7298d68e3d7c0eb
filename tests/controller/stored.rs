//! What the first release left in management clusters, which every later one must recognise. Never edit the fixtures.

use serde_json::Value;

use crate::server::{World, decoded};

/// Objects keep their UIDs, which owner references name.
fn restored(objects: &str) -> World {
    let mut world = World::new();
    for object in serde_json::from_str::<Vec<Value>>(objects).unwrap() {
        let key = [&object["kind"], &object["metadata"]["name"]].map(|part| part.as_str().unwrap().to_owned());
        world.objects.insert(key.into(), object);
    }
    world
}

#[test]
fn a_data_secret_gives_its_token_and_is_not_written_again() {
    let mut world = restored(include_str!("../fixtures/format-1/controller/worker.json"));
    assert_eq!(world.reconcile("w").reason(), "Available");
    world.assert_condition("w", "DataUpToDate", "True");
    let (token, registered) = (decoded(world.get("Secret", "w"), "join-token"), &world.all("Token")[0]);
    assert_eq!(token, format!("{}.{}", decoded(registered, "token-id"), decoded(registered, "token-secret")));
    assert!(!world.writes.iter().any(|write| write.contains(" Secret/")), "{:?}", world.writes);
}

#[test]
fn the_lock_the_keys_and_the_wait_for_a_slot_are_taken_up() {
    let mut world = restored(include_str!("../fixtures/format-1/controller/awaiting-slot.json"));
    assert_eq!(world.reconcile("cp-2").message(), "Machine `cp-1` is initialising the control plane");
    assert_eq!(world.reconcile("cp-1").reason(), "Available");
    assert_eq!(world.init_machines(), 1);
    assert_eq!(
        world.writes.iter().filter(|write| write.starts_with("Create")).collect::<Vec<_>>(),
        ["Create Secret/cp-1"]
    );
}
