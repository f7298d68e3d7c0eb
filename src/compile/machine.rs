//! One machine of a [`Model`], and the rendering of it.

use std::fmt;

use serde_json::json;

use super::contents::Contents;
use super::{Entry, Model, Rendered, contents};
use crate::diagnostic::{Code, Finding, Findings, Report};
use crate::emit::{self, Oversize};
use crate::host::{self, Host, Inputs, Purpose};
use crate::kubeadm;
use crate::model::{self, Format, Role};
use crate::secrets::{Disclosure, KeyPair, Material, StandIn, Time, Vault};
use crate::yaml::write_document;

/// A machine in a slot and a role. [`Model::machines`] and [`Model::slot`] give them.
#[derive(Clone, Copy)]
pub struct Machine<'m> {
    pub(super) model: &'m Model,
    pub(super) entry: &'m Entry,
    pub(super) inner: model::Machine<'m>,
}

impl<'m> Machine<'m> {
    /// Its cluster's name, as [`Model::clusters`] gives it.
    pub fn cluster(&self) -> &'m str {
        &self.inner.cluster.title
    }

    /// The name of its NodePool, KubeadmControlPlane or MachineDeployment.
    pub fn pool(&self) -> &'m str {
        &self.inner.pool.name
    }

    /// Its slot's host name. Like the cluster's, it is a DNS name, and so safe as a directory's name.
    pub fn name(&self) -> &'m str {
        self.inner.member.name.as_str()
    }

    /// What it does at its first boot.
    pub fn role(&self) -> Role {
        self.inner.role
    }

    /// The language of its userdata.
    pub fn format(&self) -> Format {
        self.inner.pool.format
    }

    /// What a VM for it is made with, as `index.json` has it: `pool`, `nodeName`, `addresses`, `macAddress` and `disks`.
    pub fn inventory(&self) -> serde_json::Map<String, serde_json::Value> {
        super::inventory::describe(self.inner)
    }

    /// The same slot in another role. Nothing if that would make a worker of a control plane, or the reverse.
    pub fn with_role(mut self, role: Role) -> Option<Self> {
        let is_possible = (role == Role::Worker) == (self.inner.role == Role::Worker);
        self.inner.role = role;
        is_possible.then_some(self)
    }

    /// Gives the name of the provider's machine object, for the provider ID and the bootstrap Secret.
    /// The default is the slot's name.
    #[must_use]
    pub fn with_object_name(mut self, name: &'m str) -> Self {
        self.inner.object_name = name;
        self
    }

    /// Its userdata, and the files that go beside it.
    ///
    /// # Errors
    ///
    /// If key material is missing, faulty or expired, or the userdata is too large.
    pub fn render(&self) -> Result<Rendered, Report> {
        let rendered = match self.model.options.now {
            Some(now) => self.render_bootable(now),
            None => self.measure_preview().and_then(|()| self.render_preview()),
        };
        rendered.map_err(|findings| self.model.locate(findings))
    }

    /// What lands on the node, and which field put it there. Secrets are always stood in for.
    pub fn contents(&self) -> Contents {
        let serving = self.serving_stand_in(StandIn::Label);
        let inputs = Inputs {
            material: &self.entry.stand_ins,
            serving: serving.as_ref(),
            disclosure: Disclosure::None,
            purpose: Purpose::Boot,
        };
        let host = host::build(self.inner, inputs, &mut Findings::default());
        let (cluster, name, role, format) = (self.cluster(), self.name(), self.role().name(), self.format().name());
        Contents {
            heading: format!("{name}: {role}, {format}, in pool {} of {cluster}", self.pool()),
            about: json!({"cluster": cluster, "name": name, "role": role, "format": format}),
            items: contents::list(&host, &self.model.sources),
            must_hide: false,
        }
    }

    /// A SHA-256 of all that makes this node differ from another, so not of tokens, keys, certificates,
    /// the init role, kube-proxy or CoreDNS. A preview's leaves out content from Secrets too, which could be guessed from it.
    pub fn config_hash(&self) -> String {
        let machine = model::Machine::new(self.inner.cluster, self.inner.pool, self.inner.member);
        let serving = StandIn::Label.pair(machine.cluster.kubelet_key, 0);
        let disclosure = if self.model.options.now.is_some() { Disclosure::AllButTokens } else { Disclosure::Inline };
        emit::config_hash(machine, &host::to_compare(machine, &self.entry.stand_ins, &serving, disclosure))
    }

    /// Does the least that shows whether [`Self::render`] would succeed.
    pub(super) fn verify(&self) -> Result<(), Findings> {
        match self.model.options.now {
            Some(now) if self.has_limit() => self.render_bootable(now).map(drop),
            Some(now) => self.credentials(now).map(drop),
            None => self.measure_preview(),
        }
    }

    fn has_limit(&self) -> bool {
        emit::limit(self.inner, self.model.options.medium).is_some()
    }

    pub(super) fn vault(&self) -> Vault<'m> {
        Vault::new(&self.model.secrets, self.inner.cluster)
    }

    fn serving_stand_in(&self, stand_in: StandIn) -> Option<KeyPair> {
        self.inner.needs_serving_certificate().then(|| stand_in.pair(self.inner.cluster.kubelet_key, 0))
    }

    pub(super) fn credentials(&self, now: Time) -> Result<(&'m Material, Option<KeyPair>), Findings> {
        let material =
            self.entry.material.get_or_init(|| Material::load(self.vault(), now)).as_ref().map_err(Findings::clone)?;
        material.require_token(self.vault(), self.inner, now)?;
        Ok((material, self.vault().serving_pair(self.inner, material, now)?))
    }

    pub(super) fn bootable_host<'h>(&self, material: &'h Material, serving: Option<&'h KeyPair>) -> Host<'h>
    where
        'm: 'h,
    {
        let inputs = Inputs { material, serving, disclosure: Disclosure::All, purpose: Purpose::Boot };
        host::build(self.inner, inputs, &mut Findings::default())
    }

    fn render_bootable(&self, now: Time) -> Result<Rendered, Findings> {
        let (material, serving) = self.credentials(now)?;
        self.render_with(Inputs {
            material,
            serving: serving.as_ref(),
            disclosure: Disclosure::All,
            purpose: Purpose::Boot,
        })
    }

    fn render_preview(&self) -> Result<Rendered, Findings> {
        let (material, serving) = (&self.entry.stand_ins, self.serving_stand_in(StandIn::Label));
        self.render_with(Inputs {
            material,
            serving: serving.as_ref(),
            disclosure: Disclosure::None,
            purpose: Purpose::Preview,
        })
    }

    /// A preview is smaller than the real thing, so its size is judged with stand-ins as large as real keys.
    fn measure_preview(&self) -> Result<(), Findings> {
        if !self.has_limit() {
            return Ok(());
        }
        let (material, serving) =
            (&Material::stand_in(self.vault(), StandIn::FullSize), self.serving_stand_in(StandIn::FullSize));
        self.render_with(Inputs {
            material,
            serving: serving.as_ref(),
            disclosure: Disclosure::All,
            purpose: Purpose::Boot,
        })
        .map(drop)
    }

    fn render_with(&self, inputs: Inputs<'_>) -> Result<Rendered, Findings> {
        let (machine, mut findings) = (self.inner, Findings::default());
        let host = host::build(machine, inputs, &mut findings);
        // Only a role of the caller's choosing can have an error that `compile` has not seen.
        if findings.has_errors() {
            return Err(findings);
        }
        let seed = emit::emit(machine, &host);
        let packed = emit::package(machine, &seed, self.model.options.medium)
            .map_err(|oversize| self.too_large(&host, &oversize))?;
        let manifests = [
            ("node-patch.yaml", kubeadm::node_patch(machine)),
            ("module-info.yaml", (machine.role == Role::Init).then(|| host::module_info(machine.cluster)).flatten()),
        ];
        let manifests = manifests.into_iter().filter_map(|(name, document)| {
            Some((name, write_document(&inputs.disclosure.settings(document?)).into_bytes()))
        });
        let others = seed.side_files().chain(manifests).chain(packed).collect();
        Ok(Rendered { format: self.format(), user_data: seed.user_data, kubeadm_config: host.kubeadm_config, others })
    }

    fn too_large(&self, host: &Host<'_>, Oversize { size, limit, encoding }: &Oversize) -> Finding {
        let commands =
            host.boot_commands.iter().chain(&host.commands).map(|command| command.text.as_bytes().len()).sum();
        let mut parts: Vec<_> = host.files.iter().map(|file| (file.content.as_bytes().len(), &*file.path)).collect();
        // Under Ignition they are among the files.
        parts.extend((self.format() == Format::CloudConfig).then_some((commands, "the commands")));
        parts.sort_unstable_by(|a, b| b.cmp(a));
        let largest: Vec<_> = parts.iter().take(3).map(|(bytes, name)| format!("{name} ({bytes} bytes)")).collect();
        let pool = self.inner.pool;
        let message = format!(
            "the userdata of `{}` is {size} bytes {encoding}, and the limit is {limit}; its largest parts are {}",
            self.name(),
            largest.join(", ")
        );
        let finding = Finding::error(Code::UserDataTooLarge, pool.span, message);
        let finding = pool
            .platform
            .user_data_limit
            .iter()
            .fold(finding, |finding, limit| finding.related(limit.span, "the limit comes from here"));
        finding.help("move large files into the image, use ECDSA keys, or correct `userDataLimit`")
    }
}

impl fmt::Debug for Machine<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Machine").field("cluster", &self.cluster()).field("name", &self.name()))
            .field("role", &self.role())
            .finish_non_exhaustive()
    }
}
