//! Writes the manifests of a cluster `prod` on any provider, from a few numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    VSphere,
    Dcs,
    Hcs,
    /// Our own kinds, where the first `replicas` slots are the machines.
    Own,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// `master` or `worker`. Slot 1 is `master-1`.
    pub prefix: &'static str,
    pub replicas: usize,
    pub slots: Vec<u8>,
    /// `maxSurge` and `maxUnavailable`, if they are written.
    pub pace: Option<(usize, usize)>,
    /// The numbers in the names of the machine template and of the bootstrap template.
    pub template: u8,
    pub config: u8,
    pub image: u8,
    pub command: u8,
    /// The paths of the disks that die with a VM, and of those that do not.
    pub ephemeral: Vec<&'static str>,
    pub persistent: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub provider: Provider,
    pub version: String,
    pub domain: &'static str,
    pub masters: Group,
    pub workers: Group,
    /// More entries of the control plane's KubeadmConfigSpec.
    pub control_plane: String,
    /// More entries of the ClusterSettings' or the NodeCluster's spec.
    pub settings: String,
}

const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const USERS: &str = "[{name: boot, sshAuthorizedKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB]}]";

pub fn object(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n{}", indent(spec, 2))
}

fn indent(text: &str, width: usize) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("{:width$}{line}\n", "")).collect()
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

fn disk_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

impl Group {
    fn new(prefix: &'static str, replicas: u8) -> Self {
        let (slots, pace, ephemeral) = ((1..=replicas).collect(), Some((0, 1)), vec!["/var/lib/kubelet"]);
        Self {
            prefix,
            replicas: replicas.into(),
            slots,
            pace,
            template: 1,
            config: 1,
            image: 1,
            command: 1,
            ephemeral,
            persistent: Vec::new(),
        }
    }

    pub fn is_control_plane(&self) -> bool {
        self.prefix == "master"
    }

    pub fn name(&self) -> &'static str {
        if self.is_control_plane() { "prod-kcp" } else { "prod-md-0" }
    }

    pub fn address(&self, slot: u8) -> String {
        format!("192.0.2.{}", slot + if self.is_control_plane() { 10 } else { 100 })
    }
}

impl Site {
    /// Three control planes and two workers in full pools, replaced in place.
    pub fn on(provider: Provider) -> Self {
        let (masters, workers, (control_plane, settings)) =
            (Group::new("master", 3), Group::new("worker", 2), Default::default());
        Self { provider, version: "v1.32.3".to_owned(), domain: "", masters, workers, control_plane, settings }
    }

    pub fn with(&self, edit: impl FnOnce(&mut Self)) -> Self {
        let mut site = self.clone();
        edit(&mut site);
        site
    }

    pub fn hostname(&self, group: &Group, slot: u8) -> String {
        format!("{}-{slot}{}", group.prefix, self.domain)
    }

    pub fn yaml(&self) -> String {
        let groups = [&self.masters, &self.workers];
        if self.provider == Provider::Own {
            let spec = format!("version: {}\nendpoint: {{host: 192.0.2.5}}\n{}", self.version, self.settings);
            return object("capiler.dev/v1", "NodeCluster", "prod", &spec)
                + &groups.map(|group| self.node_pool(group)).concat();
        }
        let (stem, balancer) = match self.provider {
            Provider::Hcs => {
                ("HCS", "{vipAddress: 192.0.2.5, vipSubnetName: nodes}\nnetwork: {subnets: [{name: nodes}]}")
            }
            Provider::Dcs => ("DCS", "{type: external, host: 192.0.2.5, port: 6443}\ncontrolPlaneHA: {enabled: true}"),
            _ => ("VSphere", "{type: external, host: 192.0.2.5, port: 6443}"),
        };
        let references = format!(
            "controlPlaneRef: {{kind: KubeadmControlPlane, name: prod-kcp}}\ninfrastructureRef: {{kind: {stem}Cluster, \
             name: prod}}"
        );
        let mut text = object("cluster.x-k8s.io/v1beta1", "Cluster", "prod", &references);
        text += &object(
            INFRASTRUCTURE,
            &format!("{stem}Cluster"),
            "prod",
            &format!("controlPlaneLoadBalancer: {balancer}"),
        );
        if !self.settings.is_empty() {
            text += &object("capiler.dev/v1", "ClusterSettings", "prod", &self.settings);
        }
        for group in groups {
            let name = format!("prod-{}-v{}", group.prefix, group.template);
            text += &self.consumer(group, &format!("infrastructureRef: {{kind: {stem}MachineTemplate, name: {name}}}"));
            let template = format!("template:\n  spec:\n{}", indent(&self.template(group), 4));
            text += &object(INFRASTRUCTURE, &format!("{stem}MachineTemplate"), &name, &template);
            text += &self.pool(group);
        }
        text
    }

    fn config(&self, group: &Group) -> String {
        let format =
            if self.provider == Provider::Dcs { format!("format: ignition\nusers: {USERS}\n") } else { String::new() };
        let more = if group.is_control_plane() { &self.control_plane } else { "" };
        format!("{format}preKubeadmCommands: [echo {}]\n{more}", group.command)
    }

    fn consumer(&self, group: &Group, template: &str) -> String {
        let (Group { replicas, config: number, .. }, version, config) = (group, &self.version, self.config(group));
        if group.is_control_plane() {
            let pace =
                group.pace.map(|(surge, _)| format!("rolloutStrategy: {{rollingUpdate: {{maxSurge: {surge}}}}}"));
            let spec = format!(
                "replicas: {replicas}\nversion: {version}\n{}\nmachineTemplate:\n  {template}\nkubeadmConfigSpec:\n{}",
                pace.unwrap_or_default(),
                indent(&config, 2)
            );
            return object("controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane", group.name(), &spec);
        }
        let pace = group
            .pace
            .map(|(surge, down)| format!("strategy: {{rollingUpdate: {{maxSurge: {surge}, maxUnavailable: {down}}}}}"));
        let spec = format!(
            "clusterName: prod\nreplicas: {replicas}\n{}\ntemplate:\n  spec:\n    clusterName: prod\n    version: \
             {version}\n    {template}\n    \
             bootstrap: {{configRef: {{kind: KubeadmConfigTemplate, name: prod-config-v{number}}}}}",
            pace.unwrap_or_default()
        );
        let config = format!("template:\n  spec:\n{}", indent(&config, 4));
        object("cluster.x-k8s.io/v1beta1", "MachineDeployment", group.name(), &spec)
            + &object(
                "bootstrap.cluster.x-k8s.io/v1beta1",
                "KubeadmConfigTemplate",
                &format!("prod-config-v{number}"),
                &config,
            )
    }

    fn template(&self, group: &Group) -> String {
        let (image, pool) = (format!("node-{}", group.image), format!("{{name: prod-{}s}}", group.prefix));
        let disks = |fields: &str| -> String {
            group.ephemeral.iter().map(|path| format!("  - {{{fields}: {path}}}\n")).collect()
        };
        match self.provider {
            Provider::Hcs => format!(
                "imageName: {image}\nconfigPoolRef: {pool}\ndataVolumes:\n{}",
                disks("size: 20, type: SSD, mountPath")
            ),
            Provider::Dcs => format!(
                "vmTemplateName: {image}\nipHostPoolRef: {pool}\nvmConfig:\n  dcsMachineDiskSpec:\n  - \
                 {{quantity: 0, systemVolume: true}}\n{}",
                disks("quantity: 20, datastoreName: store, path")
            ),
            _ => format!(
                "template: {image}\nmachineConfigPoolRef: {pool}\nnetwork: {{devices: [{{networkName: nodes}}]}}"
            ),
        }
    }

    fn pool(&self, group: &Group) -> String {
        let (kind, head) = match self.provider {
            Provider::Hcs => ("HCSMachineConfigPool", "configs:"),
            Provider::Dcs => ("DCSIpHostnamePool", "pool:"),
            _ => ("VSphereMachineConfigPool", "clusterRef: {name: prod}\nconfigs:"),
        };
        let slots = group.slots.iter().map(|&slot| {
            let (address, numbered) = (group.address(slot), group.persistent.iter().enumerate());
            let named = |paths: &[&str], size| {
                list(
                    paths
                        .iter()
                        .map(|path| format!("{{name: {}, sizeGiB: {size}, mountPath: {path}}}", disk_name(path))),
                )
            };
            let fields =
                match self.provider {
                    Provider::Hcs => format!(
                        "networks: [{{subnetName: nodes, ipAddress: {address}}}]\npersistentDisks: {}",
                        list(numbered.map(|(number, path)| format!(
                            "{{slot: {number}, size: 100, type: SSD, mountPath: {path}}}"
                        )))
                    ),
                    Provider::Dcs => format!(
                        "ip: {address}\nmask: \"24\"\ngateway: 192.0.2.1\npersistentDisk: {}",
                        list(numbered.map(|(number, path)| format!(
                            "{{slot: {number}, quantityGB: 100, datastoreName: store, path: {path}}}"
                        )))
                    ),
                    _ => format!(
                        "network: {{primary: {{networkName: nodes, ip: {address}/24, gateway: \
                     192.0.2.1}}}}\npersistentDisks: {}\nephemeralDisks: {}",
                        named(&group.persistent, 100),
                        named(&group.ephemeral, 20)
                    ),
                };
            format!("- hostname: {}\n{}", self.hostname(group, slot), indent(&fields, 2))
        });
        object(
            INFRASTRUCTURE,
            kind,
            &format!("prod-{}s", group.prefix),
            &format!("{head}\n{}", slots.collect::<String>()),
        )
    }

    fn node_pool(&self, group: &Group) -> String {
        let disks = [(&group.ephemeral, 20, false), (&group.persistent, 100, true)].into_iter().flat_map(
            |(paths, size, persistent)| {
                paths.iter().map(move |path| {
                    format!(
                        "{{name: {0}, serial: {0}, sizeGiB: {size}, mountPath: {path}, persistent: {persistent}}}",
                        disk_name(path)
                    )
                })
            },
        );
        let machines = group.slots.iter().take(group.replicas);
        let machines = machines
            .map(|&slot| format!("{{hostname: {}, address: {}/24}}", self.hostname(group, slot), group.address(slot)));
        let spec = format!(
            "cluster: prod\nrole: {}\nimage: node-{}\nnetwork: {{gateway: 192.0.2.1}}\ndisks: {}\nmachines: \
             {}\nkubeadm:\n{}",
            if group.is_control_plane() { "control-plane" } else { "worker" },
            group.image,
            list(disks),
            list(machines),
            indent(&self.config(group), 2)
        );
        object("capiler.dev/v1", "NodePool", group.name(), &spec)
    }

    /// A dump in which these slots, of the masters and of the workers, have machines. `more` gives
    /// further lines of the Machine in a slot, which is named `m-` and the slot's short name.
    pub fn state(&self, in_use: [&[u8]; 2], more: impl Fn(&str) -> String) -> String {
        let mut text = String::new();
        for (group, slots) in [&self.masters, &self.workers].into_iter().zip(in_use) {
            let mut claims = Vec::new();
            for &slot in slots {
                let (short, hostname) = (format!("{}-{slot}", group.prefix), self.hostname(group, slot));
                let label = if group.is_control_plane() {
                    "control-plane: '', cluster.x-k8s.io/control-plane-name"
                } else {
                    "deployment-name"
                };
                let more = more(&short);
                let (annotations, status) = if more.starts_with("annotations") { (&*more, "") } else { ("", &*more) };
                text += &format!(
                    "---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: Machine\nmetadata:\n  name: \
                     m-{short}\n  {annotations}\n  \
                     labels: {{cluster.x-k8s.io/{label}: {}}}\n  creationTimestamp: '2026-01-{slot:02}T00:00:00Z'\n\
                     spec: {{clusterName: prod, version: {}, infrastructureRef: {{name: m-{short}}}}}\nstatus: \
                     {{{}}}\n",
                    group.name(),
                    self.version,
                    if status.is_empty() { "phase: Running" } else { status }
                );
                match self.provider {
                    Provider::Hcs => claims.push(format!("{{hostname: {hostname}, machineRef: m-{short}}}")),
                    Provider::VSphere => {
                        claims.push(format!("{{hostname: {hostname}, state: InUse, machineRef: {{name: m-{short}}}}}"))
                    }
                    _ => {
                        text += &object(
                            INFRASTRUCTURE,
                            "DCSMachine",
                            &format!("m-{short}"),
                            &format!("ipHostPoolRef: {{name: prod-{}s}}", group.prefix),
                        );
                        text += &format!("status: {{networkConfig: {{ip: {}}}}}\n", group.address(slot));
                    }
                }
            }
            let field = match self.provider {
                Provider::Hcs => "usedConfigs",
                Provider::VSphere => "configStatuses",
                _ => "persistentDiskStatus",
            };
            text += &format!("{}status:\n  {field}: {}\n", self.pool(group), list(claims));
        }
        text
    }
}
