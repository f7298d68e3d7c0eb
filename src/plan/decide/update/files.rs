//! What follows the writing of each file.

use super::{Act, Change, Content};
use crate::host::{File, keepalived};
use crate::kubeadm::Patch;
use crate::model::{ControlPlanePod, Machine, SERVING_CERTIFICATE, SERVING_KEY, VipHolder, is_within};
use crate::release::Component;
use crate::release::defaults::STATIC_PODS;
use crate::secrets::sha256;

/// By how a path starts. The first that fits counts.
const BY_PATH: [(&str, &[Act]); 20] = [
    ("/etc/sysctl.", &[Act::Sysctl]),
    ("/etc/modules-load.d/", &[Act::Modules]),
    ("/etc/systemd/system/kubelet.service", &[Act::Reload, Act::Kubelet]),
    ("/etc/systemd/system/containerd.service", &[Act::Reload, Act::Containerd]),
    ("/etc/systemd/system/", &[Act::Reload]),
    ("/etc/default/kubelet", &[Act::Kubelet]),
    ("/etc/sysconfig/kubelet", &[Act::Kubelet]),
    ("/etc/containerd/certs.d/", &[]),
    ("/etc/containerd/", &[Act::Containerd]),
    ("/etc/capiler/proxy.env", &[Act::Containerd]),
    ("/etc/capiler/trusted-cas/", &[Act::Trust, Act::Containerd]),
    ("/etc/resolv.conf", &[Act::Resolver]),
    ("/etc/ssh/sshd_config", &[Act::Sshd, Act::Access]),
    ("/etc/ssh/", &[Act::Access]),
    ("/etc/sudoers", &[Act::Access]),
    ("/etc/pam.d/", &[Act::Access]),
    ("/etc/security/", &[Act::Access]),
    (SERVING_CERTIFICATE, &[Act::Kubelet]),
    (SERVING_KEY, &[Act::Kubelet]),
    ("/etc/NetworkManager/conf.d/90-capiler.conf", &[Act::Resolver]),
];

/// What a boot reads, and nothing can apply safely afterwards.
const READ_AT_BOOT: [&str; 8] = [
    "/etc/netplan/",
    "/etc/network/",
    "/etc/systemd/network/",
    "/etc/NetworkManager/",
    "/etc/sysconfig/network",
    "/etc/fstab",
    "/etc/hostname",
    "/etc/modprobe.d/",
];

const GONE_AFTER_A_BOOT: [&str; 4] = ["/run", "/var/run", "/tmp", "/dev"];

pub(crate) const PODS: [(Component, &str); 3] = [
    (Component::ApiServer, "kube-apiserver"),
    (Component::ControllerManager, "kube-controller-manager"),
    (Component::Scheduler, "kube-scheduler"),
];

enum Upkeep {
    /// It has done its work, or has a rule of its own.
    FirstBoot,
    /// It can be verified, and not changed.
    Fixed,
    /// Neither, since a command may have used it up, or the rest of it is the image's.
    Spent,
    Written(Vec<Act>),
}

impl<'h> Change<'h> {
    pub(super) fn add_file(&mut self, path: &str, is_alike: bool) {
        let files = self.hosts.map(|host| host.file(path));
        let Some(file) = files[1].or(files[0]) else { return };
        let (mut acts, mut is_fixed) = (Vec::new(), false);
        for (machine, file) in self.machines.into_iter().zip(files).filter_map(|(machine, file)| Some((machine, file?)))
        {
            match self.upkeep(machine, file) {
                Upkeep::FirstBoot => return,
                Upkeep::Spent if is_alike => return,
                Upkeep::Fixed if is_alike => is_fixed = true,
                Upkeep::Fixed | Upkeep::Spent => return self.refuse(obstacle(file)),
                Upkeep::Written(own) => acts.extend(own),
            }
        }
        // A new node would have the image's own, which the first boot overwrote.
        let is_images = ["/etc/resolv.conf", "/etc/containerd/config.toml", "/etc/hosts"].contains(&path);
        if files[1].is_none() && is_images {
            return self.refuse(obstacle(file));
        }
        let is_secret = file.origin.field == "encryption" || [SERVING_CERTIFICATE, SERVING_KEY].contains(&path);
        let kind = if is_secret {
            "secret"
        } else if file.is_generated {
            "generated"
        } else {
            "file"
        };
        let state = |file: &File<'_>| {
            format!("{} {} {}", sha256(file.content.as_bytes()), file.mode, file.owner.names().join(" "))
        };
        let new = files[1].map_or("absent".to_owned(), state);
        // Stand-ins do not show a new key.
        let is_rekeyed =
            path == SERVING_KEY && self.machines[0].cluster.kubelet_key != self.machines[1].cluster.kubelet_key;
        let old = if is_alike { new.clone() } else { files[0].map_or("image".to_owned(), state) };
        let (item, bytes) = (self.push(kind, path, [old, new], &acts), files[1].map(|file| file.content.as_bytes()));
        item.content = bytes.map_or(Content::None, Content::Bytes);
        if is_fixed && path != "/etc/hosts" {
            item.old = None;
        } else if is_rekeyed {
            item.old.get_or_insert_with(|| item.new.clone());
        }
    }

    fn upkeep(&self, machine: Machine<'_>, file: &File<'_>) -> Upkeep {
        let path = &*file.path;
        let by_path = BY_PATH.iter().find(|(start, _)| path.starts_with(start)).map(|(_, acts)| *acts);
        let mut acts = by_path.unwrap_or_default().to_vec();
        let hooks = self.machines[1].pool.update.hooks.iter().enumerate().filter(|(_, hook)| hook.covers(path));
        let is_hooked = hooks.clone().next().is_some();
        for (index, hook) in hooks {
            acts.extend(
                [(true, Act::Hook(index)), (hook.drains, Act::Drain), (hook.reboots, Act::Reboot)]
                    .into_iter()
                    .filter_map(|(is_asked, act)| is_asked.then_some(act)),
            );
        }
        match file.origin.field {
            "files" if file.append || GONE_AFTER_A_BOOT.iter().any(|directory| is_within(path, directory)) => {
                return Upkeep::Spent;
            }
            "files" if !is_hooked && is_named_by_a_command(machine, path) => return Upkeep::Spent,
            "files" if !is_hooked && by_path.is_none() && READ_AT_BOOT.iter().any(|start| path.starts_with(start)) => {
                return Upkeep::Fixed;
            }
            "files" if path.contains("/.ssh/") => acts.push(Act::Access),
            "files"
            | "users"
            | "dns"
            | "proxy"
            | "trustedCAs"
            | "containerd"
            | "containerd.registries"
            | "encryption" => {}
            "install" | "install.packages.repositories" => {}
            "ntp" => acts.push(Act::Time),
            "kubelet" | "hostname" if is_within(path, machine.patches_directory()) => {}
            "hostname" if by_path.is_some() => {}
            // The NICs' own entries say whether anything but the resolver differs.
            "network"
                if self.hosts.iter().all(|host| host.file(path).is_some()) && !is_within(path, "/etc/capiler") =>
            {
                acts.push(Act::Resolver)
            }
            "vip" if path == keepalived::PREFLIGHT => return Upkeep::FirstBoot,
            "vip" if self.holds_vip_alike() && !is_within(path, "/etc/capiler") && by_path.is_none() => {
                acts.extend([Act::Pods, Act::RestartPod("keepalived")])
            }
            "the worker pool" | "the control plane" if by_path.is_some() && !path.ends_with("/kubeadm.service") => {}
            "the worker pool" | "the control plane" | "the cluster" | "discovery" => return Upkeep::FirstBoot,
            _ => return Upkeep::Fixed,
        }
        match Patch::target_of(path).filter(|_| is_within(path, machine.patches_directory())) {
            Some("kubeletconfiguration") => acts.extend([Act::KubeletConfig, Act::Kubelet]),
            Some("corednsdeployment") => return Upkeep::Fixed,
            Some(_) if machine.is_control_plane() => acts.push(Act::Pods),
            _ => {}
        }
        if machine.is_control_plane() && matches!(file.origin.field, "files" | "encryption") {
            let readers =
                PODS.into_iter().filter(|&(component, _)| ControlPlanePod::new(machine.cluster, component).reads(path));
            acts.extend(readers.flat_map(|(_, pod)| [Act::Pods, Act::RestartPod(pod)]));
            acts.extend(is_within(path, STATIC_PODS).then_some(Act::Pods));
        }
        Upkeep::Written(acts)
    }

    /// Whether only keepalived's image and its peers can differ.
    fn holds_vip_alike(&self) -> bool {
        let [old, new] = self.machines.map(|machine| match machine.cluster.vip.as_ref()? {
            vip @ crate::model::Vip { holder: VipHolder::Keepalived { spreads, is_unicast, .. }, .. } => {
                Some((vip.interface.as_ref(), *spreads, *is_unicast))
            }
            _ => None,
        });
        old.is_some() && old == new
    }
}

/// A new node would run the command with the new file, and a running one does not run it again.
fn is_named_by_a_command(machine: Machine<'_>, path: &str) -> bool {
    let bootstrap = &machine.pool.bootstrap;
    let mut commands = bootstrap.pre_commands.iter().chain(&bootstrap.post_commands).chain(&bootstrap.boot_commands);
    commands.any(|command| command.as_str().contains(path))
}

fn obstacle(file: &File<'_>) -> String {
    if file.is_generated { file.origin.field.to_owned() } else { file.path.to_string() }
}
