//! Makes up for what the userdata's reader cannot do, so that a node ends up the same under either.
//!
//! Ignition has no modules for names, networks, time, sudo, mounts or commands, so those become
//! files and units. cloud-init writes files too early, and through links.

use minijinja::context;

use super::builder::Builder;
use super::network::names::RESOLV_CONF;
use super::network::network_files;
use super::template::{fixed, render, render_shared};
use super::{Command, Content, File, Host, Origin, Timing};
use crate::model::{Format, Machine, Mode, Mount, Paths, Role, has_virtual_device, shell_word};

/// Under Ignition, the scripts that hold the boot commands and the commands.
pub(super) const SCRIPTS: [&str; 2] = ["/etc/capiler/boot-commands", "/etc/kubeadm.sh"];

/// These paths are Cluster API's, and users' scripts depend on them.
pub(super) fn kubeadm_config_location(machine: Machine<'_>) -> (&'static str, Mode) {
    match (machine.pool.format, machine.role) {
        (Format::Ignition, _) => ("/etc/kubeadm.yml", Mode::PRIVATE),
        (Format::CloudConfig, Role::Init) => ("/run/kubeadm/kubeadm.yaml", Mode::GROUP),
        (Format::CloudConfig, _) => ("/run/kubeadm/kubeadm-join-config.yaml", Mode::GROUP),
    }
}

/// What keeps the bootstrap from running in the next boot. cloud-init sees to that itself.
pub(super) fn after_success(machine: Machine<'_>) -> &'static str {
    if machine.pool.format == Format::Ignition { " && mv /etc/kubeadm.yml /tmp/" } else { "" }
}

/// The directories in which the reader would lose a file, since it runs before they are mounted.
pub(super) fn unmounted<'m>(machine: Machine<'m>) -> impl Iterator<Item = &'m str> {
    let mounted = machine.pool.bootstrap.disk_setup.mounts.iter().filter_map(Mount::target);
    let later = ["/run", "/var/run", "/tmp", "/dev/shm"].into_iter().chain(mounted);
    later.filter(move |_| machine.pool.format == Format::Ignition)
}

/// Whether the reader would get the file's mode or owner wrong.
pub(super) fn must_stage(machine: Machine<'_>, file: &File<'_>) -> bool {
    let has_number = || file.owner.names().iter().any(|name| name.parse::<u32>().is_ok());
    // cloud-init drops setuid bits, and so does Ignition below spec 3.6. cloud-init takes owners by name only.
    file.mode.is_special() || (machine.pool.format == Format::CloudConfig && has_number())
}

pub(super) fn add(builder: &mut Builder<'_, '_>) {
    match builder.machine.pool.format {
        Format::CloudConfig => for_cloud_init(builder),
        Format::Ignition => for_ignition(builder),
    }
}

/// cloud-init's networkd renderer drops bonds and VLANs in silence, and its NetworkManager renderer their options.
pub(crate) fn starts_network_itself(host: &Host<'_>) -> bool {
    host.format == Format::CloudConfig && has_virtual_device(host.nics)
}

fn for_cloud_init(builder: &mut Builder<'_, '_>) {
    if starts_network_itself(&builder.host) {
        network_files::add_late(builder);
    }
    let bootstrap = &builder.machine.pool.bootstrap;
    let homes = bootstrap.users.iter().filter_map(|user| user.home.as_ref()).map(|home| home.as_str());
    let later: Paths =
        bootstrap.disk_setup.mounts.iter().filter_map(Mount::target).chain(homes).chain(["/home"]).collect();
    let mut first = Vec::new();
    for file in builder.all_files().filter(|file| file.timing == Timing::Early) {
        if !file.owner.is_root() || later.holds(&file.path) {
            file.timing = Timing::Deferred;
        } else if file.path == RESOLV_CONF && !file.append {
            // Often a link into /run, where our content would not last.
            let unlink =
                "cloud-init-per instance capiler-resolv-conf find /etc/resolv.conf -maxdepth 0 -type l -delete || true";
            first.push(Command { text: Content::Text(unlink.into()), origin: file.origin });
        }
    }
    if builder.host.must_spare_disks {
        // Nothing can stop cloud-init's disk module, but a read-only disk stops what it runs.
        first.extend(bootstrap.disk_setup.overwritten().map(|(device, span)| Command {
            text: Content::Text(format!("blockdev --setro {}", shell_word(device)).into()),
            origin: Origin::new("diskSetup", span),
        }));
    }
    builder.host.boot_commands.splice(0..0, first);
}

fn for_ignition(builder: &mut Builder<'_, '_>) {
    let (machine, origin) = (builder.machine, builder.pool_origin());
    if let Some(hostname) = builder.host.hostname {
        let origin = Origin::new("hostname", machine.member.name.span);
        builder.add_text("/etc/hostname", format!("{}\n", hostname.short()), Mode::PUBLIC, origin);
    }
    network_files::add(builder);
    add_time_servers(builder);
    for user in &machine.pool.bootstrap.users {
        // sudo skips a file with a dot in its name.
        let path = format!("/etc/sudoers.d/{}", user.name.as_str().replace('.', "%2E"));
        if let Some(rule) = &user.sudo {
            builder.add_text(path, format!("{} {rule}\n", user.name), Mode::SUDOERS, Origin::new("users", user.span));
        }
    }
    let mounts: Vec<_> =
        builder.host.disk_setup.mounts.clone().iter().filter_map(|mount| add_mount_unit(builder, mount)).collect();

    if let Some(origin) = builder.host.boot_commands.last().map(|command| command.origin) {
        let script = script("#!/bin/sh", &builder.host.boot_commands);
        builder.add_text(SCRIPTS[0], script, Mode::PRIVATE_PROGRAM, origin);
        builder.add_enabled_unit("capiler-boot-commands.service", fixed!("capiler-boot-commands.service"), origin);
    }
    let script = script("#!/bin/bash", &builder.host.commands);
    builder.add_text(SCRIPTS[1], script, Mode::PRIVATE_PROGRAM, origin);
    builder.add_enabled_unit("kubeadm.service", render_shared("kubeadm.service", context! { mounts }), origin);
}

/// One command to a line, as cloud-init joins them.
fn script(interpreter: &str, commands: &[Command<'_>]) -> String {
    let lines = commands.iter().map(|command| command.text.to_text());
    [interpreter.into()].into_iter().chain(lines).map(|line| line + "\n").collect()
}

/// Nothing says which daemon the image has, so each is given the servers. Only ntpd is commonly installed but off.
fn add_time_servers(builder: &mut Builder<'_, '_>) {
    let Some(ntp) = builder.host.ntp.filter(|ntp| ntp.is_enabled) else { return };
    builder.host.enabled_units.push("ntpd.service".into());
    if ntp.servers.is_empty() {
        return;
    }
    let origin = Origin::new("ntp", ntp.span);
    let names: Vec<_> = ntp.servers.iter().map(|server| server.as_str()).collect();
    let servers: String = names.iter().map(|server| format!("server {server} iburst\n")).collect();
    let restrictions =
        "restrict default nomodify nopeer noquery notrap limited kod\nrestrict 127.0.0.1\nrestrict ::1\n";
    builder.add_text("/etc/ntp.conf", format!("{servers}{restrictions}"), Mode::PUBLIC, origin);
    builder.add_text("/etc/chrony.d/capiler.conf", servers, Mode::PUBLIC, origin);
    builder.add_text(
        "/etc/systemd/timesyncd.conf.d/capiler.conf",
        format!("[Time]\nNTP={}\n", names.join(" ")),
        Mode::PUBLIC,
        origin,
    );
}

/// Gives the unit's name if it starts at boot.
fn add_mount_unit(builder: &mut Builder<'_, '_>, mount: &Mount) -> Option<String> {
    let target = mount.target()?;
    let name = format!("{}.mount", unit_name(target));
    let context =
        context! { target, source => mount.source(), filesystem => mount.filesystem(), options => mount.options() };
    builder.add_unit(&name, render("disk.mount", context), Origin::new("mounts", mount.span));
    if mount.has_option("noauto") {
        return None;
    }
    builder.host.enabled_units.push(name.clone().into());
    Some(name)
}

/// What `systemd-escape --path` gives. A mount unit of any other name is refused.
pub(crate) fn unit_name(path: &str) -> String {
    let escape = |(index, byte): (usize, u8)| match byte {
        b'/' => "-".to_owned(),
        b'.' if index > 0 => ".".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    path.trim_start_matches('/').bytes().enumerate().map(escape).collect()
}
