//! The bootstrap script: our preparation, the user's commands, and kubeadm between them.

use std::net::SocketAddr;

use minijinja::{Value, context};

use super::hand_over;
use super::shell::Script;
use crate::host::builder::{Builder, Inputs, Purpose};
use crate::host::software::applied;
use crate::host::template::{fixed, render, render_shared};
use crate::host::{Content, Origin, Timing, portable};
use crate::kubeadm;
use crate::model::{Format, Install, Mode, OnFailure, Paths, Role, UserText, given, is_within, shell_word};
use crate::release::defaults;
use crate::yaml::{Map, write_documents};

/// Infrastructure providers look for this file.
const SUCCESS: &str = "echo success > /run/cluster-api/bootstrap-success.complete";
/// A new instance ID makes cloud-init run the commands again. `kubeadm reset` removes the second file.
const ONLY_ONCE: &str = "if [ -e /etc/capiler/state/bootstrapped ] && [ -e /etc/kubernetes/kubelet.conf ]; then \
    echo 'capiler: this node is already bootstrapped' | tee /dev/console >&2; exit 0; fi";
/// It gives the status back, for a next command that reads `$?`.
const NAME_FAILURE: &str = r#"capiler_after() { set -- $? "$1"; [ "$1" -eq 0 ] || echo "capiler: $2 failed with status $1; carrying on" | tee /dev/console >&2; return "$1"; }"#;
const RECORD: &str = "touch /etc/capiler/state/bootstrapped";

pub(crate) fn add(builder: &mut Builder<'_, '_>) {
    let (machine, origin) = (builder.machine, builder.pool_origin());
    let bootstrap = &machine.pool.bootstrap;
    let (config_path, config_mode) = portable::kubeadm_config_location(machine);
    let Inputs { material, disclosure, purpose, .. } = builder.inputs;
    let mut documents = kubeadm::documents(machine, material, disclosure, builder.findings);
    if purpose == Purpose::Comparison {
        documents = kubeadm::comparable(documents);
        if machine.is_control_plane() {
            builder.host.downloads = kubeadm::comparable(kubeadm::cluster_documents(machine, material, disclosure));
        }
    }
    builder.host.kubeadm_config = write_documents(&documents);
    let config = builder.host.kubeadm_config.clone().into();
    let config = if documents.iter().any(Map::has_template) { Content::Jinja(config) } else { Content::Text(config) };
    builder.host.kubeadm_documents = documents;
    builder.add_file(config_path, config, config_mode, origin);
    builder.add_text("/etc/capiler/lib.sh", fixed!("lib.sh"), Mode::PUBLIC, origin);
    let manifests = applied::add(builder);
    add_preparation(builder, origin);

    builder.run(ONLY_ONCE, origin);
    if let Some(install) = machine.pool.software.install.as_ref().filter(|install| install.uses_extra_path()) {
        builder.run(format!("export PATH={}:$PATH", Install::EXTRA_PATH), Origin::new("install", install.span));
    }
    if bootstrap.on_failure != OnFailure::Continue {
        builder.run("set -e", origin);
        builder.run(r#"trap '[ $? -eq 0 ] || echo "capiler: the bootstrap stopped at $capiler_step" | tee /dev/console >&2' EXIT"#, origin);
    } else if !bootstrap.pre_commands.is_empty() || !bootstrap.post_commands.is_empty() {
        builder.run(NAME_FAILURE, origin);
    }
    name_step(builder, "its preparation");
    builder.run("bash /etc/capiler/prepare.sh || exit 1", origin);
    builder.run("mkdir -p /run/cluster-api", origin);
    run_users(builder, &bootstrap.pre_commands, "preKubeadmCommands");
    name_step(builder, "kubeadm");
    check_mounts(builder);
    for (script, origin) in std::mem::take(&mut builder.needs.preflight) {
        builder.run(format!("bash {script} || exit 1"), origin);
    }
    manifests.into_iter().for_each(|origin| builder.run(format!("bash {} check || exit 1", applied::SCRIPT), origin));

    let verbosity = bootstrap.verbosity.map(|level| format!(" --v {level}")).unwrap_or_default();
    let kubeadm = if machine.role == Role::Init {
        let init = format!("kubeadm init --config {config_path} --skip-token-print{verbosity}");
        hand_over::restoring(builder, &init).unwrap_or(init)
    } else {
        let script = join_script(builder);
        builder.add_text("/etc/capiler/join.sh", script, Mode::PROGRAM, origin);
        format!("bash /etc/capiler/join.sh kubeadm join --config {config_path}{verbosity}")
    };
    let once = portable::after_success(machine);
    let otherwise = if bootstrap.on_failure == OnFailure::Continue { "" } else { " || exit 1" };
    builder.run(format!("{kubeadm} && {SUCCESS} && {RECORD}{once}{otherwise}"), origin);
    if let Some(origin) = manifests {
        name_step(builder, "manifests");
        builder.run(format!("bash {} || exit 1", applied::SCRIPT), origin);
    }
    run_users(builder, &bootstrap.post_commands, "postKubeadmCommands");
}

/// For the console line if the script ends in this step.
fn name_step(builder: &mut Builder<'_, '_>, name: &str) {
    if builder.machine.pool.bootstrap.on_failure != OnFailure::Continue {
        builder.run(format!("capiler_step={}", shell_word(name)), builder.pool_origin());
    }
}

/// They stand in the script as written, so that they share variables and the directory.
fn run_users<'m>(builder: &mut Builder<'m, '_>, commands: &'m [UserText], field: &'static str) {
    let mut script = Script::default();
    for (index, command) in commands.iter().enumerate() {
        if script.is_closed() {
            name_step(builder, &format!("{field}[{index}]"));
        }
        script.add(command.as_str());
        let command = builder.command(command, field);
        builder.host.commands.push(command);
        if script.is_closed() && builder.machine.pool.bootstrap.on_failure == OnFailure::Stop {
            // A provider that merges commands may drop a line that comes twice.
            let mark = if builder.machine.cluster.is_bound() { format!(" # {field}[{index}]") } else { String::new() };
            builder.run(format!("case $? in 0) ;; *) exit 1 ;; esac{mark}"), builder.pool_origin());
        } else if script.is_closed() && builder.machine.pool.bootstrap.on_failure == OnFailure::Continue {
            // Before `&&`, its status does not count for a `set -e` of the user's.
            builder.run(format!("capiler_after '{field}[{index}]' && :"), builder.pool_origin());
        }
    }
}

fn add_preparation(builder: &mut Builder<'_, '_>, origin: Origin) {
    let machine = builder.machine;
    let mounted = builder.host.disks.iter().filter_map(|disk| disk.mount_path());
    let (mut later, mut staged) = (Paths::from_iter(mounted.chain(portable::unmounted(machine))), Vec::new());
    for file in builder.all_files() {
        if later.holds(&file.path) || portable::must_stage(machine, file) {
            let source = format!("/etc/capiler/staged/{}", staged.len());
            let ([user, group], how) = (file.owner.names(), if file.append { "append" } else { "replace" });
            staged.push(
                context! { source => &source, path => &*file.path, mode => file.mode.to_string(), user, group, how },
            );
            // An entry that appends must follow this one.
            later.insert(&file.path, ());
            file.timing = Timing::Staged(source);
        }
    }
    let software = &machine.pool.software;
    let context = context! {
        staged,
        starts_network => portable::starts_network_itself(&builder.host),
        keeps_instance => builder.host.format == Format::CloudConfig && !machine.cluster.is_bound(),
        awaits_keys => !builder.host.withheld.is_empty(),
        trusts => !software.trusted.is_empty(),
        installs => software.install.is_some(),
        restarts => software.containerd.is_some() || software.proxy.is_some() || !software.trusted.is_empty(),
        guarded => builder.is_guarded(),
        address => machine.node_ip().map(|address| address.to_string()),
        modules => builder.needs.modules.clone(),
        has_disks => builder.needs.disks,
        spreads => builder.needs.ipvs,
        boot_vip => builder.needs.boot_vip,
    };
    builder.add_text("/etc/capiler/prepare.sh", render("prepare.sh", context), Mode::PROGRAM, origin);
}

/// After the user's commands, which may be what makes a filesystem.
fn check_mounts(builder: &mut Builder<'_, '_>) {
    let mounts = builder.machine.pool.bootstrap.disk_setup.mounts.iter();
    let required: Vec<_> = mounts.filter(|mount| !mount.has_option("nofail") && !mount.has_option("noauto")).collect();
    let targets: Vec<_> = required.iter().filter_map(|mount| mount.target()).map(shell_word).collect();
    if let Some(first) = required.first().filter(|_| !targets.is_empty()) {
        let origin = Origin::new("mounts", first.span);
        builder.add_text("/etc/capiler/check-mounts.sh", fixed!("check-mounts.sh"), Mode::PROGRAM, origin);
        builder.run(format!("bash /etc/capiler/check-mounts.sh {} || exit 1", targets.join(" ")), origin);
    }
    // kubeadm wants etcd's directory empty, and a new ext4 filesystem is not.
    let (data, mounts) = (builder.machine.cluster.configuration().etcd_directory(), &builder.host.disk_setup.mounts);
    if let Some(mount) = mounts.iter().find(|mount| mount.target() == Some(data)) {
        let command = format!("rmdir {} 2>/dev/null || true", shell_word(&format!("{data}/lost+found")));
        builder.run(command, Origin::new("mounts", mount.span));
    }
}

fn join_script(builder: &Builder<'_, '_>) -> String {
    let (machine, configuration) = (builder.machine, builder.machine.cluster.configuration());
    // A controller makes a worker's data without looking at the control plane.
    let is_apart = machine.cluster.is_bound() && !machine.is_control_plane();
    let pki = if is_apart { defaults::CERTIFICATES_DIRECTORY } else { configuration.certificates_directory() };
    let mut kept = vec!["/etc/kubernetes", "/var/lib/kubelet"];
    kept.extend((!is_within(pki, kept[0])).then_some(pki));
    let socket = given(&machine.registration().cri_socket).filter(|socket| !socket.contains(['{', '$']));
    let has_local_etcd = machine.has_etcd();
    render_shared(
        "join.sh",
        context! {
            pki,
            kept => Value::from_iter(kept),
            cri_socket => socket.map(|socket| socket.as_str()),
            endpoint => machine.cluster.endpoint.to_string(),
            predecessor => has_local_etcd.then(|| predecessor(builder)).flatten(),
            etcd => has_local_etcd.then(|| etcd(builder)),
        },
    )
}

/// The API server of the control plane that joins just before this one, while the cluster is new.
fn predecessor(builder: &Builder<'_, '_>) -> Option<String> {
    let (own, cluster) = (builder.machine.member, builder.machine.cluster);
    builder.peers().next().filter(|_| cluster.runs_init() && !cluster.is_bound() && !own.is_spare)?;
    let earlier = cluster.machines().take_while(|machine| !std::ptr::eq(machine.member, own));
    let last = earlier.last().filter(|machine| machine.role != Role::Init)?;
    Some(SocketAddr::new(last.node_ip()?, last.api_port()).to_string())
}

fn etcd(builder: &Builder<'_, '_>) -> Value {
    let members: Vec<_> =
        builder.peers().filter_map(|peer| Some(SocketAddr::new(peer.node_ip()?, 2379).to_string())).collect();
    let address = builder.machine.node_ip().filter(|_| !members.is_empty());
    context! {
        members,
        data => builder.machine.cluster.configuration().etcd_directory(),
        peer_url => address.map(|address| format!("https://{}", SocketAddr::new(address, 2380))),
    }
}
