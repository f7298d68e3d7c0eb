//! `capiler show`.

use capiler::{Item, ItemKind, Machine, compile};
use serde_json::json;

use crate::arguments::{Output, Show};
use crate::console::{Console, print};
use crate::failure::{Failure, Outcome};
use crate::input;

/// Longer names are cut, so that one long command does not push every origin off the screen.
const NAME_WIDTH: usize = 72;

pub fn run(arguments: &Show, console: &mut Console) -> Outcome {
    let sources = input::manifests(&arguments.manifests.paths, arguments.manifests.vars.as_deref(), None)?;
    let model = compile(sources, &arguments.manifests.options(arguments.format))?;
    console.report(model.report().clone());
    let machine = input::machine(&model, &arguments.machine)?;
    let items = machine.contents();
    match (&arguments.file, console.output) {
        (Some(path), _) => print(file(&items, path, &machine)?),
        (None, Output::Json) => print(to_json(&items, &machine)),
        (None, _) => print(table(&items, &machine)),
    }
}

fn file(items: &[Item], path: &str, machine: &Machine<'_>) -> Outcome<Vec<u8>> {
    let parts: Vec<_> = items.iter().filter(|item| item.name() == path).filter_map(Item::content).collect();
    if parts.is_empty() {
        return Err(Failure::Usage(format!(
            "{} gets no file {path}; leave `--file` out to list its files",
            machine.name()
        )));
    }
    Ok(parts.concat())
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
        _ => ("other", "Other"),
    }
}

fn table(items: &[Item], machine: &Machine<'_>) -> String {
    let (role, format) = (machine.role().name(), machine.format().name());
    let mut text =
        format!("{}: {role}, {format}, in pool {} of {}\n", machine.name(), machine.pool(), machine.cluster());
    for group in items.chunk_by(|a, b| a.kind() == b.kind()) {
        text.extend(["\n", names(group[0].kind()).1, "\n"]);
        let name_width = group.iter().map(|item| shortened(item.name()).chars().count()).max().unwrap_or(0);
        let detail_width = group.iter().map(|item| item.detail().len()).max().unwrap_or(0);
        for item in group {
            let position = item.position().map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
            let (name, detail) = (shortened(item.name()), item.detail());
            text += &format!("  {name:name_width$}  {detail:detail_width$}  {}{position}\n", item.field());
        }
    }
    text
}

fn shortened(name: &str) -> String {
    let name = name.trim_end();
    let shown: String = name.chars().take_while(|character| !character.is_control()).take(NAME_WIDTH).collect();
    if shown.len() < name.len() { shown + "…" } else { shown }
}

fn to_json(items: &[Item], machine: &Machine<'_>) -> String {
    let item = |item: &Item| {
        let (file, line) = item.position().unzip();
        json!({"kind": names(item.kind()).0, "name": item.name(), "detail": item.detail(), "field": item.field(), "file": file, "line": line})
    };
    let listing = json!({
        "formatVersion": 1,
        "cluster": machine.cluster(),
        "name": machine.name(),
        "role": machine.role().name(),
        "format": machine.format().name(),
        "items": items.iter().map(item).collect::<Vec<_>>(),
    });
    format!("{listing:#}\n")
}
