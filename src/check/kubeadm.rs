//! Values in kubeadm's sections that it passes on unchecked, or refuses only on the node.

use super::FirstSeen;
use super::setup::{Run, is_filled_later};
use crate::diagnostic::{Code, Finding, Findings, one_of};
use crate::model::{Cluster, Hostname, Pool, given};
use crate::yaml::Text;

const PATH_TYPES: [&str; 7] =
    ["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];

pub(super) fn check_cluster(cluster: &Cluster, findings: &mut Findings) {
    let written = cluster.configuration();
    for volumes in
        [&written.api_server.extra_volumes, &written.controller_manager.extra_volumes, &written.scheduler.extra_volumes]
    {
        let (mut names, mut paths) = (FirstSeen::new(), FirstSeen::new());
        for volume in volumes {
            findings.extend(check_choice(given(&volume.path_type), "pathType", &PATH_TYPES));
            let (name, path) = (&volume.name, &volume.mount_path);
            if !Hostname::is_valid(name) || name.contains('.') {
                let message = format!("the kubelet would refuse a static pod with a volume named `{name}`");
                findings.push(
                    Finding::error(Code::InvalidName, name.span, message)
                        .help("use lower-case letters, digits and hyphens"),
                );
            }
            let repeat = names.repeat(name.as_str(), name.span).map(|first| (first, name));
            if let Some((first, text)) = repeat.or(paths.repeat(path.as_str(), path.span).map(|first| (first, path))) {
                let finding =
                    Finding::error(Code::ConflictingFields, text.span, format!("`{text}` is in `extraVolumes` twice"));
                findings.push(
                    finding.related(first, "the other is here").help("give each volume its own name and `mountPath`"),
                );
            }
        }
    }
    let repositories = written.etcd.local.iter().map(|etcd| &etcd.image_repository);
    for repository in repositories.chain([&written.image_repository, &written.dns.image_repository]).filter_map(given) {
        let bare = repository.split("://").last().unwrap_or_default().trim_end_matches('/');
        if bare != repository.value {
            let message = "an image repository starts an image's name, so it can have no scheme and no `/` at its end";
            findings.push(
                Finding::error(Code::InvalidValue, repository.span, message)
                    .help("write it like `registry.example.org/k8s`"),
            );
        }
    }
    let etcd = written.etcd.local.iter().flat_map(|etcd| etcd.serverCertSANs.iter().chain(&etcd.peerCertSANs));
    for name in written.api_server.certSANs.iter().chain(etcd).filter(|name| !is_filled_later(name)) {
        if name.parse::<std::net::IpAddr>().is_err() && !Hostname::is_valid(name.strip_prefix("*.").unwrap_or(name)) {
            let message = format!("a certificate cannot list `{name}`");
            let help = "give an IP address or a lower-case DNS name, with no scheme or port";
            findings.push(Finding::error(Code::InvalidName, name.span, message).help(help));
        }
    }
}

pub(super) fn check_pool(cluster: &Cluster, pool: &Pool, findings: &mut Findings) {
    for run in Run::all(cluster, pool) {
        let policy = given(&run.registration.image_pull_policy);
        findings.extend(check_choice(policy, "imagePullPolicy", &["Always", "IfNotPresent", "Never"]));
    }
}

fn check_choice(value: Option<&Text>, field: &str, choices: &[&str]) -> Option<Finding> {
    let value = value.filter(|value| !choices.contains(&value.as_str()) && !is_filled_later(value))?;
    let finding = Finding::error(Code::InvalidValue, value.span, format!("`{field}` cannot be `{value}`"));
    Some(finding.suggest(value, choices.iter().copied(), format!("use {}", one_of(choices.iter().copied()))))
}
