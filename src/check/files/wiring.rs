//! Files that a flag or a setting names, and that something must write and mount.

use super::encryption;
use super::scripts::scripts_mention;
use super::volumes::{self, Need};
use crate::check::contents::reads;
use crate::diagnostic::{Code, Finding, Findings, Place, Severity, closest};
use crate::kubeadm::Run;
use crate::manifest::common::Flags;
use crate::model::{
    Cluster, ControlPlanePod, ENCRYPTION_FLAG, Machine, Pool, PoolRole, SERVING_CERTIFICATE, SERVING_KEY, TRUST_STORES,
    is_filled_later, is_within,
};
use crate::release::{Component, Names};
use crate::yaml::{Text, Value};

/// What kubeadm makes in the certificates directory, each as a certificate or a key.
const KUBEADM_PAIRS: [&str; 11] = [
    "ca",
    "sa",
    "apiserver",
    "apiserver-etcd-client",
    "apiserver-kubelet-client",
    "front-proxy-ca",
    "front-proxy-client",
    "etcd/ca",
    "etcd/server",
    "etcd/peer",
    "etcd/healthcheck-client",
];
const KUBELET_FILES: [&str; 4] = ["tlsCertFile", "tlsPrivateKeyFile", "authentication.x509.clientCAFile", "resolvConf"];

pub(crate) fn check(cluster: &Cluster, pool: &Pool, findings: &mut Findings) {
    let mut node = Node { cluster, pool, findings };
    if pool.role == PoolRole::ControlPlane {
        encryption::check(cluster, pool, node.findings);
        for component in [Component::ApiServer, Component::ControllerManager, Component::Scheduler] {
            node.check_pod(&ControlPlanePod::new(cluster, component));
        }
    }
    for run in Run::all(cluster, pool) {
        for (name, path) in input_files(Component::Kubelet, &run.registration.kubelet_extra_args) {
            node.check_written(path, &format!("the kubelet flag `{name}`"), &Place::new(path.span));
        }
        for layer in run.kubelet_layers(cluster).iter().filter(|layer| !layer.place.is_secret) {
            for name in KUBELET_FILES {
                let path = layer.fields.as_ref().and_then(|fields| fields.at(name)).and_then(Value::as_str);
                if let Some(path) = path.filter(|path| path.starts_with('/') && !is_filled_later(path)) {
                    let place = name.split('.').fold(layer.place.clone(), |place, step| place.then(step));
                    node.check_written(path, &format!("the kubelet setting `{name}`"), &place);
                }
            }
        }
    }
}

/// The flags that name a file to read.
fn input_files(component: Component, flags: &Flags) -> impl Iterator<Item = (&str, &Text)> {
    let named = flags.0.0.iter().filter(move |(name, path)| {
        let reads = ["-file", "-certfile", "-keyfile", "-cafile", "config", "-authority", "-certificate", "-key"];
        // The encryption file has rules of its own, and the kubelet makes the other two.
        let is_other = [ENCRYPTION_FLAG, "lock-file"].contains(&name.as_str())
            || (component == Component::Kubelet && name.ends_with("kubeconfig"));
        let is_input = reads.iter().any(|end| name.ends_with(end)) && !is_other;
        is_input && path.starts_with('/') && !is_filled_later(path) && Names::Flags(component).find(name).is_some()
    });
    named.map(|(name, path)| (name.as_str(), path))
}

struct Node<'a> {
    cluster: &'a Cluster,
    pool: &'a Pool,
    findings: &'a mut Findings,
}

impl Node<'_> {
    fn check_pod(&mut self, pod: &ControlPlanePod<'_>) {
        let component = pod.component.name();
        let may_be_patched = Run::all(self.cluster, self.pool).any(|run| run.patches_of(component).next().is_some())
            || scripts_mention(self.pool, component);
        let mut unmounted = Vec::new();
        for (name, path) in input_files(pod.component, pod.flags) {
            match pod.node_path(path) {
                Some(on_node) => {
                    let reader = format!("the {component} flag `{name}`");
                    if !reads(pod.component, name) {
                        self.check_syntax(&on_node, &reader);
                    }
                    self.check_written(&on_node, &reader, &Place::new(path.span))
                }
                None if may_be_patched => {}
                None => unmounted.push((path.clone(), Need::Input)),
            }
        }
        if pod.component == Component::ApiServer {
            let log =
                pod.flags.0.get("audit-log-path").filter(|path| path.starts_with('/') && !is_within(path, "/dev"));
            let log = log.filter(|_| !may_be_patched).map(|path| (path.clone(), Need::Log));
            let needs = encryption::paths_in_pod(self.cluster, self.pool).into_iter().chain(log);
            unmounted.extend(needs.filter(|(path, _)| pod.node_path(path).is_none()));
        }
        self.findings.extend(volumes::missing(pod, unmounted, may_be_patched));
    }

    fn check_syntax(&mut self, path: &str, reader: &str) {
        let is_structured = [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension));
        if let Some(file) = self.pool.file(path).filter(|_| is_structured)
            && file.is_malformed()
        {
            let message = format!("`{path}`, which {reader} names, is neither YAML nor JSON");
            let finding = Finding::error(Code::YamlSyntax, file.span, message);
            self.findings.push(finding.help("check its indentation, quotes and brackets"));
        }
    }

    fn check_written(&mut self, path: &str, reader: &str, place: &Place) {
        if self.is_provided(path) {
            return;
        }
        let message = format!("nothing writes `{path}`, which {reader} names");
        let files = &self.pool.bootstrap.files;
        let meant = closest(path, files.iter().map(|file| file.path.as_str())).and_then(|meant| self.pool.file(meant));
        // The images that we know of leave kubeadm's directory to kubeadm. Another provider may add files of its own.
        let is_known = self.pool.members.iter().any(|member| member.slot.is_some()) && !self.cluster.is_bound();
        let is_certain = is_known && is_within(path, "/etc/kubernetes");
        let finding =
            place.finding(if is_certain { Severity::Error } else { Severity::Warning }, Code::UnwrittenFile, message);
        self.findings.push(match meant {
            Some(file) => finding.related(file.span, "this is written").help(format!("did you mean `{}`?", file.path)),
            None => finding.help("add it to `files`, or if the OS image has it, allow `unwritten-file`"),
        });
    }

    fn is_provided(&self, path: &str) -> bool {
        let certificates = self.cluster.configuration().certificates_directory();
        let pair = path.strip_prefix(certificates).and_then(|rest| rest.strip_prefix('/')?.rsplit_once('.'));
        let (directory, name) = path.rsplit_once('/').unwrap_or_default();
        let is_kubeconfig = ["admin", "super-admin", "kubelet", "scheduler", "controller-manager"]
            .contains(&name.strip_suffix(".conf").filter(|_| directory == "/etc/kubernetes").unwrap_or_default());
        let machine = self.pool.members.first().map(|member| Machine::new(self.cluster, self.pool, member));
        let is_serving = [SERVING_CERTIFICATE, SERVING_KEY].contains(&path);
        let of_image = ["/run", "/dev", "/usr", "/etc/resolv.conf", "/var/lib/kubelet"];
        self.pool.file(path).is_some()
            || pair.is_some_and(|(stem, _)| KUBEADM_PAIRS.contains(&stem))
            || is_kubeconfig
            || (is_serving
                && (self.cluster.is_bound() || machine.is_none_or(|machine| machine.needs_serving_certificate())))
            || TRUST_STORES.iter().chain(&of_image).any(|directory| is_within(path, directory))
            || scripts_mention(self.pool, name)
    }
}
