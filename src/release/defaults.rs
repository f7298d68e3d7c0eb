//! What kubeadm takes where its configuration is silent. See its `app/apis/kubeadm/v1beta4/defaults.go`.

pub(crate) const BIND_PORT: u16 = 6443;
pub(crate) const CA_DAYS: i64 = 3650;
pub(crate) const CERTIFICATES_DIRECTORY: &str = "/etc/kubernetes/pki";
pub(crate) const DNS_DOMAIN: &str = "cluster.local";
pub(crate) const ETCD_DIRECTORY: &str = "/var/lib/etcd";
pub(crate) const IMAGE_REPOSITORY: &str = "registry.k8s.io";
pub(crate) const SERVICE_SUBNET: &str = "10.96.0.0/12";
pub(crate) const STATIC_PODS: &str = "/etc/kubernetes/manifests";

/// By their paths in kubeadm's documents.
pub(crate) const BY_PATH: [(&str, &str); 12] = [
    ("nodeRegistration.imagePullPolicy", "IfNotPresent"),
    ("nodeRegistration.imagePullSerial", "true"),
    ("controlPlane.localAPIEndpoint.bindPort", "6443"),
    ("caCertPath", "/etc/kubernetes/pki/ca.crt"),
    ("certificatesDir", CERTIFICATES_DIRECTORY),
    ("imageRepository", IMAGE_REPOSITORY),
    ("etcd.local.dataDir", ETCD_DIRECTORY),
    ("networking.dnsDomain", DNS_DOMAIN),
    ("networking.serviceSubnet", SERVICE_SUBNET),
    ("apiServer.extraVolumes.readOnly", "false"),
    ("controllerManager.extraVolumes.readOnly", "false"),
    ("scheduler.extraVolumes.readOnly", "false"),
];
