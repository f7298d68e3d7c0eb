//! The script that gives new control planes what their userdata lacks.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::{Value, context};

use super::{Machine, Model};
use crate::diagnostic::{Code, Finding, Findings, Report};
use crate::host::{render_template, sum_of};
use crate::model::Role;

impl Model {
    /// `run.sh`, if any control plane waits for its keys under `keyDelivery: push`, or for a snapshot under
    /// [`Options::restore`](crate::Options::restore). It holds those keys. A preview has none.
    ///
    /// # Errors
    ///
    /// If key material is missing or faulty, or a snapshot cannot start these clusters.
    pub fn hand_over_script(&self) -> Result<Option<String>, Report> {
        self.write_hand_over().map_err(|findings| self.locate(findings))
    }

    fn write_hand_over(&self) -> Result<Option<String>, Findings> {
        let Some(now) = self.options.now else { return Ok(None) };
        let waits = |machine: &Machine<'_>| {
            let cluster = machine.inner.cluster;
            machine.inner.is_control_plane() && (cluster.pushes_keys.is_some() || cluster.is_restored)
        };
        let (mut machines, mut restore) = (Vec::new(), None);
        for machine in self.machines().filter(waits) {
            let (inner, name) = (machine.inner, machine.name());
            let address = inner.reached_at();
            let (material, serving) = machine.credentials(now)?;
            let keys = machine.bootable_host(material, serving.as_ref()).withheld;
            let encoded = Value::from_iter(keys.iter().map(|file| BASE64_STANDARD.encode(file.content.as_bytes())));
            machines.push(context! { name, address => &address, sum => sum_of(&keys), keys => encoded });
            if inner.role == Role::Init && inner.cluster.is_restored {
                if restore.is_some() || !inner.has_etcd() {
                    let finding = Finding::error(
                        Code::ConflictingFields,
                        inner.cluster.span,
                        "a snapshot restores one cluster, whose etcd is its own",
                    );
                    return Err(finding
                        .help("choose one with `--cluster`; restore an external etcd with its own tools")
                        .into());
                }
                let authority = String::from_utf8_lossy(material.authority_certificate());
                let keyring = machine.vault().keyring();
                restore = Some(context! {
                    name,
                    address,
                    authority => authority.lines().take_while(|line| !line.starts_with("-----END")).filter(|line| line.len() == 64).last(),
                    version => format!("kubernetesVersion: {}", inner.pool.version),
                    prefixes => keyring.map(|keyring| keyring.stored_prefixes()).unwrap_or_default(),
                });
            }
        }
        let has_keys = self.clusters.iter().any(|entry| entry.cluster.pushes_keys.is_some());
        Ok((!machines.is_empty())
            .then(|| render_template("running/hand-over.sh", context! { machines, restore, has_keys })))
    }
}
