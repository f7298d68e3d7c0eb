//! What a control plane waits for, since it is not in the userdata: its keys, or a snapshot of etcd.

use minijinja::{Value, context};

use crate::host::builder::{Builder, Purpose};
use crate::host::template::render;
use crate::host::{File, Origin, portable};
use crate::model::{EncryptionFile, Mode, Role, shell_word};
use crate::secrets::sha256;

/// Takes the keys out of the host's files, once all are there.
pub(crate) fn withhold_keys(builder: &mut Builder<'_, '_>) {
    let (machine, material) = (builder.machine, builder.inputs.material);
    let is_pushed = machine.is_control_plane() && builder.inputs.purpose != Purpose::Comparison;
    let Some(span) = machine.cluster.pushes_keys.filter(|_| is_pushed) else { return };
    let users = match machine.cluster.encryption_file(machine.pool) {
        EncryptionFile::Users(file, _) => Some(file.path.as_str()),
        _ => None,
    };
    let is_key = |file: &mut File<'_>| {
        let is_shared = |(path, _, mode): &(String, _, Mode)| *path == file.path && *mode == Mode::PRIVATE;
        file.origin.field == "encryption" || users == Some(&file.path) || material.shared_files.iter().any(is_shared)
    };
    let withheld: Vec<_> =
        builder.host.files.extract_if(.., is_key).chain(builder.user_files.extract_if(.., is_key)).collect();
    let keys = withheld.iter().map(|file| {
        let [user, group] = file.owner.names();
        context! { sum => sha256(file.content.as_bytes()), path => &*file.path, mode => file.mode.to_string(), user, group, append => file.append }
    });
    let script = render("running/keys.sh", context! { keys => Value::from_iter(keys), sum => sum_of(&withheld) });
    builder.add_text("/etc/capiler/keys.sh", script, Mode::PRIVATE_PROGRAM, Origin::new("keyDelivery", span));
    builder.host.withheld = withheld;
}

/// By it, `run.sh` knows that a machine waits for these keys before it sends them.
pub(crate) fn sum_of(keys: &[File<'_>]) -> String {
    sha256(keys.iter().map(|file| sha256(file.content.as_bytes())).collect::<String>())[..16].to_owned()
}

/// Gives the command that takes the place of `init`, if the cluster starts from a snapshot.
pub(super) fn restoring(builder: &mut Builder<'_, '_>, init: &str) -> Option<String> {
    let (machine, configuration) = (builder.machine, builder.machine.cluster.configuration());
    (machine.role == Role::Init && machine.cluster.is_restored).then_some(())?;
    let (data, (config, _)) = (configuration.etcd_directory(), portable::kubeadm_config_location(machine));
    let script = render("running/restore.sh", context! { config, data, pki => configuration.certificates_directory() });
    let origin = builder.pool_origin();
    builder.add_text("/etc/capiler/restore.sh", script, Mode::PROGRAM, origin);
    builder.run("bash /etc/capiler/restore.sh wait || exit 1", origin);
    // The flag takes the place of the configuration's list. kubeadm skips the first of ours only with the second.
    let skipped = machine.pool.bootstrap.kubeadm.init.skip_phases.iter().map(|phase| phase.as_str());
    let skipped = skipped.chain(["bootstrap-token", "show-join-command"]).collect::<Vec<_>>().join(",");
    let [skipped, check] =
        [skipped, format!("DirAvailable-{}", data.replace('/', "-"))].map(|word| shell_word(&word).into_owned());
    // This flag adds to the configuration's list, and kubeadm refuses a name beside `all`.
    let ignores_all = machine.registration().ignore_preflight_errors.iter().any(|own| own.eq_ignore_ascii_case("all"));
    let ignored = if ignores_all { String::new() } else { format!(" --ignore-preflight-errors {check}") };
    Some(format!("bash /etc/capiler/restore.sh init {init} --skip-phases {skipped}{ignored}"))
}
