//! A [`Host`] as cloud-config.

pub(crate) mod seed;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Placed, gzip};
use crate::host::{Account, Command, Content, File, Host, Timing};
use crate::manifest::kubeadm::TableType;
use crate::model::{Filesystem, PartitionTable, Placement, partition_path};
use crate::yaml::{Map, Value, append_documents, fits_block, has_jinja_marker, write_document};

pub(super) fn write(host: &Host<'_>) -> String {
    let scripts = host.boot_commands.iter().chain(&host.commands).map(|command| &command.text);
    let accounts = host.accounts.iter().flat_map(|account| account.ssh_keys.iter().chain(&account.gecos));
    let mut texts = host.files.iter().map(|file| &file.content).chain(scripts).chain(accounts);
    let is_template = host.has_jinja_paths || texts.any(|content| matches!(content, Content::Jinja(_)));

    let mut config = Map::new();
    if let Some(hostname) = host.hostname {
        // The defaults differ between distributions.
        config = (config.with("hostname", hostname.short()).with("fqdn", hostname.fqdn()))
            .with("prefer_fqdn_over_hostname", false)
            .with("preserve_hostname", false)
            .with("manage_etc_hosts", host.owns_hosts_file.then_some(false));
    }
    let disks = &*host.disk_setup;
    let config = config
        .with("bootcmd", commands(&host.boot_commands))
        .with("write_files", host.files.iter().map(|entry| file(host, entry, is_template)).collect::<Value<'_>>())
        .with(
            "disk_setup",
            disks.partitions.iter().map(|table| (&table.device, partition_table(table))).collect::<Map<'_>>(),
        )
        .with("fs_setup", disks.filesystems.iter().map(filesystem).collect::<Value<'_>>())
        .with(
            "mounts",
            disks.mounts.iter().map(|mount| mount.columns.iter().collect::<Value<'_>>()).collect::<Value<'_>>(),
        )
        .with("users", host.accounts.iter().map(account).collect::<Value<'_>>())
        .with("ntp", ntp(host))
        .with("runcmd", commands(&host.commands));
    let content: usize = host.files.iter().map(|file| file.content.as_bytes().len() + 128).sum();
    let mut text = String::with_capacity(content + content / 4 + 1024);
    text += if is_template { "## template: jinja\n#cloud-config\n" } else { "#cloud-config\n" };
    append_documents(text, &[config])
}

fn ntp<'h>(host: &Host<'h>) -> Option<Map<'h>> {
    let servers = host.ntp?.servers.iter().map(|server| server.as_str());
    Some(Map::new().with("enabled", host.ntp?.is_enabled).with("servers", servers.collect::<Value<'_>>()))
}

/// A configuration for cloud-init's `ntp` module alone. It is empty if there is nothing for that.
pub(crate) fn time_servers(host: &Host<'_>) -> String {
    ntp(host).map(|ntp| write_document(&Map::new().with("ntp", ntp))).unwrap_or_default()
}

fn text<'h>(content: &'h Content<'_>) -> Value<'h> {
    match content {
        Content::Jinja(text) => Value::Template(text.as_ref().into()),
        Content::Text(text) => text.as_ref().into(),
        Content::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

fn commands<'h>(commands: &'h [Command<'_>]) -> Value<'h> {
    commands.iter().map(|command| text(&command.text)).collect()
}

fn file<'h>(host: &Host<'_>, file: &'h File<'_>, is_template: bool) -> Map<'h> {
    let bytes = file.content.as_bytes();
    // Base64 also shields from Jinja after a provider has parsed the document and written it again.
    let is_readable = |text: &&str| fits_block(text) && !(is_template && has_jinja_marker(text));
    let as_text = if let Content::Text(text) = &file.content { Some(&**text) } else { str::from_utf8(bytes).ok() };
    let (encoding, content) = match as_text.filter(is_readable) {
        _ if matches!(file.content, Content::Jinja(_)) => (None, text(&file.content)),
        _ if file.compress => (Some("gz+b64"), BASE64_STANDARD.encode(gzip(bytes)).into()),
        Some(text) => (None, text.into()),
        None => (Some("b64"), BASE64_STANDARD.encode(bytes).into()),
    };
    let placed = Placed::new(file);
    let expands_path = host.has_jinja_paths && !file.is_generated && has_jinja_marker(placed.path);
    Map::new()
        .with("path", if expands_path { Value::Template(placed.path.into()) } else { placed.path.into() })
        .with("permissions", placed.mode.to_string())
        .with("owner", placed.owner.map(|owner| owner.names().join(":")))
        .with("append", placed.append.then_some(true))
        .with("defer", (file.timing == Timing::Deferred).then_some(true))
        .with("encoding", encoding)
        .with("content", content)
}

fn account<'h>(account: &'h Account<'_>) -> Map<'h> {
    let user = account.user;
    Map::new()
        .with("name", user.name.as_str())
        .with("gecos", account.gecos.as_ref().map(text))
        .with("primary_group", user.primary_group.as_ref().map(|group| group.as_str()))
        .with("groups", user.groups.iter().map(|group| group.as_str()).collect::<Value<'_>>())
        .with("homedir", user.home.as_ref().map(|path| path.as_str()))
        .with("shell", user.shell.as_ref().map(|path| path.as_str()))
        .with("passwd", account.password_hash)
        .with("lock_passwd", user.is_locked)
        // cloud-init's own `inactive` is a number of days, and it ignores a boolean there.
        .with("expiredate", user.is_inactive.then_some("1970-01-02"))
        .with("sudo", user.sudo.as_ref())
        .with("ssh_authorized_keys", account.ssh_keys.iter().map(text).collect::<Value<'_>>())
}

fn partition_table(table: &PartitionTable) -> Map<'_> {
    let share = |(percentage, code): &'_ (u8, Option<String>)| match code {
        Some(code) => Value::List(vec![(*percentage).into(), code.clone().into()]),
        None => (*percentage).into(),
    };
    let layout = match &table.shares[..] {
        [] => false.into(),
        [(100, None)] => true.into(),
        shares => shares.iter().map(share).collect::<Value<'_>>(),
    };
    let table_type = table.table_type.map(|kind| if kind == TableType::Gpt { "gpt" } else { "mbr" });
    Map::new().with("table_type", table_type).with("layout", layout).with("overwrite", table.overwrite)
}

/// With `none` or a number, cloud-init formats over other data whatever `overwrite` says. `any` never does.
fn filesystem(filesystem: &Filesystem) -> Map<'_> {
    let whole = if filesystem.overwrite { "none" } else { "any" };
    let (device, partition) = match filesystem.placement {
        Placement::Any => (filesystem.device.clone(), None),
        Placement::Auto => (filesystem.device.clone(), Some("auto")),
        Placement::WholeDevice => (filesystem.device.clone(), Some(whole)),
        Placement::Partition(number) => (partition_path(&filesystem.device, number), Some(whole)),
    };
    Map::new()
        .with("device", device)
        .with("partition", partition)
        .with("filesystem", filesystem.kind.as_str())
        .with("label", filesystem.label.as_ref())
        .with("overwrite", filesystem.overwrite)
        .with("replace_fs", filesystem.replaces.as_ref().map(|kind| kind.as_str()))
        .with("extra_opts", filesystem.options.iter().collect::<Value<'_>>())
}
