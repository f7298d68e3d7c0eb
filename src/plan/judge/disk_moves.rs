//! A template's disk that a pool takes over, and the zone that a persistent disk pins.

use std::collections::HashSet;

use crate::diagnostic::{Code, Finding, Severity};
use crate::model::{Disk, DiskList, DiskMove, Fields, Lifecycle, Pool, Template};
use crate::plan::count;
use crate::plan::decide::Moves;
use crate::plan::notes::Notes;
use crate::plan::result::Action;

pub(super) fn check(rules: &Lifecycle, moves: &Moves<'_>, notes: &mut Notes) {
    let mut reported = HashSet::new();
    for alike in moves.machines.chunk_by(|a, b| a.machine.pool.id == b.machine.pool.id) {
        let Some(after) = alike.iter().find_map(|one| Some(one.counterpart?.pool)) else { continue };
        let before = alike[0].machine.pool;
        let mut replaced = alike.iter().filter(|one| one.action == Action::Replace);
        let has_disks = replaced.any(|one| one.machine.disks().iter().any(|disk| disk.is_persistent));
        notes.extend(rules.zone.filter(|_| has_disks).and_then(|field| changed_zone(field, before, after)));

        let (Some(rule), Some(pool), mut entries) = (&rules.disk_move, after.slot_pool(), None) else { continue };
        for one in alike {
            let next = one.counterpart.map_or(&[][..], |new| new.disks());
            let is_taken = |disk: &&Disk| {
                !disk.is_persistent && next.iter().any(|own| own.is_persistent && own.path() == disk.path())
            };
            for disk in one.machine.disks().iter().filter(is_taken) {
                let entries = entries.get_or_insert_with(|| pool.by_key());
                let Some(entry) = one.place.as_ref().and_then(|(_, key)| entries.get(key.as_str())) else { continue };
                for (problem, finding) in
                    check_move(rule, &rules.disk_lists[0], [before, after], &entry.unpack(), &disk.path())
                {
                    notes.extend(reported.insert((pool.name(), problem)).then_some(finding));
                }
            }
        }
    }
}

fn spec(pool: &Pool) -> Option<&Fields> {
    pool.template()?.spec()
}

fn changed_zone(field: &str, old: &Pool, new: &Pool) -> Option<Finding> {
    let (before, after) = (spec(old)?.text_at(field)?, spec(new)?.get(field)?);
    let message = format!("the persistent disks are in `{before}`, and no VM in another `{field}` can attach them");
    (after.text() != Some(before))
        .then(|| Finding::error(Code::ForbiddenChange, after.span, message).help(format!("write `{before}`")))
}

/// Each finding, after a key that tells it from those of other slots.
fn check_move(
    rule: &DiskMove,
    list: &DiskList,
    pools: [&Pool; 2],
    slot: &Fields,
    path: &str,
) -> Vec<(String, Finding)> {
    let [before, after]: [Vec<_>; 2] = pools.map(|pool| {
        let disks = spec(pool).map_or(&[][..], |spec| spec.items_at(rule.template_list)).iter();
        disks.filter(|disk| !rule.system_flag.is_some_and(|flag| disk.is_true_at(flag))).collect()
    });
    let has_path = |disk: &Fields| list.path_of(disk).as_deref() == Some(path);
    let position = before.iter().position(|disk| has_path(disk));
    let Some((position, declared)) = position.zip(slot.items_at(list.field).iter().find(|disk| has_path(disk))) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let mut refuse = |field: &str, problem: String, help: String| {
        let message = format!("the pool cannot take over {path}, which would be deleted with its VM: {problem}");
        let finding = Finding::error(Code::DiskMove, declared.get(field).unwrap_or(declared).span, message);
        found.push((format!("{path} {problem}"), finding.help(help)));
    };
    for &(old_field, field, default) in rule.alike {
        let (was, is) =
            (before[position].text_at(old_field).unwrap_or(default), declared.text_at(field).unwrap_or(default));
        if was != is && !was.is_empty() {
            refuse(
                field,
                format!("it has `{old_field}: {was}` in the template"),
                format!("write `{field}: {was}` in every slot"),
            );
        }
    }
    match position.checked_sub(after.len()).filter(|_| rule.is_by_position) {
        Some(expected) if declared.text_at(list.key) != Some(&expected.to_string()) => refuse(
            list.key,
            format!(
                "it is disk {} of the VM, and the template keeps {}",
                position + 2,
                count(after.len(), "data disk")
            ),
            format!("write `{}: {expected}` in every slot", list.key),
        ),
        None if rule.is_by_position => refuse(
            list.key,
            "the template keeps disks that come after it".to_owned(),
            "only the last disks of a template can move; move the later ones too".to_owned(),
        ),
        _ => {}
    }
    let names = pools.map(|pool| pool.template().map(Template::name));
    let (severity, message, help) = match (rule.is_by_position, names[0] == names[1]) {
        _ if !found.is_empty() => return found,
        (true, false) => (
            Severity::Error,
            "the provider takes a disk over only once the running machines' template has dropped it",
            "first drop it from that template in place, and roll in a later change",
        ),
        (false, true) => (
            Severity::Warning,
            "the provider takes a disk over only when the machine is replaced",
            "drop it from a copy of the template under a new name, and point at the copy",
        ),
        _ => {
            let message = format!("{path} moves from the template into the pool, and keeps its data");
            let note = Finding::note(Code::DiskMove, declared.span, message)
                .help("check that each disk's phase is Attached, and never Error");
            return vec![(path.to_owned(), note)];
        }
    };
    vec![(
        path.to_owned(),
        Finding::new(severity, Code::DiskMove, declared.span, format!("{path} does not move: {message}")).help(help),
    )]
}
