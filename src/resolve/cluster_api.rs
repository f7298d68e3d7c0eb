//! A Cluster API Cluster with its KubeadmControlPlane and MachineDeployments, on any provider.

use std::collections::HashSet;

use super::bootstrap::Scope;
use super::encryption::Writer;
use super::provider::{Claims, Consumer, Infrastructure, Members, Provider};
use super::settings::{Parts, on_failure};
use super::{Context, dcs, hcs, vsphere};
use crate::diagnostic::{Code, Finding, closest};
use crate::manifest::cluster_api::{ClusterSpec, ControlPlaneSpec, DeploymentSpec};
use crate::manifest::common::{ApiEndpoint, Number};
use crate::manifest::kubeadm::KubeadmConfigSpec;
use crate::manifest::node::ClusterSettingsSpec;
use crate::manifest::{Object, share_namespace};
use crate::model::{
    Cluster, Dialect, Endpoint, Family, Format, Known, Member, NodeMetadata, OnFailure, Platform, PlatformKind, Pool,
    PoolRole, given, number_in,
};
use crate::release::{ProviderVersion, coredns_project};
use crate::yaml::{Spanned, Text};

const MAX_REPLICAS: i64 = 100_000;
const REGISTRY_ANNOTATION: &str = "cpaas.io/registry-address";

pub(super) fn resolve<'a>(context: &mut Context<'a>, cluster: &'a Object<ClusterSpec>) -> Option<Cluster> {
    if let Some(topology) = &cluster.spec.topology.as_ref().filter(|_| cluster.spec.control_plane_ref.is_none()) {
        let message = "this cluster's machines come from a ClusterClass, which capiler does not expand";
        let help = "render the objects that it generates, as `kubectl get -o yaml` prints them";
        context.report(Finding::error(Code::Unsupported, topology.span, message).help(help));
        return None;
    }
    let (manifests, defaults) = (context.manifests, ClusterSettingsSpec::default());
    let settings =
        manifests.settings.get(cluster.namespace(), &cluster.name).map_or(&defaults, |settings| &settings.spec);
    let provider = provider(context, cluster);
    let control_plane = control_plane(context, cluster);
    let mut builder = PoolBuilder {
        provider: provider.as_deref(),
        settings,
        claims: Claims::default(),
        control_plane_version: control_plane
            .map(|object| context.version(&object.spec.version).to_string())
            .unwrap_or_default(),
    };
    let mut pools: Vec<_> = control_plane.map(|object| builder.control_plane(context, object)).into_iter().collect();
    let deployments = manifests.deployments.iter().filter(|deployment| {
        deployment.spec.cluster_name.value == cluster.name.value
            && share_namespace(deployment.namespace(), cluster.namespace())
    });
    pools.extend(deployments.filter_map(|deployment| builder.deployment(context, deployment)));
    drop_taken_spares(&mut pools);

    let mut infrastructure = provider?.infrastructure();
    match pools.first_mut().filter(|pool| pool.members.iter().all(|member| member.slot.is_some())) {
        Some(pool) => pick_coredns(context, cluster, &infrastructure, settings, pool),
        None => infrastructure.encryption = Writer::User,
    }
    let endpoint = endpoint(context, cluster, &infrastructure, settings);
    let network = &cluster.spec.cluster_network;
    let written_names = pools.first().map_or(0, |pool| pool.bootstrap.kubeadm.cluster.api_server.certSANs.len());
    let parts = Parts {
        name: &cluster.name,
        namespace: cluster.namespace(),
        vip: context.vip(&endpoint, infrastructure.load_balancer, settings.endpoint.vip.as_ref()),
        endpoint,
        pods: &network.pods.cidr_blocks,
        services: &network.services.cidr_blocks,
        domain: given(&network.service_domain),
        extra_names: infrastructure.balancer_names.into_iter().cloned().collect(),
        encryption: infrastructure.encryption,
        pools,
    };
    let cluster = context.cluster(parts, settings)?;
    report_added_names(context, &cluster, written_names);
    Some(cluster)
}

fn provider<'a>(context: &mut Context<'a>, cluster: &'a Object<ClusterSpec>) -> Option<Box<dyn Provider<'a> + 'a>> {
    let (manifests, namespace) = (context.manifests, cluster.namespace());
    let Some((reference, kind)) = cluster.spec.infrastructure_ref.as_ref().and_then(|to| Some((to, to.kind.as_ref()?)))
    else {
        return Some(Box::new(Other(None)));
    };
    Some(match kind.as_str() {
        "VSphereCluster" => {
            Box::new(vsphere::VSphere(context.follow(&manifests.vsphere_clusters, kind, namespace, reference)?))
        }
        "DCSCluster" => {
            Box::new(dcs::Dcs::new(cluster, context.follow(&manifests.dcs_clusters, kind, namespace, reference)?))
        }
        "HCSCluster" => {
            Box::new(hcs::Hcs::new(cluster, context.follow(&manifests.hcs_clusters, kind, namespace, reference)?))
        }
        other => {
            // A misspelt kind would otherwise pass for another provider's, and lose every slot.
            let named = [
                manifests.vsphere_clusters.get(namespace, &reference.name).map(|_| "VSphereCluster"),
                manifests.dcs_clusters.get(namespace, &reference.name).map(|_| "DCSCluster"),
                manifests.hcs_clusters.get(namespace, &reference.name).map(|_| "HCSCluster"),
            ];
            if let Some(meant) = closest(other, named.into_iter().flatten()) {
                let message = format!("there is no {other} named `{}`", reference.name);
                context.report(
                    Finding::error(Code::DanglingReference, kind.span, message)
                        .help(format!("did you mean `{meant}`?")),
                );
                return None;
            }
            let object = manifests.other_endpoints.get(other).and_then(|store| store.get(namespace, &reference.name));
            Box::new(Other(object.map(|object| &object.spec)))
        }
    })
}

/// A provider that we know nothing of, but for the endpoint that the contract asks of all.
struct Other<'a>(Option<&'a ApiEndpoint>);

impl<'a> Provider<'a> for Other<'a> {
    fn infrastructure(&self) -> Infrastructure<'a> {
        Infrastructure { endpoint: self.0, ..Infrastructure::NOTHING }
    }

    fn members(&self, _: &mut Context<'a>, _: &Consumer<'_>, _: &mut Claims) -> Option<Members> {
        Some(Members::Slotless)
    }
}

fn control_plane<'a>(context: &mut Context<'a>, cluster: &Object<ClusterSpec>) -> Option<&'a Object<ControlPlaneSpec>> {
    let reference = context.take(cluster.spec.control_plane_ref.as_ref().ok_or_else(|| {
        Finding::error(Code::NoControlPlane, cluster.name.span, format!("`{}` has no `controlPlaneRef`", cluster.name))
            .help("point it at a KubeadmControlPlane")
    }))?;
    context.follow(&context.manifests.control_planes, "KubeadmControlPlane", cluster.namespace(), reference)
}

fn endpoint(
    context: &mut Context<'_>,
    cluster: &Object<ClusterSpec>,
    infrastructure: &Infrastructure<'_>,
    settings: &ClusterSettingsSpec,
) -> Spanned<Endpoint> {
    let written = [Some(&cluster.spec.control_plane_endpoint), infrastructure.endpoint].into_iter().flatten();
    let mut mentions: Vec<_> = written.map(|endpoint| (given(&endpoint.host), endpoint.port.as_ref())).collect();
    mentions.extend(infrastructure.load_balancer.map(|balancer| (Some(&balancer.host), Some(&balancer.port))));
    mentions.push((given(&settings.endpoint.host), settings.endpoint.port.as_ref()));
    if mentions.iter().all(|(host, _)| host.is_none()) {
        mentions.push((infrastructure.balancer_names.first().copied(), None));
    }
    let missing = Finding::error(
        Code::MissingEndpoint,
        cluster.name.span,
        format!("nothing gives the API endpoint of `{}`", cluster.name),
    )
    .help(format!("set `controlPlaneEndpoint`, or `endpoint.host` in a ClusterSettings named `{}`", cluster.name));
    context.endpoint(&mentions, missing)
}

/// Alauda's providers take CoreDNS from the platform's registry, in a project that depends on its version.
fn pick_coredns(
    context: &mut Context<'_>,
    cluster: &Object<ClusterSpec>,
    infrastructure: &Infrastructure<'_>,
    settings: &ClusterSettingsSpec,
    pool: &mut Pool,
) {
    let installed = context.optional(given(&settings.provider_version), |version| {
        ProviderVersion::parse(version).ok_or_else(|| {
            Finding::error(Code::InvalidValue, version.span, format!("`{version}` is not a version"))
                .help("write it like `v1.0.17`")
        })
    });
    let applies =
        infrastructure.picks_coredns_since.is_some_and(|since| installed.is_none_or(|installed| installed >= since));
    let annotated = [Some(&cluster.metadata), infrastructure.metadata].into_iter().flatten();
    let mut registries = annotated.filter_map(|metadata| metadata.annotations.get(REGISTRY_ANNOTATION));
    if let Some(registry) = registries.find(|registry| applies && !registry.is_empty()) {
        let dns = &mut pool.bootstrap.kubeadm.cluster.value.dns;
        let project = coredns_project(dns.image_tag.as_ref().map(|tag| tag.as_str()));
        dns.image_repository = Some(registry.with(format!("{}/{project}", registry.trim_end_matches('/'))));
    }
}

/// A KubeadmControlPlane rewrites the cluster's settings from its own at each rollout.
fn report_added_names(context: &mut Context<'_>, cluster: &Cluster, written: usize) {
    let endpoint = cluster.endpoint.to_string();
    let added = cluster.configuration().api_server.certSANs[written..].iter();
    // kubeadm always lists the endpoint's own host.
    for name in added.filter(|name| !endpoint.trim_start_matches('[').starts_with(&format!("{name}:"))) {
        context.report(
            Finding::note(
                Code::ControlPlaneEdit,
                name.span,
                format!("API servers made by a rollout will not have `{name}` in their certificates"),
            )
            .help("add it to the KubeadmControlPlane's `clusterConfiguration.apiServer.certSANs`"),
        );
    }
}

/// Where consumers share a pool, each has listed as spare the slots that came after its own.
fn drop_taken_spares(pools: &mut [Pool]) {
    let members = pools.iter().flat_map(|pool| &pool.members);
    let mut listed: HashSet<_> = members.filter(|member| !member.is_spare).map(|member| member.name.span).collect();
    for pool in pools {
        pool.members.retain(|member| !member.is_spare || listed.insert(member.name.span));
    }
}

struct PoolBuilder<'p, 'a> {
    provider: Option<&'p (dyn Provider<'a> + 'a)>,
    settings: &'p ClusterSettingsSpec,
    claims: Claims,
    control_plane_version: String,
}

impl<'a> PoolBuilder<'_, 'a> {
    fn control_plane(&mut self, context: &mut Context<'a>, object: &Object<ControlPlaneSpec>) -> Pool {
        let (spec, template) = (&object.spec, &object.spec.machine_template);
        let consumer = Consumer {
            name: &object.name,
            namespace: object.namespace(),
            role: PoolRole::ControlPlane,
            replicas: replicas(context, &object.name, spec.replicas, 1),
            template: &template.infrastructure_ref,
            failure_domain: None,
        };
        let node = context.node_metadata(&template.metadata.labels, &template.metadata.annotations, &template.taints);
        let mut pool = self.pool(context, &consumer, &spec.version, &spec.kubeadm_config_spec, node);
        // The control-plane controller adds this to each machine's copy of the spec.
        if pool.version.gets_local_kubelet_gate() {
            let gates = &mut pool.bootstrap.kubeadm.cluster.value.feature_gates;
            gates.entry("ControlPlaneKubeletLocalMode".to_owned()).or_insert(true);
        }
        pool
    }

    fn deployment(&mut self, context: &mut Context<'a>, object: &Object<DeploymentSpec>) -> Option<Pool> {
        let (name, template) = (&object.name, &object.spec.template);
        let lacks = |field| {
            Finding::error(Code::MissingField, name.span, format!("`{name}` has no `{field}`"))
                .help(format!("add `{field}`"))
        };
        let machine = context.take(template.spec.as_ref().ok_or_else(|| lacks("template.spec")))?;
        if let (None, Some(secret)) = (&machine.bootstrap.config_ref, given(&machine.bootstrap.data_secret_name)) {
            let message = format!("the machines of `{name}` boot from a Secret of yours, and are not rendered");
            context.report(
                Finding::warning(Code::IgnoredField, secret.span, message)
                    .help("use `configRef` to have them rendered"),
            );
            return None;
        }
        let reference = context.take(machine.bootstrap.config_ref.as_ref().ok_or_else(|| lacks("bootstrap.configRef")));
        let templates = &context.manifests.config_templates;
        let config =
            reference.and_then(|to| context.follow(templates, "KubeadmConfigTemplate", object.namespace(), to));
        let consumer = Consumer {
            name,
            namespace: object.namespace(),
            role: PoolRole::Worker,
            replicas: replicas(context, name, object.spec.replicas, 0),
            template: &machine.infrastructure_ref,
            failure_domain: given(&machine.failure_domain),
        };
        let node = context.node_metadata(&template.metadata.labels, &template.metadata.annotations, &machine.taints);
        match config {
            Some(config) => Some(self.pool(context, &consumer, &machine.version, &config.spec.template.spec, node)),
            None => {
                // Its slots may have faults of their own.
                self.provider?.members(context, &consumer, &mut self.claims);
                None
            }
        }
    }

    fn pool(
        &mut self,
        context: &mut Context<'a>,
        consumer: &Consumer<'_>,
        version: &Text,
        spec: &KubeadmConfigSpec,
        node: NodeMetadata,
    ) -> Pool {
        let written = spec.format.unwrap_or(consumer.name.with(Format::default()));
        let (members, platform) =
            match self.provider.and_then(|provider| provider.members(context, consumer, &mut self.claims)) {
                Some(Members::Slotted { members, platform, only_format }) => {
                    if written.value != only_format {
                        let message = format!(
                            "this provider takes {} only, and `{}` has {}",
                            only_format.name(),
                            consumer.name,
                            written.name()
                        );
                        let help = format!("set `format: {}` in its KubeadmConfigSpec", only_format.name());
                        context.report(Finding::error(Code::FormatRefused, written.span, message).help(help));
                    }
                    (members, *platform)
                }
                Some(Members::Slotless) => {
                    let names =
                        (1..=consumer.replicas.value).map_while(|number| context.take(consumer.machine_name(number)));
                    (
                        names.map(|name| Member { name, slot: None, is_spare: false }).collect(),
                        Platform::new(PlatformKind::Managed),
                    )
                }
                None => (Vec::new(), Platform::new(PlatformKind::Managed)),
            };
        let format = context.output_format(written);
        let scope = Scope {
            namespace: consumer.namespace,
            role: consumer.role,
            dialect: Dialect::ClusterApi {
                written_for: written.value,
                output: format,
                known: known_placeholders(&members),
            },
            on_failure: on_failure(
                self.settings,
                if written.value == Format::Ignition { OnFailure::ErrExit } else { OnFailure::Continue },
            ),
            control_plane_version: &self.control_plane_version,
        };
        Pool {
            name: consumer.name.value.clone(),
            role: consumer.role,
            version: context.version(version),
            format,
            bootstrap: context.bootstrap(spec, &scope),
            node,
            kubelet: Spanned::default(),
            resolver: None,
            platform,
            members,
            span: consumer.name.span,
        }
    }
}

fn replicas(context: &mut Context<'_>, name: &Text, written: Option<Number>, least: i64) -> Spanned<usize> {
    let written = written.unwrap_or(name.with(1));
    written.with(context.take(number_in(&written, "replicas", least..=MAX_REPLICAS)).unwrap_or(0))
}

fn known_placeholders(members: &[Member]) -> Known {
    let known = members.iter().map(|member| match &member.slot {
        Some(slot) if slot.nics.first().is_some_and(|nic| nic.address_of(Family::V4).is_some()) => Known::NamesAndIpv4,
        Some(_) => Known::Names,
        None => Known::Nothing,
    });
    known.min().unwrap_or(Known::NamesAndIpv4)
}
