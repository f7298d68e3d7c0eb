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
    if version.numbers() >= [4, 4, 0] { "acp/chart-kube-ovn" } else { "acp/chart-cpaas-kube-ovn" }
}
