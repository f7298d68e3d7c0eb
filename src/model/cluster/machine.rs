//! One machine: a member of a pool in a role, and the values that follow from that.

use std::borrow::Cow;
use std::collections::HashSet;
use std::net::IpAddr;

use crate::manifest::common::Taint;
use crate::manifest::kubeadm::{LocalEndpoint, NodeRegistration};
use crate::model::{
    Cluster, Dialect, Disk, Endpoint, Family, Member, Nic, NodeMetadata, Placeholder, PlatformKind, Pool, PoolRole,
    Resolver, Slot, fill_placeholders, given,
};
use crate::yaml::Map;

pub(crate) const SERVING_CERTIFICATE: &str = "/etc/kubernetes/pki/kubelet.crt";
pub(crate) const SERVING_KEY: &str = "/etc/kubernetes/pki/kubelet.key";
/// Where our kubelet patch goes unless the manifests name a directory.
pub(crate) const OWN_PATCHES: &str = "/etc/kubernetes/patches";

/// What a machine does at its first boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Starts the cluster with `kubeadm init`. Only one machine ever does.
    Init,
    /// Joins as a control plane.
    ControlPlane,
    /// Joins as a worker.
    Worker,
}

impl Role {
    /// The name that `index.json` uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Init => "init",
            Self::ControlPlane => "control-plane",
            Self::Worker => "worker",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Machine<'m> {
    pub cluster: &'m Cluster,
    pub pool: &'m Pool,
    pub member: &'m Member,
    pub role: Role,
    /// The name of the provider's machine object. Before there is one, the slot's name stands in.
    pub object_name: &'m str,
}

impl<'m> Machine<'m> {
    pub const CONTROL_PLANE_TAINT: &'static str = "node-role.kubernetes.io/control-plane";

    /// The machine that joins in `member`'s place.
    pub fn new(cluster: &'m Cluster, pool: &'m Pool, member: &'m Member) -> Self {
        let role = if pool.role == PoolRole::Worker { Role::Worker } else { Role::ControlPlane };
        Self { cluster, pool, member, role, object_name: member.name.as_str() }
    }

    /// The same under the name of the machine that is in that place, if the state shows one.
    pub fn holding(cluster: &'m Cluster, pool: &'m Pool, member: &'m Member) -> Self {
        let machine = Self::new(cluster, pool, member);
        let holder = member.slot.as_ref().and_then(|slot| slot.holder.as_deref());
        Self { object_name: holder.unwrap_or(machine.object_name), ..machine }
    }

    pub fn slot(&self) -> Option<&'m Slot> {
        self.member.slot.as_ref()
    }

    pub fn nics(&self) -> &'m [Nic] {
        self.slot().map_or(&[], |slot| &slot.nics)
    }

    pub fn disks(&self) -> &'m [Disk] {
        self.slot().map_or(&[], |slot| &slot.disks)
    }

    /// What goes into `/etc/resolv.conf`, if anything names a server.
    pub fn resolver(&self) -> Option<&'m Resolver> {
        let of_nics = self.nics().iter().map(|nic| &nic.resolver);
        self.pool.resolver.iter().chain(of_nics).find(|resolver| !resolver.nameservers.is_empty())
    }

    pub fn is_control_plane(&self) -> bool {
        self.role != Role::Worker
    }

    pub fn has_etcd(&self) -> bool {
        self.is_control_plane() && self.cluster.configuration().etcd.external.is_none()
    }

    /// The first NIC's address, in the cluster's first family if it has one.
    pub fn node_ip(&self) -> Option<IpAddr> {
        let (primary, family) = (self.nics().first()?, self.cluster.network.primary_family());
        let leased = primary.dhcp(family).is_some();
        primary.address_of(family).or_else(|| Some(primary.addresses.first().filter(|_| !leased)?.addr()))
    }

    /// What an operator's script connects to.
    pub fn reached_at(&self) -> String {
        self.node_ip().map_or_else(|| self.member.name.to_string(), |address| address.to_string())
    }

    /// The kubelet's `node-ip`, unless the user's stands: one address, or two in a dual-stack cluster.
    pub fn node_ip_flag(&self) -> Option<String> {
        let is_written = self.registration().kubelet_extra_args.0.get("node-ip").is_some();
        let first = self
            .node_ip()
            .filter(|_| (!is_written || self.pool.platform.slot_wins) && !self.provided().registration)?;
        let other = if first.is_ipv4() { Family::V6 } else { Family::V4 };
        let second = self.nics().first()?.address_of(other).filter(|_| self.cluster.network.has(other));
        Some(second.map_or_else(|| first.to_string(), |second| format!("{first},{second}")))
    }

    /// Every static address, in the order of the NICs.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> + use<'m> {
        self.nics().iter().flat_map(|nic| &nic.addresses).map(|address| address.addr())
    }

    pub fn registration(&self) -> &'m NodeRegistration {
        let sections = &self.pool.bootstrap.kubeadm;
        if self.role == Role::Init { &sections.init.node_registration } else { &sections.join.node_registration }
    }

    pub fn local_endpoint(&self) -> Option<&'m LocalEndpoint> {
        let sections = &self.pool.bootstrap.kubeadm;
        match self.role {
            Role::Init => Some(&sections.init.localAPIEndpoint),
            _ => sections.join.control_plane.as_ref().map(|section| &section.localAPIEndpoint),
        }
    }

    /// The port of this machine's own API server.
    pub fn api_port(&self) -> u16 {
        let written = self.local_endpoint().and_then(|endpoint| endpoint.bind_port);
        written
            .and_then(|port| u16::try_from(port.value).ok())
            .filter(|&port| port != 0)
            .unwrap_or(Endpoint::DEFAULT_PORT)
    }

    /// The Node's name, which may still hold Jinja. Absent when only the node will know it.
    pub fn node_name(&self) -> Option<Cow<'m, str>> {
        let slot = self.slot().filter(|_| !self.provided().registration);
        let fixed = slot.and_then(|slot| slot.node_name.as_ref());
        match (fixed, given(&self.registration().name)) {
            (Some(name), _) => Some(name.as_str().into()),
            (None, Some(name)) if matches!(self.pool.bootstrap.dialect, Dialect::Literal) => Some(name.as_str().into()),
            (None, Some(name)) => Some(self.fill(name)),
            (None, None) => slot.map(|_| self.member.name.short().into()),
        }
    }

    pub fn provider_id(&self) -> Option<String> {
        let generated = || Some(format!("{}{}", self.pool.platform.provider_id_prefix.as_ref()?, self.object_name));
        self.slot()?.provider_id.clone().or_else(generated)
    }

    /// A provider's nodes always have one, since their manifests point the kubelet at it. A stock
    /// node without a fixed address could not list that address, and signs its own.
    pub fn needs_serving_certificate(&self) -> bool {
        self.slot().is_some()
            && !self.cluster.is_bound()
            && (self.pool.platform.kind == PlatformKind::Managed || self.node_ip().is_some())
    }

    /// The pool's labels, annotations and taints, and then the slot's.
    pub fn metadata(&self) -> impl Iterator<Item = &'m NodeMetadata> + use<'m> {
        [&self.pool.node].into_iter().chain(self.slot().map(|slot| &slot.node))
    }

    /// Nothing leaves the choice to kubeadm. An entry with nothing is kubeadm's own, which a machine's do not displace.
    pub fn taints(&self) -> Option<Vec<Option<&'m Taint>>> {
        let written = self.registration().taints.as_ref();
        let added: Vec<_> = self.metadata().flat_map(|metadata| &metadata.taints).collect();
        (written.is_some() || !added.is_empty()).then_some(())?;
        let kubeadms = (written.is_none() && self.is_control_plane()).then_some(None);
        let mut taints: Vec<_> =
            kubeadms.into_iter().chain(written.into_iter().flatten().chain(added).map(Some)).collect();
        // The API server refuses a key and effect twice, and the narrower scope comes later.
        let mut seen = HashSet::new();
        taints.reverse();
        taints.retain(|taint| {
            seen.insert(taint.map_or((Self::CONTROL_PLANE_TAINT, "NoSchedule"), |own| (&own.key, own.effect.name())))
        });
        taints.reverse();
        Some(taints)
    }

    pub fn patches_directory(&self) -> &'m str {
        let sections = &self.pool.bootstrap.kubeadm;
        let patches = if self.role == Role::Init { &sections.init.patches } else { &sections.join.patches };
        given(&patches.directory).map_or(OWN_PATCHES, |directory| directory.trim().trim_end_matches('/'))
    }

    /// The kubelet settings that this node does not take from the cluster on trust. A provider's
    /// manifests point the kubelet at its certificate themselves.
    pub fn kubelet_patch(&self) -> Option<Map<'m>> {
        let mut fields = Map::new();
        if self.pool.platform.kind == PlatformKind::Stock && self.needs_serving_certificate() {
            fields = fields.with("tlsCertFile", SERVING_CERTIFICATE).with("tlsPrivateKeyFile", SERVING_KEY);
        }
        if self.pool.platform.kind == PlatformKind::Stock && self.pool.lacks_flex_volume_directory() {
            fields = fields.with("volumePluginDir", Pool::FLEX_VOLUMES);
        }
        fields.overlay(&self.pool.kubelet);
        (!fields.is_empty() && self.pool.version.patches_kubelet_config()).then_some(fields)
    }

    pub fn placeholder(&self, placeholder: Placeholder) -> Option<String> {
        let (slot, name) = (self.slot()?, &self.member.name);
        match placeholder {
            Placeholder::ShortName => Some(name.short().to_owned()),
            Placeholder::NodeName => {
                Some(slot.node_name.as_ref().map_or(name.short(), |name| name.as_str()).to_owned())
            }
            Placeholder::InstanceId => Some(name.to_string()),
            Placeholder::Ipv4 => Some(slot.nics.first()?.address_of(Family::V4)?.to_string()),
        }
    }

    pub fn fill<'t>(&self, text: &'t str) -> Cow<'t, str> {
        fill_placeholders(text, |placeholder| self.placeholder(placeholder))
    }
}
