//! One machine's `update.sh`.

use std::collections::BTreeSet;

use minijinja::{Value, context};

use super::{authority, encoded, line};
use crate::diagnostic::Findings;
use crate::emit::{network_config, time_servers};
use crate::host::{self, Host, Inputs, Purpose, TRUST_SCRIPT, render_template};
use crate::kubeadm;
use crate::model::{Format, Machine, VipHolder};
use crate::plan::decide::Decided;
use crate::plan::decide::update::{Act, Change, Content, Item, kubelet_state, pod_names};
use crate::plan::inventory::{Side, Wishes};
use crate::plan::result::{Action, Script};
use crate::release::KubeadmApi;
use crate::secrets::{Disclosure, Material, Time, sha256};
use crate::yaml::{Map, write_document, write_documents};

pub(super) struct Writer<'w, 'a> {
    pub sides: [Side<'a>; 2],
    pub materials: &'w [Material; 2],
    pub wishes: &'w Wishes,
    pub time: Time,
}

impl Writer<'_, '_> {
    /// `leads` is for the one control plane that runs `kubeadm upgrade apply`.
    pub fn script(&self, one: &Decided<'_>, leads: bool) -> Result<Script, Findings> {
        let new = one.updated();
        // One that is kept is as the new manifests have it, whichever it was made from.
        let (old, side) = if one.action == Action::Update { (one.machine, 0) } else { (new, 1) };
        let serving =
            |machine, side: usize| self.sides[side].vault().serving_pair(machine, &self.materials[side], self.time);
        let after = serving(new, 1)?;
        let before = if side == 0 { serving(old, 0).ok() } else { None }.unwrap_or_else(|| after.clone());
        let build = |machine, material, serving| {
            let inputs = Inputs { material, serving, disclosure: Disclosure::All, purpose: Purpose::Comparison };
            host::build(machine, inputs, &mut Findings::default())
        };
        let next = build(new, &self.materials[1], after.as_ref());
        let previous = (side == 0).then(|| build(old, &self.materials[0], before.as_ref()));
        let (machines, hosts) = ([old, new], [previous.as_ref().unwrap_or(&next), &next]);
        let change = Change::between(machines, hosts, self.wishes);
        let (acts, items) = (change.acts(), Vec::from_iter(change.items.iter().map(item)));
        let has = |act| acts.contains(&act);
        let hooks = new.pool.update.hooks.iter().enumerate().filter(|&(index, _)| has(Act::Hook(index)));
        let hooks = hooks.filter_map(|(index, hook)| {
            Some(context! { word => Act::Hook(index).to_string(), run => hook.command.as_ref()? })
        });
        let sysctls = change.changing().filter(|item| item.acts.contains(&Act::Sysctl)).map(|item| item.name.as_str());
        let context = context! {
            name => new.member.name.as_str(),
            hostname => new.member.name.short(),
            cluster => &new.cluster.title,
            id => &sha256(items.join("\n"))[..16],
            authority => sha256(authority(&self.materials[1])),
            authority_path => authority_path(new),
            version => kubelet_state(old),
            is_cloud_init => new.pool.format == Format::CloudConfig,
            changes => change.changing().next().is_some(),
            deletes => change.changing().any(|item| item.kind == "file" && item.new == "absent"),
            has_accounts => hosts.iter().any(|host| !host.accounts.is_empty()),
            waits => has(Act::Health),
            actions => Value::from_iter(acts.iter().map(ToString::to_string)),
            hooks => Value::from_iter(hooks),
            sysctls => Value::from_iter(sysctls),
            patches => kubeadm::patches_directory(&next.kubeadm_documents),
            trust => has(Act::Trust).then_some(TRUST_SCRIPT),
            time => has(Act::Time).then(|| Value::from_iter(hosts.map(time_servers))),
            resolver => has(Act::Resolver).then(|| resolver(machines, &next)),
            upgrade => has(Act::Upgrade).then(|| upgrade(new, &next, leads)),
            pods => new.is_control_plane().then(|| pods(machines, hosts, &change, &acts)),
            items,
        };
        let path = format!("{}/{}/update.sh", new.cluster.title, new.member.name);
        Ok(Script { path, content: render_template("running/update.sh", context) })
    }
}

fn item(Item { kind, name, old, new, acts, content }: &Item<'_>) -> String {
    let Some(old) = old else { return line(["same", kind, name, new]) };
    let acts = acts.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    let content = match *content {
        Content::None => Vec::new(),
        Content::Bytes(bytes) => encoded(bytes).into(),
        Content::Words(words) => words.map(str::to_owned).into(),
    };
    line(["item", kind, name, old, new, &acts].into_iter().chain(content.iter().map(String::as_str)))
}

fn authority_path(machine: Machine<'_>) -> String {
    let written = machine.pool.bootstrap.kubeadm.join.ca_cert_path.as_ref().map(ToString::to_string);
    match machine.is_control_plane() {
        true => format!("{}/ca.crt", machine.cluster.configuration().certificates_directory()),
        false => written.unwrap_or_else(|| format!("{}/ca.crt", crate::release::defaults::CERTIFICATES_DIRECTORY)),
    }
}

fn resolver(machines: [Machine<'_>; 2], host: &Host<'_>) -> Value {
    let [old, new] = machines.map(|machine| {
        let words = |words: Vec<String>| words.join(" ");
        let resolver = machine.nics().first().map(|nic| &nic.resolver);
        let servers = resolver.iter().flat_map(|own| &own.nameservers).map(ToString::to_string).collect();
        let domains = resolver.iter().flat_map(|own| &own.search).map(ToString::to_string).collect();
        Value::from_iter([words(servers), words(domains)])
    });
    let network =
        network_config(host.nics).filter(|_| host.format == Format::CloudConfig && !host::starts_network_itself(host));
    let network = network.map(|config| write_document(&config)).unwrap_or_default();
    context! { old, new, network, interface => host.nics.first().map_or("eth0", |nic| nic.name.as_str()) }
}

/// Without the patches, the kubelet would lose its serving certificate and its pool's settings.
fn upgrade(machine: Machine<'_>, host: &Host<'_>, leads: bool) -> Value {
    let (version, patches) = (machine.pool.version.to_string(), kubeadm::patches_directory(&host.kubeadm_documents));
    let registration = machine.registration();
    let mut ignored = Vec::from_iter(registration.ignore_preflight_errors.iter().map(|name| name.as_str()));
    if machine.cluster.skips_addon("coredns") {
        // kubeadm judges CoreDNS's configuration even where it has none to upgrade.
        ignored.extend(["CoreDNSUnsupportedPlugins", "CoreDNSMigration"]);
    }
    let mut command = Vec::from_iter(
        ["kubeadm", "upgrade"]
            .into_iter()
            .chain(if leads { vec!["apply", &version, "--yes"] } else { vec!["node"] })
            .map(str::to_owned),
    );
    let settings = if machine.pool.version.kubeadm_api() == KubeadmApi::V1Beta4 {
        let section = Map::new()
            .with("patches", Map::new().with("directory", patches))
            .with("ignorePreflightErrors", ignored)
            .with("imagePullPolicy", registration.image_pull_policy.as_ref().map(|policy| policy.as_str()));
        let document = Map::object(KubeadmApi::V1Beta4.api_version(), "UpgradeConfiguration");
        Some(write_document(&document.with(if leads { "apply" } else { "node" }, section)))
    } else {
        command.extend(patches.map(|directory| format!("--patches={directory}")));
        command.extend((!ignored.is_empty()).then(|| format!("--ignore-preflight-errors={}", ignored.join(","))));
        None
    };
    context! { command, settings, version => kubelet_state(machine) }
}

fn pods(machines: [Machine<'_>; 2], hosts: [&Host<'_>; 2], change: &Change<'_>, acts: &BTreeSet<Act>) -> Value {
    let [old, new] = hosts.map(|host| write_documents(&kubeadm::for_phases(&host.kubeadm_documents, &host.downloads)));
    let (machine, cluster) = (machines[1], machines[1].cluster);
    let certificates = change.items.iter().filter(|item| item.kind == "names").map(|item| {
        context! { name => &item.name, pod => if item.name.starts_with("etcd/") { "etcd" } else { "kube-apiserver" } }
    });
    let vip = cluster.vip.as_ref().filter(|vip| matches!(vip.holder, VipHolder::Keepalived { .. }));
    let images = |machine: Machine<'_>| {
        let etcd = machine.cluster.configuration().etcd.local.as_ref();
        let own = etcd.map(|etcd| {
            [&etcd.image_repository, &etcd.image_tag].map(|text| text.as_ref().map(|text| text.value.clone()))
        });
        (machine.cluster.image_repository().to_owned(), own.unwrap_or_default())
    };
    context! {
        old => (old != new).then_some(&old),
        new,
        pki => cluster.configuration().certificates_directory(),
        names => Value::from_iter(pod_names(machine)),
        certificates => Value::from_iter(certificates),
        restarts => acts.contains(&Act::Pods),
        vip => vip.map(|vip| vip.address.to_string()),
        pulls => images(machines[0]) != images(machine),
    }
}
