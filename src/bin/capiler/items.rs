//! What lands on a node, as `show` and `inspect` print it.

use capiler::{Item, ItemKind};
use serde_json::{Value, json};

use crate::failure::{Failure, Outcome};

/// Longer names are cut, so that one long command does not push every origin off the screen.
const NAME_WIDTH: usize = 72;
/// A longer detail pushes only its own line.
const DETAIL_WIDTH: usize = 32;

/// A file's content, a unit's by its name or its path, or all the commands of a field such as `runcmd`.
pub fn file(items: &[Item], path: &str, owner: &str) -> Outcome<Vec<u8>> {
    let is_command =
        |item: &&Item| matches!(item.kind(), ItemKind::Command | ItemKind::BootCommand) && item.field() == path;
    let commands: String =
        items.iter().filter(is_command).map(|item| format!("{}\n", item.name().trim_end())).collect();
    if !commands.is_empty() {
        return Ok(commands.into());
    }
    let is_unit = |item: &Item| path.strip_prefix("/etc/systemd/system/") == Some(item.name());
    let named: Vec<_> = items.iter().filter(|item| item.name() == path || is_unit(item)).collect();
    let parts: Vec<_> = named.iter().filter_map(|item| item.content()).collect();
    match (named.is_empty(), parts.is_empty()) {
        (true, _) => Err(Failure::Usage(format!("{owner} has no file {path}; leave `--file` out to list its files"))),
        (false, true) => Err(Failure::Usage(format!("{owner} names {path}, but does not hold its content"))),
        (false, false) => Ok(parts.concat()),
    }
}

/// The kind's name in JSON, and its heading.
fn names(kind: ItemKind) -> (&'static str, &'static str) {
    match kind {
        ItemKind::Hostname => ("hostname", "Host name"),
        ItemKind::Nic => ("nic", "Network"),
        ItemKind::Disk => ("disk", "Disks"),
        ItemKind::User => ("user", "Users"),
        ItemKind::Ntp => ("ntp", "Time"),
        ItemKind::File => ("file", "Files"),
        ItemKind::Unit => ("unit", "Units"),
        ItemKind::Config => ("config", "Fetched userdata"),
        ItemKind::BootCommand => ("boot-command", "Commands in every boot"),
        ItemKind::Command => ("command", "Commands in the first boot"),
        _ => ("setting", "Other settings"),
    }
}

pub fn table(heading: &str, items: &[Item]) -> String {
    let mut text = shortened(heading, usize::MAX) + "\n";
    for group in items.chunk_by(|a, b| a.kind() == b.kind()) {
        text.extend(["\n", names(group[0].kind()).1, "\n"]);
        let name_width = group.iter().map(|item| shortened(item.name(), NAME_WIDTH).chars().count()).max().unwrap_or(0);
        let detail_width =
            group.iter().map(|item| item.detail().len()).filter(|&width| width <= DETAIL_WIDTH).max().unwrap_or(0);
        for item in group {
            let position = item.position().map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
            let (name, detail) = (shortened(item.name(), NAME_WIDTH), shortened(item.detail(), usize::MAX));
            text += &format!("  {name:name_width$}  {detail:detail_width$}  {}{position}\n", item.field());
        }
    }
    text
}

/// Up to the first control character too, so that userdata cannot drive the terminal.
fn shortened(name: &str, width: usize) -> String {
    let name = name.trim_end();
    let shown: String = name.chars().take_while(|character| !character.is_control()).take(width).collect();
    if shown.len() < name.len() { shown + "…" } else { shown }
}

pub fn to_json(mut listing: Value, items: &[Item]) -> String {
    let item = |item: &Item| {
        let (file, line) = item.position().unzip();
        json!({"kind": names(item.kind()).0, "name": item.name(), "detail": item.detail(), "field": item.field(), "file": file, "line": line})
    };
    (listing["formatVersion"], listing["items"]) = (1.into(), items.iter().map(item).collect());
    format!("{listing:#}\n")
}
