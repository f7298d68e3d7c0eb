//! Versions, installed programs and time servers.

use std::collections::{BTreeMap, BTreeSet};

use super::{ANY, Act, Change, presence};
use crate::model::{Destination, Format, Install, Machine};

/// What an `install` puts on a node: by each package's name or each download's place, its version or sum.
fn programs(install: &Install) -> BTreeMap<String, String> {
    let packages = install.packages.iter().flat_map(|packages| {
        let manager = (format!("manager {}", packages.manager as u8), String::new());
        packages.names.iter().map(|name| (package_name(name).to_owned(), name.clone())).chain([manager])
    });
    let downloads = install.downloads.iter().map(|download| {
        let (place, how) = match &download.place {
            Destination::File { path, mode } => (path.to_string(), mode.to_string()),
            Destination::Archive { path, strip } => (format!("{path}/"), strip.to_string()),
            Destination::Extension(name) => (format!("sysext {name}"), String::new()),
        };
        (place, format!("{} {how};", download.sha256))
    });
    packages.chain(downloads).fold(BTreeMap::new(), |mut all, (place, version)| {
        *all.entry(place).or_default() += &version;
        all
    })
}

/// Without the version that apt takes after `=`, and dnf after `-`.
fn package_name(written: &str) -> &str {
    let starts_version = |&(at, _): &(usize, &str)| {
        written[at..].starts_with('=') || written[at + 1..].starts_with(|next: char| next.is_ascii_digit())
    };
    written.match_indices(['=', '-']).find(starts_version).map_or(written, |(at, _)| &written[..at])
}

/// An image's kubelet may be of another patch release than the manifests'.
pub(crate) fn kubelet_state(machine: Machine<'_>) -> String {
    let version = &machine.pool.version;
    match machine.pool.software.install {
        Some(_) => version.to_string().split('+').next().unwrap_or_default().to_owned(),
        None => format!("v{}", version.minor()),
    }
}

impl Change<'_> {
    pub(super) fn add_software(&mut self) {
        let [old, new] = self.machines.map(|machine| machine.pool);
        let [before, after] = [old, new].map(|pool| pool.software.install.as_ref().map(programs).unwrap_or_default());
        let is_upgraded = old.version != new.version;
        // Nothing is ever uninstalled.
        if before.keys().any(|program| !after.contains_key(program)) {
            return self.refuse("install");
        } else if is_upgraded && new.software.install.is_none() {
            return self.refuse("version");
        }
        let states = self.machines.map(kubelet_state);
        let acts = [Act::Upgrade, Act::Install, Act::Kubelet];
        self.push("kubelet", "version", states.clone(), &acts).old = is_upgraded.then(|| states[0].clone());
        if before != after || is_upgraded {
            // The script that installs them is among the files, and stands for them.
            let script = self.items.iter().position(|item| item.name == Install::SCRIPT);
            script
                .into_iter()
                .for_each(|index| self.items[index].acts.extend([Act::Install, Act::Kubelet, Act::Drain, Act::Health]));
        }
    }

    /// A daemon that the first boot has set up cannot be given the image's settings back.
    pub(super) fn add_time_servers(&mut self) {
        let [old, new] = self.hosts.map(|host| {
            host.ntp.map(|ntp| (ntp.is_enabled, BTreeSet::from_iter(ntp.servers.iter().map(|own| own.as_str()))))
        });
        let Some((true, after)) = new.filter(|(_, servers)| !servers.is_empty()) else { return self.refuse("ntp") };
        // Under Ignition they are in files.
        if self.hosts[1].format == Format::CloudConfig {
            let before = old.filter(|(is_enabled, _)| *is_enabled).unwrap_or_default().1;
            for server in before.symmetric_difference(&after) {
                self.push("time", *server, [ANY.to_owned(), presence(after.contains(server))], &[Act::Time]);
            }
        }
    }
}
