//! What changes from one release to the next, besides the names in the tables.

use super::{KubernetesVersion, Minor, Version};

impl Minor {
    /// Changes of behaviour on reaching this minor that no setting of ours shows.
    pub fn remarks(self) -> &'static [&'static str] {
        match self.0 {
            29 => &["a new CronJob cannot put `TZ` or `CRON_TZ` in its schedule; use `spec.timeZone`"],
            30 => &[
                "generated service-account token Secrets that go unused for a year are invalidated, and this cannot be \
                 turned off",
            ],
            31 => &["kubeadm's configuration becomes v1beta4"],
            35 => &[
                "the kubelet refuses cgroup v1 unless `failCgroupV1` is false",
                "pull credentials are verified for images that are on the node already; preloaded ones need \
                 `imagePullCredentialsVerificationPolicy: NeverVerify`",
                "kube-proxy's IPVS mode is deprecated",
            ],
            36 => &["kubeadm no longer mounts `--flex-volume-plugin-dir`"],
            37 => &["the kubelet's `eventRecordQPS: 0` now means no limit"],
            _ => &[],
        }
    }
}

impl KubernetesVersion {
    /// The project of the platform's registry that holds kube-proxy.
    pub fn kube_proxy_project(&self) -> &'static str {
        if self.minor() >= Minor(35) { "acp/k8s" } else { "tkestack" }
    }
}

/// The platform's chart for a version of Kube-OVN.
pub(crate) fn kube_ovn_chart(version: &Version) -> &'static str {
    if kube_ovn_chart_has_moved(version) { "acp/chart-kube-ovn" } else { "acp/chart-cpaas-kube-ovn" }
}

pub(crate) fn kube_ovn_chart_has_moved(version: &Version) -> bool {
    version.numbers() >= [4, 4, 0]
}

/// What etcd makes of going from one version to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EtcdStep {
    WithinMinor,
    NextMinor,
    /// To 3.6 from before 3.5.26, which may still hold removed members in its old store.
    Premature,
    Impossible,
}

impl EtcdStep {
    pub fn between(from: &Version, to: &Version) -> Self {
        let ([major, minor, patch], [new_major, new_minor, _]) = (from.numbers(), to.numbers());
        match new_minor.checked_sub(minor).filter(|_| major == new_major) {
            Some(0) => Self::WithinMinor,
            Some(1) if (major, minor) == (3, 5) && patch < 26 => Self::Premature,
            Some(1) => Self::NextMinor,
            _ => Self::Impossible,
        }
    }
}
