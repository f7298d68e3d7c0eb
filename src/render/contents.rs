//! A host as a list for people to read.

use crate::diagnostic::{Sources, Span};
use crate::host::{Command, Host};
use crate::model::{Disk, DiskLocation, ExtraKind, Machine, Nic};
use crate::secrets::mask_url;

/// What sort of thing an [`Item`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ItemKind {
    /// The host name.
    Hostname,
    /// A network interface.
    Nic,
    /// A data disk, partition table, filesystem or mount.
    Disk,
    /// An account.
    User,
    /// The time servers.
    Ntp,
    /// A file, directory or link.
    File,
    /// A systemd unit that the userdata names as one, and not as a file.
    Unit,
    /// More userdata, which the node fetches.
    Config,
    /// Any other setting, by its name alone.
    Setting,
    /// A command that runs early in every boot.
    BootCommand,
    /// A command of the bootstrap, which runs once.
    Command,
}

/// One thing that lands on a node. [`Machine::contents`](crate::Machine::contents) and
/// [`Inspection::items`](crate::Inspection::items) give them.
#[derive(Clone, Debug)]
pub struct Item {
    pub(crate) kind: ItemKind,
    pub(crate) name: String,
    pub(crate) detail: String,
    pub(crate) content: Option<Vec<u8>>,
    pub(crate) field: &'static str,
    pub(crate) position: Option<(String, usize)>,
}

impl Item {
    /// What sort of thing it is.
    pub fn kind(&self) -> ItemKind {
        self.kind
    }

    /// A file's path, a command's text, or the name of anything else.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A few words more, for people: a mode, an address, a size.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// A file's or unit's content. A later item with the same path is appended to it.
    pub fn content(&self) -> Option<&[u8]> {
        self.content.as_deref()
    }

    /// The field, or the object, that asked for it.
    pub fn field(&self) -> &str {
        self.field
    }

    /// The file and line where that is written.
    pub fn position(&self) -> Option<(&str, usize)> {
        self.position.as_ref().map(|(file, line)| (file.as_str(), *line))
    }
}

pub(super) fn list(machine: Machine<'_>, host: &Host<'_>, sources: &Sources) -> Vec<Item> {
    let item = |kind, name: &str, detail: String, field, span: Span| {
        let position = sources.position(span).map(|(file, line)| (file.to_owned(), line));
        Item { kind, name: name.to_owned(), detail, content: None, field, position }
    };
    let command = |kind, command: &Command<'_>| {
        item(
            kind,
            &String::from_utf8_lossy(command.text.as_bytes()),
            String::new(),
            command.origin.field,
            command.origin.span,
        )
    };
    let (setup, own) = (host.disk_setup, machine.member.name.span);
    let mut items = Vec::new();
    items.extend(host.hostname.map(|name| {
        item(ItemKind::Hostname, name.short(), name.fqdn().unwrap_or_default().to_owned(), "hostname", own)
    }));
    for nic in host.nics {
        items.push(item(
            ItemKind::Nic,
            nic.name.as_str(),
            describe_nic(nic),
            "network",
            nic.addresses.first().map_or(own, |first| first.span),
        ));
    }
    for disk in machine.slot().into_iter().flat_map(|slot| &slot.disks) {
        items.push(item(
            ItemKind::Disk,
            disk.mount_path().unwrap_or(disk.name.as_str()),
            describe_disk(disk),
            "disks",
            disk.span,
        ));
    }
    items.extend(
        setup
            .partitions
            .iter()
            .map(|table| item(ItemKind::Disk, &table.device, "partition table".to_owned(), "diskSetup", table.span)),
    );
    items.extend(
        setup
            .filesystems
            .iter()
            .map(|entry| item(ItemKind::Disk, &entry.device, entry.kind.to_string(), "diskSetup", entry.span)),
    );
    items.extend(setup.mounts.iter().map(|mount| {
        item(ItemKind::Disk, mount.target().unwrap_or("none"), mount.source().to_owned(), "mounts", mount.span)
    }));
    for account in &host.accounts {
        let detail = format!("SSH keys: {}", account.ssh_keys.len());
        items.push(item(ItemKind::User, account.user.name.as_str(), detail, "users", account.user.span));
    }
    items.extend(host.ntp.map(|ntp| {
        let servers: Vec<_> = ntp.servers.iter().map(|server| server.as_str()).collect();
        item(ItemKind::Ntp, if ntp.is_enabled { "enabled" } else { "disabled" }, servers.join(", "), "ntp", ntp.span)
    }));
    for file in &host.files {
        let detail =
            format!("{} {}{}", file.mode, file.owner.names().join(":"), if file.append { ", appended" } else { "" });
        let listed = item(ItemKind::File, &file.path, detail, file.origin.field, file.origin.span);
        items.push(Item { content: Some(file.content.as_bytes().to_vec()), ..listed });
    }
    for extra in machine.pool.bootstrap.ignition_extras.iter().flat_map(|extras| &extras.entries) {
        let (kind, name) = match extra.kind {
            ExtraKind::Path => (ItemKind::File, extra.name.clone()),
            ExtraKind::Unit => (ItemKind::Unit, extra.name.clone()),
            ExtraKind::Account => (ItemKind::User, extra.name.clone()),
            ExtraKind::Disk => (ItemKind::Disk, extra.name.clone()),
            ExtraKind::Config => (ItemKind::Config, mask_url(&extra.name)),
        };
        items.push(item(kind, &name, extra.detail.clone(), "additionalConfig", extra.span));
    }
    items.sort_by_key(|item| item.kind as u8);
    items.extend(host.boot_commands.iter().map(|one| command(ItemKind::BootCommand, one)));
    items.extend(host.commands.iter().map(|one| command(ItemKind::Command, one)));
    items
}

fn describe_nic(nic: &Nic) -> String {
    let leases = [(&nic.dhcp4, "DHCPv4"), (&nic.dhcp6, "DHCPv6")].into_iter().filter(|(dhcp, _)| dhcp.is_some());
    let gateways =
        nic.routes.iter().filter(|route| route.to.prefix_len() == 0).map(|route| format!("via {}", route.via));
    let parts =
        nic.addresses.iter().map(ToString::to_string).chain(leases.map(|(_, name)| name.to_owned())).chain(gateways);
    parts.collect::<Vec<_>>().join(", ")
}

fn describe_disk(disk: &Disk) -> String {
    let mut parts = vec![match &disk.location {
        DiskLocation::Serial(serial) => format!("serial {serial}"),
        DiskLocation::Scsi { unit, .. } => format!("SCSI unit {unit}"),
        DiskLocation::Path(path) => path.to_string(),
    }];
    parts.extend(disk.size.map(|size| format!("{size}G")));
    parts.push(disk.volume.as_ref().map_or("raw", |volume| volume.filesystem.as_str()).to_owned());
    parts.extend(disk.is_persistent.then(|| "persistent".to_owned()));
    parts.extend(disk.volume.as_ref().filter(|volume| volume.wipe).map(|_| "wiped".to_owned()));
    parts.join(", ")
}
