//! The releases of Cluster API whose rules a plan follows, and what their types make of a KubeadmConfigSpec.

use std::fmt;

use super::split_version;

/// What Cluster API once filled in, and so never counts as a change: `ApplyPreviousKubeadmConfigDefaults` in
/// `bootstrap/kubeadm/webhooks/admission/kubeadmconfigtemplate.go`.
pub(crate) const FORMER_DEFAULTS: [(&str, &str); 3] = [
    ("format", "cloud-config"),
    ("initConfiguration.nodeRegistration.imagePullPolicy", "IfNotPresent"),
    ("joinConfiguration.nodeRegistration.imagePullPolicy", "IfNotPresent"),
];

/// In v1beta1's Go types these are no pointers, so that `false` is stored as nothing.
pub(crate) const V1BETA1_SWITCHES: [&str; 7] = [
    "append",
    "readOnly",
    "strict",
    "useExperimentalRetryJoin",
    "unsafeSkipCAVerification",
    "insecureSkipTLSVerify",
    "provideClusterInfo",
];

/// Nor are these, so they are written wherever their parent is: `api/bootstrap/kubeadm/v1beta1/kubeadm_types.go`.
pub(crate) const V1BETA1_STRUCTS: [&str; 11] = [
    "clusterConfiguration.apiServer",
    "clusterConfiguration.controllerManager",
    "clusterConfiguration.scheduler",
    "clusterConfiguration.etcd",
    "clusterConfiguration.dns",
    "clusterConfiguration.networking",
    "initConfiguration.nodeRegistration",
    "initConfiguration.localAPIEndpoint",
    "joinConfiguration.nodeRegistration",
    "joinConfiguration.discovery",
    "joinConfiguration.controlPlane.localAPIEndpoint",
];

/// A minor release of Cluster API, for [`PlanOptions::cluster_api`](crate::PlanOptions::cluster_api).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClusterApi(u32);

impl ClusterApi {
    /// The first whose rules are known.
    pub const OLDEST: Self = Self(10);
    /// The last.
    pub const NEWEST: Self = Self(14);

    /// From `v1.12`, `1.12` or `v1.12.3`. Nothing for a release whose rules are not known.
    pub fn parse(text: &str) -> Option<Self> {
        match split_version(text)?.0[..] {
            [1, minor] | [1, minor, _] => (Self::OLDEST.0..=Self::NEWEST.0).contains(&minor).then_some(Self(minor)),
            _ => None,
        }
    }

    /// If so, v1beta1 objects are converted, and lose what v1beta2 has no place for.
    pub(crate) fn stores_v1beta2(self) -> bool {
        self.0 >= 11
    }

    /// Whether a control plane compares a Machine's KubeadmConfig with the one that it would make now. Before, it
    /// compared section by section, and kept the `clusterConfiguration` in an annotation of the Machine.
    pub(crate) fn compares_whole_configs(self) -> bool {
        self.0 >= 12
    }

    /// Whether `skip-preflight-checks` counts on a KubeadmConfigTemplate too.
    pub(crate) fn skips_checks_by_template(self) -> bool {
        self.0 >= 14
    }

    /// Whether its CRDs have this field of a KubeadmConfigSpec.
    pub(crate) fn has_field(self, name: &str, in_v1beta2: bool) -> bool {
        let since = match name {
            "certificateValidityPeriodDays" | "caCertificateValidityPeriodDays" => 11,
            "encryptionAlgorithm" => 12,
            "diskLayout" => 13,
            "contentFormat" => 14,
            _ => return true,
        };
        self.0 >= if in_v1beta2 { since } else { since.max(13) }
    }
}

impl fmt::Display for ClusterApi {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v1.{}", self.0)
    }
}
