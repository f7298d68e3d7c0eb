//! What the management cluster's release refuses to store, whatever it would mean for a node.

use super::forbidden::refusal;
use crate::diagnostic::{Code, Finding, Span};
use crate::model::{Fields, Shape, schema_refusals};
use crate::plan::inventory::Side;
use crate::plan::inventory::management::{DISCARDED, ManagementCluster, Storage, config_spec, lacking_field};
use crate::plan::notes::Notes;
use crate::release::ClusterApi;
use crate::release::cluster_api::V1BETA1_STRUCTS;

/// The fields of a `kubeadmConfigSpec` that are not on the list of `ValidateUpdate`, in
/// `controlplane/kubeadm/webhooks/admission/kubeadmcontrolplane.go`. Conversion discards those that only v1.10 sees.
const FIXED: [&str; 14] = [
    "clusterConfiguration.controlPlaneEndpoint",
    "clusterConfiguration.certificatesDir",
    "clusterConfiguration.caCertificateValidityPeriodDays",
    "clusterConfiguration.networking.podSubnet",
    "clusterConfiguration.networking.serviceSubnet",
    "clusterConfiguration.networking.dnsDomain",
    "clusterConfiguration.clusterName",
    "clusterConfiguration.kubernetesVersion",
    "clusterConfiguration.apiVersion",
    "clusterConfiguration.kind",
    "initConfiguration.apiVersion",
    "initConfiguration.kind",
    "joinConfiguration.apiVersion",
    "joinConfiguration.kind",
];

/// That list has their fields and not themselves, so they cannot be removed. Each with a field that changes nothing.
const LASTING: [(&str, &str); 3] = [
    ("clusterConfiguration", "imageRepository: registry.k8s.io"),
    ("initConfiguration", "nodeRegistration: {imagePullPolicy: IfNotPresent}"),
    ("joinConfiguration", "nodeRegistration: {imagePullPolicy: IfNotPresent}"),
];

/// `is_reported` says that a changed setting has been refused already, for what it would do to the cluster.
pub(super) fn check_update(
    old: Side<'_>,
    new: Side<'_>,
    management: ManagementCluster,
    is_reported: bool,
    notes: &mut Notes,
) {
    let [before, after] = [old, new].map(|side| side.cluster.pools[0].managed()?.object.as_deref());
    let Some(objects) = before.zip(after).filter(|(_, after)| after.kind() == "KubeadmControlPlane") else { return };
    let (release, newest) = (management.release, ClusterApi::NEWEST);
    let lasting = if management.is_assumed { refused(objects, newest, is_reported) } else { Vec::new() };
    for (path, span, what, help) in refused(objects, release, is_reported) {
        let finding = if management.is_assumed && lasting.iter().all(|(own, ..)| *own != path) {
            let help = format!("{help}; or pass `--cluster-api`, since {newest} takes it");
            refusal(span, format!("Cluster API {release} refuses {what}"), help)
        } else {
            refusal(span, format!("Cluster API refuses {what}"), help)
        };
        notes.report(finding);
    }
    if new.cluster.pools[0].managed().is_some_and(|owner| owner.origin.is_some()) && release.stores_v1beta2() {
        notes.extend(stuck_topology(objects, release));
    }
}

/// Conversion always gives such a section back, so a server-side apply that removes one leaves it null, which the schema refuses.
fn stuck_topology((old, new): (&Fields, &Fields), release: ClusterApi) -> Option<Finding> {
    let written = Storage { release: ClusterApi::OLDEST, is_v1beta2: false };
    let [before, after] = [old, new].map(|object| written.config(config_spec(object).filter(|_| !object.is_v1beta2())));
    let path = V1BETA1_STRUCTS.into_iter().filter(|path| !DISCARDED.contains(path)).find(|path| {
        let has_parent =
            path.rsplit_once('.').and_then(|(parent, _)| after.at(parent)).is_some_and(|own| *own != Shape::EMPTY);
        has_parent && before.at(path).is_some() && after.at(path).is_none()
    })?;
    let span = config_spec(new).and_then(|spec| spec.key_span(path.split('.').next()?)).unwrap_or(new.name_span());
    let message =
        format!("under Cluster API {release}, a topology cannot remove a whole `{path}` at v1beta1, and stops");
    Some(refusal(span, message, "keep one of its fields, with the default value"))
}

/// Each path, with its place, what happens to it, and the fix.
fn refused(
    (old, new): (&Fields, &Fields),
    release: ClusterApi,
    is_reported: bool,
) -> Vec<(&'static str, Span, String, String)> {
    let [before, after] = Storage::edited(old, new, release);
    let is_oldest = !release.stores_v1beta2();
    let span = |path| config_spec(new).and_then(|spec| spec.key_span(path)).unwrap_or(new.name_span());
    let local = is_oldest.then_some(("clusterConfiguration.etcd.local", ""));
    let mut found = Vec::<(&str, _, _, _)>::new();
    let is_below = |found: &[(&str, _, _, _)], path: &str| found.iter().any(|(section, ..)| path.starts_with(section));
    for (path, field) in LASTING.into_iter().chain(local.filter(|_| !is_reported)) {
        if before.at(path).is_some() && after.at(path).is_none() && !is_below(&found, path) {
            let (name, field) = (path.rsplit('.').next().unwrap_or(path), if is_oldest { "" } else { field });
            let help = format!("remove its fields, and leave `{name}: {{{field}}}`");
            found.push((path, span(path), format!("the removal of a whole `{path}`"), help));
        }
    }
    let change = |path, span| (path, span, format!("any change to `{path}`"), "write it as it was".to_owned());
    let fixed = FIXED.into_iter().chain(is_oldest.then_some("clusterConfiguration.etcd.local.extraEnvs"));
    for path in fixed.filter(|path| !is_reported && before.at(path) != after.at(path)) {
        if !is_below(&found, path) {
            found.push(change(path, span(path)));
        }
    }
    // The check refuses a difference that is written, so this one comes from conversion.
    let waits = |section| after.at(&format!("{section}.timeouts.controlPlaneComponentHealthCheckSeconds"));
    if !new.is_v1beta2() && waits("initConfiguration") != waits("joinConfiguration") {
        let (path, help) =
            ("clusterConfiguration.apiServer.timeoutForControlPlane", "set it to `4m`, which is the default");
        found.push((
            path,
            span(path),
            format!("the removal of `{path}` beside a `discovery.timeout`"),
            help.to_owned(),
        ));
    }
    let path = "spec.machineTemplate.readinessGates";
    let [before, after] = [old, new].map(|own| Vec::from_iter(own.items_at(path).iter().map(Shape::of_node)));
    found.extend((is_oldest && before != after).then(|| change(path, new.key_span(path).unwrap_or(new.name_span()))));
    found
}

/// What the CRDs refuse.
pub(super) fn check_schemas(old: Option<Side<'_>>, new: Side<'_>, release: ClusterApi, notes: &mut Notes) {
    let refuse = |span, message: String| Finding::error(Code::ClusterApiRefuses, span, message);
    if let Some(object) = new.cluster_api_objects().find(|object| object.is_v1beta2() && !release.stores_v1beta2()) {
        let finding = refuse(object.name_span(), format!("Cluster API {release} does not serve v1beta2"));
        return notes.report(finding.help("give `--cluster-api` the management cluster's release, or write v1beta1"));
    }
    for object in new.cluster_api_objects() {
        if let Some(key) = lacking_field(object, release) {
            let message = format!("Cluster API {release} has no field `{}`", key.text().unwrap_or_default());
            notes.report(refuse(key.span, message).help("remove it, or upgrade the management cluster first"));
        }
        // The check refuses `additionalConfig` there already.
        let stored = Storage::config_of(object, release);
        let is_unused = stored.at("format") != Some(&Shape::Text("ignition".to_owned()))
            && stored.at("ignition").is_some()
            && stored.at("ignition.containerLinuxConfig.additionalConfig").is_none();
        if let Some(span) = config_spec(object).and_then(|spec| spec.key_span("ignition")).filter(|_| is_unused) {
            let message = "Cluster API refuses `ignition` without `format: ignition`".to_owned();
            notes.report(refuse(span, message).help("remove it, or set that format"));
        }
        // One that was there before has been warned of, and shows that something lets it through.
        let Some(old) = old.filter(|_| object.is_v1beta2()) else { continue };
        let earlier = old.cluster_api_objects().filter(|own| own.kind() == object.kind() && own.is_v1beta2());
        let known: Vec<_> = earlier.flat_map(|own| schema_refusals(own, own.kind())).collect();
        for finding in schema_refusals(object, object.kind()) {
            if known.iter().all(|own| !own.says_the_same(&finding)) {
                notes.raise(finding);
            }
        }
    }
}
