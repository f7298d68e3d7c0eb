//! keepalived as a static pod, and IPVS behind it.

use ipnet::IpNet;
use minijinja::context;

use super::is_on_link;
use crate::host::Origin;
use crate::host::builder::Builder;
use crate::host::template::{fixed, render};
use crate::model::{Machine, Mode, Role, Vip, VipHolder, given};
use crate::release::defaults::STATIC_PODS;
use crate::yaml::{Map, write_document};

pub(crate) const CONFIGURATION: &str = "/etc/keepalived/keepalived.conf";
pub(crate) const CHECK: &str = "/etc/keepalived/check-apiserver.sh";
pub(crate) const PREFLIGHT: &str = "/etc/capiler/keepalived.sh";

pub(crate) fn pod_path() -> String {
    format!("{STATIC_PODS}/keepalived.yaml")
}

pub(super) fn add(builder: &mut Builder<'_, '_>, vip: &Vip, origin: Origin) {
    let VipHolder::Keepalived { ref image, spreads, is_unicast } = vip.holder else { return };
    let (machine, port) = (builder.machine, builder.machine.cluster.endpoint.port);
    let nics = machine.nics();
    let on_link = nics.iter().find(|nic| is_on_link(nic, vip));
    let interface = vip.interface.as_ref().or(on_link.or(nics.first()).map(|nic| &nic.name));
    let interface = interface.map_or("eth0", |name| name.as_str());
    let peers =
        machine.cluster.control_plane_places().filter(|peer| is_unicast && !std::ptr::eq(peer.member, machine.member));
    // Spare slots are listed too, so that a machine which surges into one gets its share.
    let backends = (machine.cluster.control_plane_places())
        .filter(|_| spreads)
        .filter_map(|place| place.addresses().find(|address| address.is_ipv4() == vip.address.is_ipv4()));
    let context = context! {
        port,
        interface,
        source => vrrp_address(machine, vip),
        peers => peers.filter_map(|peer| vrrp_address(peer, vip)).collect::<Vec<_>>(),
        vrid => vip.vrid,
        vip => vip.address.to_string(),
        vip_range => IpNet::from(vip.address.value).to_string(),
        backends => backends.map(|address| address.to_string()).collect::<Vec<_>>(),
    };
    builder.add_text(CONFIGURATION, render("keepalived.conf", context), Mode::PUBLIC, origin);
    builder.add_text(CHECK, render("check-apiserver.sh", context! { port }), Mode::PROGRAM, origin);
    builder.add_text(pod_path(), write_document(&static_pod(image)), Mode::PRIVATE, origin);
    add_preflight(builder, interface, image, origin);
    if spreads {
        add_ipvs(builder, vip, origin);
    }
}

/// The one on the VIP's interface, or else in its network.
fn vrrp_address(machine: Machine<'_>, vip: &Vip) -> Option<String> {
    let addresses = machine.nics().iter().flat_map(|nic| nic.addresses.iter().map(move |address| (nic, address)));
    let best =
        addresses.filter(|(_, address)| address.addr().is_ipv4() == vip.address.is_ipv4()).min_by_key(|(nic, own)| {
            (vip.interface.as_ref().is_some_and(|name| *name != nic.name), !own.contains(&vip.address.value))
        });
    best.map(|(_, address)| address.addr().to_string())
}

/// Only the node can tell of a NIC that we do not set up. And init, which is never tried again, cannot wait for a pull.
fn add_preflight(builder: &mut Builder<'_, '_>, interface: &str, image: &str, origin: Origin) {
    let machine = builder.machine;
    let interface = (builder.host.nics.is_empty() && machine.pool.file(CONFIGURATION).is_none()).then_some(interface);
    let pulls = machine.role == Role::Init && machine.pool.file(&pod_path()).is_none();
    if interface.is_none() && !pulls {
        return;
    }
    let registration = machine.registration();
    let socket = given(&registration.cri_socket)
        .map_or("/run/containerd/containerd.sock", |own| own.trim_start_matches("unix://"));
    let context = context! {
        interface,
        socket,
        image => pulls.then_some(image),
        request => image_request(image),
        has_provider => registration.kubelet_extra_args.0.get("image-credential-provider-config").is_some(),
    };
    builder.add_text(PREFLIGHT, render("keepalived.sh", context), Mode::PROGRAM, origin);
    builder.needs.preflight.push((PREFLIGHT, origin));
}

/// CRI's ImageStatusRequest and PullImageRequest, which start alike, as a gRPC message in the escapes of `printf %b`.
fn image_request(image: &str) -> String {
    let first_field = |content: &[u8]| {
        let (mut bytes, mut length) = (vec![0x0a], content.len());
        while length > 0x7f {
            bytes.push(length as u8 | 0x80);
            length >>= 7;
        }
        [&bytes[..], &[length as u8], content].concat()
    };
    let message = first_field(&first_field(image.as_bytes()));
    let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"./:-".contains(&byte);
    framed
        .into_iter()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("\\x{byte:02x}") })
        .collect()
}

/// It needs no kubeconfig, so it can run before there is a cluster.
fn static_pod(image: &str) -> Map<'_> {
    // Single files, because some builds keep files of their own in the directory.
    let files = [("configuration", CONFIGURATION), ("check", CHECK)];
    let mounts = files.map(|(name, path)| Map::new().with("name", name).with("mountPath", path).with("readOnly", true));
    let volumes = files.map(|(name, path)| {
        Map::new().with("name", name).with("hostPath", Map::new().with("path", path).with("type", "File"))
    });
    let capabilities = Map::new().with("add", vec!["NET_ADMIN", "NET_BROADCAST", "NET_RAW"]);
    let container = Map::new()
        .with("name", "keepalived")
        .with("image", image)
        .with("imagePullPolicy", "IfNotPresent")
        .with("command", vec!["keepalived", "--dont-fork", "--log-console", "--use-file", CONFIGURATION])
        .with("resources", Map::new().with("requests", Map::new().with("cpu", "25m")))
        .with("securityContext", Map::new().with("capabilities", capabilities))
        .with("volumeMounts", Vec::from(mounts));
    let spec = Map::new()
        .with("hostNetwork", true)
        .with("priorityClassName", "system-node-critical")
        .with("priority", 2_000_001_000_i64)
        .with("containers", vec![container])
        .with("volumes", Vec::from(volumes));
    Map::object("v1", "Pod")
        .with("metadata", Map::new().with("name", "keepalived").with("namespace", "kube-system"))
        .with("spec", spec)
}

fn add_ipvs(builder: &mut Builder<'_, '_>, vip: &Vip, origin: Origin) {
    let (iptables, forwarding) = if vip.address.is_ipv4() {
        ("iptables", "net.ipv4.ip_forward=1")
    } else {
        ("ip6tables", "net.ipv6.conf.all.forwarding=1")
    };
    let context = context! { iptables, forwarding, vip => vip.address.to_string(), port => builder.machine.cluster.endpoint.port };
    builder.add_text("/etc/capiler/ipvs.sh", render("ipvs.sh", context), Mode::PROGRAM, origin);
    builder.add_enabled_unit("capiler-ipvs.service", fixed!("capiler-ipvs.service"), origin);
    builder.needs.ipvs = true;
}
