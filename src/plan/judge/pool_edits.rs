//! Edits to a provider's pools that it refuses.

use std::collections::BTreeMap;

use super::forbidden::refusal;
use crate::diagnostic::Span;
use crate::model::{DiskList, Fields, Fixed, Shape};
use crate::plan::inventory::{Inventory, Side};
use crate::plan::notes::Notes;
use crate::plan::some_of;
use crate::slots::SlotPhase;

pub(super) fn check(inventory: &Inventory<'_>, new: Side<'_>, notes: &mut Notes) {
    let in_use = inventory.slots_in_use();
    // By message, so that one edit to every slot is one error.
    let mut refusals: BTreeMap<(String, &str), (Span, Vec<&str>)> = BTreeMap::new();
    for before in inventory.old_slot_pools() {
        let (name, rules) = (before.name(), before.lifecycle);
        let Some(after) = new.objects.slot_pool(before) else {
            if before.slots().any(|(key, _)| in_use.contains(&(name, key))) {
                let help = "keep it until its machines are gone, and remove it in a later change; another pool shares \
                    none of its disks";
                notes.report_past(refusal(
                    before.span(),
                    format!("the pool `{name}` is removed while it is in use"),
                    help,
                ));
            }
            continue;
        };
        let (slots, seen) = (after.by_key(), inventory.state.and_then(|state| state.slots_of(before)));
        for (key, entry) in before.slots().filter(|(key, entry)| slots.get(key).is_none_or(|own| !own.same_as(entry))) {
            let is_released =
                seen.and_then(|seen| seen.slot(key)).is_some_and(|slot| slot.phase() == SlotPhase::Released);
            let is_held = is_released || in_use.contains(&(name, key));
            let mut refuse =
                |span, problem: String, help| refusals.entry((problem, help)).or_insert((span, Vec::new())).1.push(key);
            match slots.get(key) {
                None if is_held => refuse(
                    after.span(),
                    format!("the pool `{name}` drops a slot that is in use, or changes its `{}`", before.key.field()),
                    "a slot's disks go by that field; put it back, add the new slot beside it, and remove it once it \
                     is free",
                ),
                None => {}
                Some(next) => {
                    let [entry, next] = &[entry, next].map(|slot| slot.unpack());
                    for path in rules.fixed_addresses.iter().filter(|_| is_held) {
                        if let Some(span) = changed_address(entry, next, path) {
                            let help =
                                "change it back; add a slot with the new address, and remove this one once it is free";
                            refuse(span, format!("`{path}` cannot change in a slot that is in use"), help);
                        }
                    }
                    for list in rules.disk_lists.iter().filter(|_| is_held || rules.fixes_idle_disks) {
                        for (span, problem) in changed_disks(list, entry, next) {
                            refuse(
                                span,
                                problem,
                                "change it back: the provider refuses this, and no flag overrides it; a further disk \
                                 may be added",
                            );
                        }
                    }
                }
            }
        }
    }
    for ((problem, help), (span, keys)) in refusals {
        notes.report(refusal(span, format!("{problem}: {}", some_of(keys, 4)), help));
    }
}

/// A list on the way stands for its first item, which is the primary NIC.
fn changed_address(old: &Fields, new: &Fields, path: &str) -> Option<Span> {
    fn find<'r>(slot: &'r Fields, path: &str) -> Option<&'r Fields> {
        path.split('.').try_fold(slot, |node, key| match node.items() {
            Some(items) if key == "primary" => items.first(),
            Some(items) => items.first()?.get(key),
            None => node.get(key),
        })
    }
    let [before, after] = [old, new].map(|slot| find(slot, path));
    let text = |node: Option<&Fields>| node.and_then(Fields::text).unwrap_or_default().trim().to_ascii_lowercase();
    (text(before) != text(after)).then(|| after.unwrap_or(new).span)
}

fn changed_disks(list: &DiskList, old: &Fields, new: &Fields) -> Vec<(Span, String)> {
    let mut found = Vec::new();
    for before in old.items_at(list.field) {
        let key = before.text_at(list.key);
        let name = list.path_of(before).unwrap_or_else(|| format!("`{}: {}`", list.key, key.unwrap_or_default()));
        let Some(after) = new.items_at(list.field).iter().find(|disk| disk.text_at(list.key) == key) else {
            found.push((
                new.span,
                format!("the disk {name} cannot be removed from `{}`, or given another `{}`", list.field, list.key),
            ));
            continue;
        };
        for fixed in list.fixed {
            let value = |disk: &Fields, field, default: &str| match disk.get(field).map(Shape::of_node) {
                Some(Shape::Text(text)) if !text.trim().is_empty() => Shape::Text(text.trim().to_owned()),
                Some(Shape::List(items)) if !items.is_empty() => Shape::List(items),
                _ => Shape::Text(default.to_owned()),
            };
            let (field, differs) = match *fixed {
                Fixed::Value(field, default) => (field, value(before, field, default) != value(after, field, default)),
                Fixed::MountPath => (list.mount_path, list.path_of(before) != list.path_of(after)),
                Fixed::WhileSet(field) => {
                    (field, before.text_at(field).zip(after.text_at(field)).is_some_and(|(a, b)| a != b))
                }
            };
            found.extend(differs.then(|| {
                (after.get(field).unwrap_or(after).span, format!("`{field}` of the disk {name} cannot change"))
            }));
        }
    }
    found
}
