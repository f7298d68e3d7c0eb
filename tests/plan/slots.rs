//! The slot and disk state machines, as a provider's controller calls them.

use std::time::Duration;

use capiler::slots::*;

use crate::support::now;

const DAY: Duration = Duration::from_secs(24 * 3600);

fn pool(retention: Retention) -> Pool {
    Pool::new(retention, ["a", "b", "c"].map(|key| Slot::new(key).with_disks(vec![Disk::new("data")])))
}

fn claim(pool: &mut Pool, machine: &str) -> Result<String, Refusal> {
    pool.claim(&Request::new("md", &Holder::new(machine))).map(|slot| slot.key().to_owned())
}

fn disk<'p>(pool: &'p Pool, key: &str) -> &'p Disk {
    &pool.slot(key).unwrap().disks()[0]
}

fn failures(pool: &Pool, faults: &[Fault]) -> Vec<String> {
    pool.conditions(faults).iter().filter_map(|one| Some(format!("{} {}", one.name(), one.failure()?))).collect()
}

/// A pool whose slot `a` has had a machine with a disk, and is released.
fn released() -> Pool {
    let mut pool = pool(Retention::For(DAY));
    claim(&mut pool, "m").unwrap();
    pool.record("a", "data", DiskEvent::Requested(Some(1)), now()).unwrap();
    pool.observe("a", &[SeenDisk::new("[ds] a.vmdk", Some(1), Some("uuid".into()))]).unwrap();
    assert_eq!(pool.release("a", &Holder::new("m"), now()), Err(Refusal::DisksStillAttached));
    pool.record("a", "data", DiskEvent::Detached, now()).unwrap();
    pool.release("a", &Holder::new("m"), now()).unwrap();
    pool
}

#[test]
fn a_machine_gets_its_own_slot_then_a_released_one_then_an_available_one() {
    let mut pool = pool(Retention::For(DAY));
    assert_eq!(["m1", "m2", "m1"].map(|machine| claim(&mut pool, machine).unwrap()), ["a", "b", "a"]);
    claim(&mut pool, "m3").unwrap();
    assert_eq!(claim(&mut pool, "m4"), Err(Refusal::NoAvailableSlots));
    assert_eq!(pool.claim(&Request::new("other", &Holder::new("m5"))).err(), Some(Refusal::PoolBoundToOtherConsumer));

    let mut pool = Pool::new(Retention::For(DAY), [Slot::new("a"), Slot::new("b").with_phase(SlotPhase::Released)]);
    assert_eq!(claim(&mut pool, "m").unwrap(), "b");
}

#[test]
fn there_is_no_fallback_to_another_datacenter() {
    let mut pool = Pool::new(
        Retention::WithSlot,
        [("a", "east"), ("b", "west")].map(|(key, place)| Slot::new(key).with_datacenter(Some(place.into()))),
    );
    let [one, two] = ["m1", "m2"].map(Holder::new);
    assert!(pool.claim(&Request::new("md", &one).in_datacenter("west").in_datacenter("east")).is_err());
    assert_eq!(pool.claim(&Request::new("md", &one).in_datacenter("west")).unwrap().key(), "b");
    assert_eq!(pool.claim(&Request::new("other", &two).in_datacenter("west")).err(), Some(Refusal::NoAvailableSlots));
}

#[test]
fn only_the_holder_releases_a_slot() {
    let (mut pool, with_uid) = (pool(Retention::WithSlot), |uid: &str| Holder::new("m").with_uid(Some(uid.into())));
    pool.claim(&Request::new("md", &with_uid("1"))).unwrap();
    assert_eq!(pool.release("a", &with_uid("2"), now()), Err(Refusal::NotHolder));
    pool.release("a", &with_uid("1"), now()).unwrap();
    assert_eq!((pool.counters().available(), pool.reclaim(now() + DAY * 999)), (3, vec![]));
}

#[test]
fn a_released_slots_disk_is_deleted_after_the_delay_and_leaves_a_tombstone() {
    let (mut pool, later) = (released(), now() + DAY);
    let due = vec![("a".to_owned(), "data".to_owned())];
    assert_eq!((pool.counters().total(), pool.counters().available(), pool.counters().allocated()), (3, 2, 0));
    assert_eq!((pool.reclaim(later - Duration::from_secs(1)), pool.reclaim(later)), (vec![], due.clone()));

    pool.record("a", "data", DiskEvent::StillAttached, later).unwrap();
    assert_eq!(failures(&pool, &[]), ["PersistentDisksReady DiskStillAttached", "Ready DiskStillAttached"]);
    assert_eq!(claim(&mut pool.clone(), "next").unwrap(), "b");
    assert_eq!(
        (pool.reclaim(later + Duration::from_secs(29)), pool.reclaim(later + Duration::from_secs(30))),
        (vec![], due)
    );
    assert_eq!(pool.record("a", "data", DiskEvent::Deleting(None), later), Err(Refusal::WrongPhase));

    for event in [DiskEvent::Detached, DiskEvent::Deleting(Some("task-1".into())), DiskEvent::Failed("busy".into())] {
        pool.record("a", "data", event, later).unwrap();
    }
    assert_eq!(
        (disk(&pool, "a").retry_after(), &failures(&pool, &[])[0][21..]),
        (Some(later + Duration::from_secs(60)), "ReclaimFailed")
    );
    pool.record("a", "data", DiskEvent::Deleted, later).unwrap();
    pool.reclaim(later);
    let record = disk(&pool, "a");
    assert_eq!(
        (record.phase(), record.path(), record.uuid(), record.owner().map(Holder::name)),
        (Some(DiskPhase::Reclaimed), None, None, Some("m"))
    );
    assert_eq!((pool.counters().available(), pool.consumer()), (3, None));
}

#[test]
fn a_successor_takes_the_disk_over_and_it_never_falls_back() {
    let mut pool = released();
    assert_eq!(pool.record("a", "data", DiskEvent::Attached, now()), Err(Refusal::WrongPhase));
    claim(&mut pool, "next").unwrap();
    pool.record("a", "data", DiskEvent::Requested(Some(5)), now()).unwrap();
    assert_eq!((disk(&pool, "a").phase(), disk(&pool, "a").unit()), (Some(DiskPhase::Available), Some(1)));
    assert_eq!(pool.record("a", "data", DiskEvent::Deleting(None), now()), Err(Refusal::WrongPhase));
    assert!(pool.reclaim(now() + DAY * 2).is_empty());
    for event in [DiskEvent::Attaching, DiskEvent::Attached, DiskEvent::Detaching, DiskEvent::Failed("stuck".into())] {
        pool.record("a", "data", event, now()).unwrap();
    }
    assert_eq!(disk(&pool, "a").owner(), Some(&Holder::new("next")));
    assert_eq!(pool.release("a", &Holder::new("next"), now()), Err(Refusal::DisksStillAttached));
}

#[test]
fn disks_match_by_path_before_unit() {
    let disks = vec![
        Disk::new("new").with_unit(Some(1)),
        Disk::new("moved").with_unit(Some(2)).with_path(Some("old.vmdk".into())),
        Disk::new("third").with_unit(Some(3)),
    ];
    let mut pool = Pool::new(Retention::WithSlot, [Slot::new("a").with_disks(disks)]);
    claim(&mut pool, "m").unwrap();
    pool.observe(
        "a",
        &[
            SeenDisk::new("old.vmdk", Some(1), None),
            SeenDisk::new("x.vmdk", Some(2), None),
            SeenDisk::new("z.vmdk", Some(3), None),
        ],
    )
    .unwrap();
    assert_eq!(
        pool.slots()[0].disks().iter().map(Disk::path).collect::<Vec<_>>(),
        [None, Some("old.vmdk"), Some("z.vmdk")]
    );
    assert_eq!(failures(&pool, &[])[0], "PersistentDisksReady DisksProvisioning");
}

#[test]
fn a_full_pool_is_ready_and_the_first_fault_is_the_reason() {
    let full = |phase| Pool::new(Retention::For(DAY), [Slot::new("a").with_phase(phase)]);
    assert_eq!(failures(&full(SlotPhase::InUse), &[]), ["SlotAvailable AllSlotsInUse"]);
    assert_eq!(
        failures(
            &full(SlotPhase::Released),
            &[Fault::DuplicateAddress, Fault::DuplicateHostname, Fault::ClusterNotFound]
        ),
        [
            "ClusterRefReady ClusterNotFound",
            "MembersUnique DuplicateHostname",
            "SlotAvailable WaitingForReclaim",
            "Ready ClusterNotFound"
        ]
    );
}

#[test]
fn legacy_fields_make_records_but_never_raise_a_deleted_disk() {
    let written = || {
        ["dead", "live", "bare"].map(|name| Disk::new(name).with_path((name != "bare").then(|| format!("{name}.vmdk"))))
    };
    let slot = |phase| {
        let records =
            vec![Disk::new("dead").with_phase(Some(DiskPhase::Reclaimed)), Disk::new("live"), Disk::new("bare")];
        Slot::new("a")
            .with_phase(phase)
            .with_holder(Some(Holder::new("m")))
            .with_disks(records)
            .with_legacy_disks(written())
    };
    let phases =
        |slot: &Slot| slot.disks().iter().map(|disk| disk.phase().map_or("", DiskPhase::name)).collect::<Vec<_>>();
    assert_eq!(phases(&slot(SlotPhase::InUse)), ["Reclaimed", "Attached", ""]);
    assert_eq!(slot(SlotPhase::InUse).with_legacy_disks(written()), slot(SlotPhase::InUse));

    let (idle, running) = (slot(SlotPhase::Released), LegacyReclaim::Running(Some("task-7".into())));
    assert_eq!(phases(&idle.clone().with_legacy_reclaim(Some("other.vmdk"), &running)), ["Reclaimed", "Available", ""]);
    assert_eq!(idle.clone().with_legacy_reclaim(Some("live.vmdk"), &running).disks()[1].task(), Some("task-7"));
    assert_eq!(phases(&idle.with_legacy_reclaim(None, &LegacyReclaim::Failed(None, None))), ["Reclaimed", "Error", ""]);
}
