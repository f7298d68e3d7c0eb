//! The script that sets a slot's data disks up, and the units that wait for it.

mod pod_logs;
mod row;

use minijinja::context;
use serde::Serialize;

use self::row::Row;
use super::builder::Builder;
use super::template::{fixed, render_shared};
use super::{Host, Origin, listing};
use crate::model::{Machine, Mode, PlatformKind};

/// Users' commands run it by this name.
const SCRIPT: &str = "/etc/disk-setup.sh";

#[derive(Serialize)]
struct Script<'m> {
    guarded: bool,
    is_stock: bool,
    pod_logs: Option<String>,
    disks: Vec<Row<'m>>,
}

pub(super) fn add(builder: &mut Builder<'_, '_>) {
    let mut disks: Vec<_> = builder.host.disks.iter().collect();
    // A directory is mounted before any below it.
    disks.sort_by_key(|disk| disk.mount_path().map(|path| path.matches('/').count()));
    let (pod_logs, logs_span) = pod_logs::target(&builder.machine.pool.platform.pod_logs, builder.host.disks);
    let of_disks = disks.iter().map(|disk| disk.span).min().map(|span| Origin::new("disks", span));
    let Some(origin) = of_disks.or(logs_span.map(|span| Origin::new("podLogsPath", span))) else { return };

    let (guarded, is_stock) = (builder.is_guarded(), builder.machine.pool.platform.kind == PlatformKind::Stock);
    let script = Script { guarded, is_stock, pod_logs, disks: disks.into_iter().map(Row::new).collect() };
    builder.add_text(SCRIPT, render_shared("disk-setup.sh", script), Mode::PROGRAM, origin);
    builder.add_enabled_unit(
        "capiler-disks.service",
        render_shared("capiler-disks.service", context! { guarded }),
        origin,
    );
    for service in ["containerd", "kubelet"] {
        builder.add_unit(&format!("{service}.service.d/10-capiler-disks.conf"), fixed!("wait-for-disks.conf"), origin);
    }
    builder.needs.disks = true;
}

/// The disks that a plain VM is made with, where a script of the user's leaves no word of them in the userdata.
pub(crate) fn unscripted_disks<'h>(machine: Machine<'_>, host: &'h Host<'_>) -> impl Iterator<Item = String> + use<'h> {
    let is_scripted = host.files.iter().any(|file| file.is_generated && file.path == SCRIPT);
    let is_listed = !is_scripted && machine.pool.platform.kind == PlatformKind::Stock;
    host.disks.iter().filter(move |_| is_listed).map(|disk| listing::disk(disk).text())
}
