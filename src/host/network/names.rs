//! `/etc/hosts` and `/etc/resolv.conf`.

use minijinja::context;
use minijinja::value::Serde;

use crate::host::Origin;
use crate::host::builder::Builder;
use crate::host::template::{render, render_shared};
use crate::model::{Mode, PlatformKind};

pub(crate) const RESOLV_CONF: &str = "/etc/resolv.conf";

pub(crate) fn add(builder: &mut Builder<'_, '_>) {
    let machine = builder.machine;
    // Without this entry `hostname -f` fails. A provider's image sees to an undotted name itself.
    let is_stock = machine.pool.platform.kind == PlatformKind::Stock;
    if let Some(hostname) = builder.host.hostname.filter(|hostname| is_stock || hostname.fqdn().is_some()) {
        let address = machine.node_ip().map_or_else(|| "127.0.1.1".to_owned(), |address| address.to_string());
        let hosts = render("hosts", context! { address, fqdn => hostname.fqdn(), short => hostname.short() });
        builder.add_text("/etc/hosts", hosts, Mode::PUBLIC, Origin::new("hostname", machine.member.name.span));
        builder.host.owns_hosts_file = true;
    }
    if let Some(resolver) = machine.resolver() {
        let origin = Origin::new("dns", resolver.span);
        let context = context! {
            nameservers => Serde(&resolver.nameservers),
            search => Serde(&resolver.search),
            options => Serde(&resolver.options),
        };
        builder.add_text(RESOLV_CONF, render_shared("resolv.conf", context), Mode::PUBLIC, origin);
        // NetworkManager would write the file anew in every boot.
        builder.add_text(
            "/etc/NetworkManager/conf.d/90-capiler.conf",
            "[main]\nrc-manager=unmanaged\n",
            Mode::PUBLIC,
            origin,
        );
    }
}
