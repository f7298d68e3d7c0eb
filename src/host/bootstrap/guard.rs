//! Stops a preview from running, and init userdata from running beside a live cluster.

use std::net::SocketAddr;

use minijinja::context;

use crate::host::builder::{Builder, Purpose};
use crate::host::template::{fixed, render_shared};
use crate::host::{Command, Content, Origin};
use crate::model::{IgnitionExtras, Mode};

const SCRIPT: &str = "/etc/capiler/guard.sh";

pub(crate) fn add(builder: &mut Builder<'_, '_>) {
    let (machine, origin) = (builder.machine, Origin::new("the cluster", builder.machine.cluster.span));
    if builder.inputs.purpose == Purpose::Preview {
        builder.add_text(SCRIPT, fixed!("guard-preview.sh"), Mode::PROGRAM, origin);
        builder.host.must_spare_disks = builder.host.disk_setup.overwritten().next().is_some()
            || machine.pool.bootstrap.ignition_extras.as_ref().is_some_and(IgnitionExtras::touches_disks);
        if !builder.host.boot_commands.is_empty() {
            let text = Content::Text("echo 'capiler: this userdata is a preview' >&2; exit 1".into());
            builder.host.boot_commands.insert(0, Command { text, origin });
        }
    } else if builder.is_guarded() {
        let peers =
            builder.peers().filter_map(|peer| Some(SocketAddr::new(peer.node_ip()?, peer.api_port()).to_string()));
        let context = context! {
            address => machine.node_ip().map(|address| address.to_string()),
            endpoint => machine.cluster.endpoint.to_string(),
            peers => peers.collect::<Vec<_>>(),
        };
        builder.add_text(SCRIPT, render_shared("guard-init.sh", context), Mode::PROGRAM, origin);
        // A copy, since the real one may belong on a disk that is not mounted yet.
        builder.add_file(
            "/etc/capiler/ca.crt",
            Content::Bytes(builder.inputs.material.authority_certificate()),
            Mode::PUBLIC,
            origin,
        );
    }
}
