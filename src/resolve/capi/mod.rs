//! A Cluster API Cluster with all its machines, on any provider.

pub(crate) mod admission;
pub(crate) mod binding;
pub(crate) mod foreign;
pub(crate) mod infrastructure;
pub(crate) mod machine_groups;
pub(crate) mod pool_builder;
pub(crate) mod rollout;
pub(crate) mod subject;

use self::admission::{REGISTRY_ANNOTATION, Scene, reserved_ranges};
use self::foreign::{Other, other_kind, provider_reference};
use self::infrastructure::{Claims, Infrastructure};
use self::machine_groups::Group;
use self::pool_builder::{PoolBuilder, drop_taken_spares};
use super::Context;
use super::encryption::EncryptionAuthor;
use super::own::settings::Parts;
use super::provider::{Opened, readers};
use crate::diagnostic::{Code, Finding, closest};
use crate::manifest::Object;
use crate::manifest::capi::{ClusterSpec, ControlPlaneSpec};
use crate::manifest::common::Reference;
use crate::manifest::own::node::ClusterSettingsSpec;
use crate::model::{Cluster, Endpoint, Pool, PoolRole, given};
use crate::release::{Habits, ProviderVersion, coredns_project};
use crate::yaml::Spanned;

pub(super) fn resolve<'a>(
    context: &mut Context<'a>,
    cluster: &'a Object<ClusterSpec>,
    groups: &[Group<'a>],
) -> Option<Cluster> {
    let (manifests, defaults) = (context.manifests, ClusterSettingsSpec::default());
    let settings = match manifests.settings.get(cluster.namespace(), &cluster.name) {
        Some(settings) => context.admit_reference(settings, settings.name.span).map(|()| &settings.spec)?,
        None => &defaults,
    };
    report_second_start(context, cluster);
    let provider = provider(context, cluster);
    let (request, contract) = (context.request, binding::contract(context.providers, cluster));
    let hosted = cluster.spec.control_plane_ref.as_ref().filter(|to| other_kind(Some(to)).is_some());
    let hosted = hosted.filter(|_| request.subject.is_none());
    let control_plane =
        if request.subject.is_none() && hosted.is_none() { control_plane(context, cluster, groups) } else { None };
    let template = control_plane.map(|object| &object.spec.machine_template.infrastructure_ref);
    let reference = provider_reference(cluster, template, groups);
    let mut builder = PoolBuilder {
        provider: provider.as_deref(),
        habits: Habits::of(reference.and_then(|to| to.kind.as_ref()).map_or("", |kind| kind)),
        settings,
        claims: Claims::default(),
        control_plane_version: control_plane.map(|object| context.version(&object.spec.version).to_string()),
    };
    let mut pools = Vec::from_iter(control_plane.map(|object| builder.control_plane(context, object)));
    pools.extend(hosted.and_then(|to| builder.hosted(context, cluster.namespace(), to, groups)));
    pools.extend(match &request.subject {
        Some(subject) => builder.subject(context, groups.first()?, subject, contract)?,
        None => builder.groups(context, groups),
    });
    drop_taken_spares(&mut pools);

    let mut infrastructure = provider.as_ref()?.infrastructure();
    match pools.first_mut().filter(|pool| pool.members.iter().all(|member| member.slot.is_some())) {
        _ if hosted.is_some() => infrastructure.encryption = EncryptionAuthor::Elsewhere,
        _ if request.binding.is_some() => {}
        Some(pool) => pick_coredns(cluster, &infrastructure, settings, pool),
        None => infrastructure.encryption = EncryptionAuthor::User,
    }
    // vSphere's supervisor mode makes a balancer, as a hosted control plane does.
    let is_assigned = hosted.is_some()
        || reference.is_some_and(|to| to.kind.is_some() && to.common_kind().is_none())
        || infrastructure.assigns_endpoint.unwrap_or(builder.habits.assigns_endpoint);
    let missing = (!is_assigned || settings.endpoint.vip.is_some() || request.subject.is_some()).then(|| {
        missing_endpoint(
            cluster,
            cluster.spec.infrastructure_ref.as_ref().filter(|_| infrastructure.endpoint.is_none()),
        )
    });
    let endpoint = endpoint(context, cluster, &infrastructure, settings, missing);
    let network = &cluster.spec.cluster_network;
    let written_names = pools.first().map_or(0, |pool| pool.bootstrap.kubeadm.cluster.api_server.certSANs.len());
    let mut parts = Parts {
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
    if request.binding.is_some() {
        context.bind_cluster(&mut parts, contract, infrastructure.load_balancer, settings);
    }
    let (object, mut cluster) = (cluster, context.cluster(parts, settings)?);
    report_added_names(context, &cluster, written_names);
    if request.is_bootable && !context.findings.has_gaps() {
        context.take(cluster.require_endpoint());
    }
    // What a controller is shown has been admitted.
    if request.subject.is_none() {
        cluster.network.reserved = reserved_ranges(&object.metadata, context.findings);

        Scene { manifests, object, control_plane, groups, cluster: &cluster }
            .check(context.providers, context.findings);
    }
    Some(cluster)
}

/// A status among the manifests changes no output, but a second `kubeadm init` is never meant.
fn report_second_start(context: &mut Context<'_>, cluster: &Object<ClusterSpec>) {
    let (request, name) = (context.request, &cluster.name);
    let starts = request.is_bootable && !request.is_initialized && request.state.is_none() && request.subject.is_none();
    if starts && context.manifests.running.contains(&name.span) {
        let message = format!("the status of `{name}` says that it runs, and this output starts it anew");
        let help = "pass `--initialized` or `--state`, with the cluster's own CAs in the secrets file";
        context.report(Finding::warning(Code::AlreadyRunning, name.span, message).help(help));
    }
}

fn provider<'a>(context: &mut Context<'a>, cluster: &'a Object<ClusterSpec>) -> Opened<'a> {
    let (manifests, namespace) = (context.manifests, cluster.namespace());
    let Some((reference, kind)) = cluster.spec.infrastructure_ref.as_ref().and_then(|to| Some((to, to.kind.as_ref()?)))
    else {
        return Some(Box::new(Other(None)));
    };
    if let Some(known) = readers(context.providers)
        .find(|known| reference.common_kind().is_some_and(|kind| known.kinds.cluster.name == kind.value))
    {
        return (known.open)(context, cluster, reference);
    }
    // A misspelt kind would otherwise pass for another provider's, and lose every slot.
    let named = readers(context.providers)
        .map(|known| &known.kinds.cluster)
        .filter(|known| (known.has)(manifests, namespace, &reference.name));
    if let Some(meant) = closest(kind, named.map(|known| known.name)) {
        let message = format!("there is no {kind} named `{}`", reference.name);
        context.report(
            Finding::error(Code::DanglingReference, kind.span, message).help(format!("did you mean `{meant}`?")),
        );
        return None;
    }
    let object = manifests.foreign_object(namespace, reference, context.findings);
    Some(Box::new(Other(object.map(|object| &object.endpoint))))
}

/// Nothing where the control plane's Machines are written by hand.
fn control_plane<'a>(
    context: &mut Context<'a>,
    cluster: &Object<ClusterSpec>,
    groups: &[Group<'_>],
) -> Option<&'a Object<ControlPlaneSpec>> {
    let manifests = context.manifests;
    if let Some(reference) = &cluster.spec.control_plane_ref {
        return context.follow(&manifests.control_planes, "KubeadmControlPlane", cluster.namespace(), reference);
    }
    let has_machine = groups.iter().any(|group| group.role() == PoolRole::ControlPlane);
    if !has_machine && !manifests.incomplete && !manifests.machines.has_broken() {
        context.report(
            Finding::error(
                Code::NoControlPlane,
                cluster.name.span,
                format!("`{}` has no `controlPlaneRef`", cluster.name),
            )
            .help("point it at a KubeadmControlPlane, or add a Machine labelled `cluster.x-k8s.io/control-plane`"),
        );
    }
    None
}

fn endpoint(
    context: &mut Context<'_>,
    cluster: &Object<ClusterSpec>,
    infrastructure: &Infrastructure<'_>,
    settings: &ClusterSettingsSpec,
    missing: Option<Finding>,
) -> Spanned<Endpoint> {
    let written = [Some(&cluster.spec.control_plane_endpoint), infrastructure.endpoint].into_iter().flatten();
    let mut mentions: Vec<_> = written.map(|endpoint| (given(&endpoint.host), endpoint.port.as_ref())).collect();
    mentions.extend(infrastructure.load_balancer.map(|balancer| (Some(&balancer.host), Some(&balancer.port))));
    mentions.push((given(&settings.endpoint.host), settings.endpoint.port.as_ref()));
    if mentions.iter().all(|(host, _)| host.is_none()) {
        mentions.push((infrastructure.balancer_names.first().copied(), None));
    }
    let lacks_host = mentions.iter().all(|(host, _)| host.is_none());
    let callers = lacks_host.then(|| context.take_endpoint(&cluster.name)).flatten();
    mentions.extend(callers.iter().map(|(host, port)| (Some(host), port.as_ref())));
    context.endpoint(&mentions, missing)
}

/// `absent` is the provider's cluster object if it is not in the input, and so may well have the endpoint.
fn missing_endpoint(cluster: &Object<ClusterSpec>, absent: Option<&Reference>) -> Finding {
    let name = &cluster.name;
    let finding =
        Finding::error(Code::MissingEndpoint, name.span, format!("nothing gives the API endpoint of `{name}`"));
    match absent.and_then(|to| Some((to.kind.as_ref()?, &to.name))) {
        Some((kind, own)) => {
            finding.into_warning().help(format!("pass the {kind} `{own}` too, or set `controlPlaneEndpoint`"))
        }
        None => {
            finding.help(format!("set `controlPlaneEndpoint`, or `endpoint.host` in a ClusterSettings named `{name}`"))
        }
    }
}

/// Alauda's providers take CoreDNS from the platform's registry, in a project that depends on its version.
fn pick_coredns(
    cluster: &Object<ClusterSpec>,
    infrastructure: &Infrastructure<'_>,
    settings: &ClusterSettingsSpec,
    pool: &mut Pool,
) {
    let installed = given(&settings.provider_version).and_then(|version| ProviderVersion::parse(version));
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
    let host = cluster.endpoint.host.to_string();
    let added = cluster.configuration().api_server.certSANs[written..].iter();
    // kubeadm always lists the endpoint's own host.
    for name in added.filter(|name| name.value != host) {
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
