//! What kubeadm adds to the settings that it stores in a cluster, as paths and values.

use super::defaults::{
    CERTIFICATES_DIRECTORY, DNS_DOMAIN, ETCD_DIRECTORY, IMAGE_REPOSITORY, SERVICE_SUBNET, STATIC_PODS,
};

pub(crate) const CLUSTER: &[(&str, &str)] = &[
    ("apiServer.timeoutForControlPlane", "4m0s"),
    ("caCertificateValidityPeriod", "87600h0m0s"),
    ("certificateValidityPeriod", "8760h0m0s"),
    ("certificatesDir", CERTIFICATES_DIRECTORY),
    ("encryptionAlgorithm", "RSA-2048"),
    ("etcd.local.dataDir", ETCD_DIRECTORY),
    ("imageRepository", IMAGE_REPOSITORY),
    ("networking.dnsDomain", DNS_DOMAIN),
    ("networking.serviceSubnet", SERVICE_SUBNET),
];

/// kube-proxy's first, and then the kubelet's, from `cmd/kubeadm/app/componentconfigs/kubelet.go`.
pub(crate) const COMPONENTS: &[(&str, &str)] = &[
    ("bindAddress", "0.0.0.0"),
    ("authentication.anonymous.enabled", "false"),
    ("authentication.webhook.enabled", "true"),
    ("authorization.mode", "Webhook"),
    ("cgroupDriver", "systemd"),
    ("healthzBindAddress", "127.0.0.1"),
    ("healthzPort", "10248"),
    ("resolvConf", "/run/systemd/resolve/resolv.conf"),
    ("rotateCertificates", "true"),
    ("staticPodPath", STATIC_PODS),
];
