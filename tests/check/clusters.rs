//! How objects make up a cluster.

use capiler::Code::*;
use capiler::Options;

use crate::manifests::*;
use crate::support::*;

const JOIN: &str = "cpaas.io/kube-ovn-join-cidr: 100.64.0.0/16";

/// The HCS example as a cluster of Alauda's platform, whose worker has the platform's disk or not.
fn on_platform(name: &str, annotation: &str, has_disk: bool) -> String {
    let annotations =
        format!("capi.cpaas.io/resource-kind: HCSCluster, cpaas.io/kube-ovn-version: v4.3.11,\n  {annotation}");
    let disk = "\n      persistentDisks: [{slot: 0, size: 10, type: SSD, mountPath: /var/cpaas}]";
    let mut manifests = edit(HCS, "{name: bank,", &format!("{{name: {name}, annotations: {{{annotations}}},"));
    manifests = edit(&manifests, "  replicas: 3", "  replicas: 3\n  rolloutStrategy: {rollingUpdate: {maxSurge: 0}}");
    for last in 11..=14 {
        manifests = edit(&manifests, &format!(".{last}}}]"), &format!(".{last}}}]{disk}"));
    }
    manifests = manifests.replace("clusterName: bank", &format!("clusterName: {name}"));
    manifests
        .replace("/var/data", if has_disk { "/var/cpaas" } else { "/var/data" })
        .replace(": clusters", ": cpaas-system")
}

#[test]
#[rustfmt::skip]
fn clusters() {
    let only = |name: &str| diagnose_with(QUICKSTART, &Options::new().cluster(name));
    let config_map = "{apiVersion: v1, kind: ConfigMap}";
    let template = |namespace: &str| format!("Template\nmetadata: {{name: bank-workers, namespace: {namespace}}}");
    let by_name = edit(HCS, "vipSubnetName: nodes", "vipSubnetName: nodes, vipDomainName: api.example.org");
    let hcs = |code, from, failing, near_miss| Case::edit(code, HCS, from, failing, near_miss);
    let dcs = |code, from, failing, near_miss| Case::edit(code, DCS, from, failing, near_miss);
    let vsphere = vsphere();
    let surge = |amount: &str| edit(HCS, "  replicas: 3", &format!("  replicas: 3\n  rolloutStrategy: {{rollingUpdate: {{maxSurge: {amount}}}}}"));
    let full = |entries: &str| edit(&surge(entries), "    - hostname: bank-cp-4.example.org\n      networks: [{subnetName: nodes, ipAddress: 10.50.0.14}]\n", "");
    let full_workers = |strategy: &str| edit(&HCS[..HCS.find("      persistentDisks:").unwrap()], "maxSurge: 0, maxUnavailable: 1", strategy);
    let planes = |more: &str| edit(&cluster(""), "11/24}", &format!("11/24}}, {{hostname: b, address: 192.0.2.12/24}}{more}"));
    let kcp = |entries: &str| edit(HCS, "    clusterConfiguration:\n", &format!("    clusterConfiguration:\n      {entries}\n"));
    let under_a_year = |days: &str| kcp(&format!("{days}\n      caCertificateValidityPeriodDays: 365"));
    let provider = |version: &str| with_own(HCS, "ClusterSettings", "bank", &format!("providerVersion: {version}"));
    let dcs_provider = |version: &str| edit(DCS, "  kubeProxy:", &format!("  providerVersion: {version}\n  kubeProxy:"));
    let user_type = |kind: &str| format!("{DCS}---\napiVersion: v1\nkind: Secret\nmetadata: {{name: dcs-login}}\nstringData: {{userType: {kind}}}\n");
    let pool_kind = |kind: &str| {
        let manifests = edit(&vsphere, "  encryption:", "  providerVersion: v1.0.17\n  encryption:");
        edit(&manifests, "PoolRef: {name: shop-cp}", &format!("PoolRef: {{name: shop-cp, kind: {kind}}}"))
    };
    let slotless = |provider: &str| format!("apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {{name: a}}
spec: {{controlPlaneRef: {{kind: KubeadmControlPlane, name: a}}}}\n---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1\nkind: KubeadmControlPlane\nmetadata: {{name: a}}
spec: {{version: v1.34.3, machineTemplate: {{infrastructureRef: {{kind: {provider}MachineTemplate, name: a}}}}, kubeadmConfigSpec: {{}}}}\n");
    prove("clusters", [
        Case::of(NoCluster, config_map, &format!("{config_map}\n---\n{QUICKSTART}")),
        Case::new(NoCluster, only("other"), only("quickstart")),
        Case::edit(DanglingReference, QUICKSTART, "quickstart\n  role: worker", "quickstrat\n  role: worker", "'quickstart'\n  role: worker"),
        Case::edit(DanglingReference, HCS, "Ref: {name: bank-cp}", "Ref: {name: bank-pc}", "Ref: {name: bank-cp, namespace: clusters}"),
        Case::edit(DanglingReference, HCS, "kind: HCSCluster, name", "kind: HSCCluster, name", "kind: HCSCluster, name"),
        Case::edit(DanglingReference, HCS, &template("clusters"), &template("b"), &template("null")),
        Case::of(NoControlPlane, &edit(&cluster(""), "role: control-plane", "role: worker"), &cluster("")),
        Case::of(MissingEndpoint, &slotless("Metal3"), &slotless("AWS")),
        Case::edit(TooFewSlots, HCS, "replicas: 3", "replicas: 5", "replicas: 1"),
        Case::edit(SharedPool, &vsphere, "PoolRef: {name: shop-workers}", "PoolRef: {name: shop-cp}", "PoolRef: {name: shop-workers}"),
        Case::with(FormatRefused, cloud_config_worker, "format: ignition", "format: cloud-config"),
        Case::edit(ControlPlaneEdit, &by_name, "      apiServer:", "      apiServer:", "      apiServer:\n        certSANs: [10.50.0.10]"),
        hcs(RolloutRefused, "replicas: 3", "replicas: 2", "replicas: 1"),
        Case::with(RolloutRefused, surge, "2", "1"),
        Case::edit(RolloutRefused, &surge("0"), "replicas: 3", "replicas: 1", "replicas: 3"),
        hcs(RolloutRefused, "maxUnavailable: 1", "maxUnavailable: 0", "maxUnavailable: 10%"),
        Case::edit(RolloutRefused, &vsphere, "{maxSurge: 0}", "{}", "{maxSurge: 0}"),
        Case::edit(RolloutRefused, &vsphere, "replicas: 3", "replicas: 1", "replicas: 3"),
        Case::edit(RolloutRefused, &vsphere, "rollingUpdate: {maxSurge: 0, maxUnavailable: 1}", "rollingUpdate: {maxSurge: 0%, maxUnavailable: 1}", "type: OnDelete"),
        Case::with(RolloutStalls, full, "null", "0"),
        Case::with(RolloutStalls, full_workers, "maxSurge: 1, maxUnavailable: 50%", "maxSurge: 1, maxUnavailable: 1"),
        Case::with(EvenControlPlanes, planes, "", ", {hostname: c, address: 192.0.2.13/24}"),
        hcs(ClusterApiRefuses, "  replicas: 1", "  selector: {matchLabels: {pool: a}}", "  selector: {matchLabels: {cluster.x-k8s.io/cluster-name: bank}}"),
        hcs(ClusterApiRefuses, "      clusterName: bank", "      clusterName: other", "      clusterName: bank"),
        hcs(ClusterApiRefuses, "  replicas: 1", "  machineNamingStrategy: {template: a}", "  machineNamingStrategy: {template: 'a-{{ .random }}'}"),
        hcs(ClusterApiRefuses, "  replicas: 3", "  rolloutBefore: {certificatesExpiryDays: 6}", "  rolloutBefore: {certificatesExpiryDays: 7}"),
        Case::with(ClusterApiRefuses, kcp, "dns: {imageTag: latest}", "dns: {imageTag: 1.14.3-v4.4.6}"),
        Case::with(ClusterApiRefuses, kcp, "certificateValidityPeriodDays: 1096", "certificateValidityPeriodDays: 1095"),
        Case::with(ClusterApiRefuses, under_a_year, "certificateValidityPeriodDays: 366", "certificateValidityPeriodDays: 365"),
        hcs(ProviderRefuses, "slot: 1, size: 50", "slot: 2, size: 50", "slot: 1, size: 10"),
        hcs(ProviderRefuses, "size: 50", "size: 9", "size: 32768"),
        hcs(ProviderRefuses, "subnets: [{name: nodes}]", "subnets: [{name: nodes, cidr: 10.50.0.0/28}]", "subnets: [{name: nodes, cidr: 10.50.0.0/27}]"),
        hcs(ProviderRefuses, "{subnetName: nodes, ipAddress: 10.50.0.21", "{ipAddress: 10.50.0.21", "{subnetId: a, ipAddress: 10.50.0.21"),
        hcs(DanglingReference, "nodes, ipAddress: 10.50.0.21", "ndoes, ipAddress: 10.50.0.21", "nodes, ipAddress: 10.50.0.22"),
        dcs(ProviderRefuses, "datastoreName: store", "isThin: true", "datastoreClusterName: store"),
        dcs(ProviderRefuses, "dvSwitchName: storage, portGroupName: storage", "dvSwitchName: storage", "portGroupUrn: a"),
        dcs(ProviderRefuses, "{quantity: 20, path", "{quantity: 20, systemVolume: true, path", "{quantity: 20, systemVolume: false, path"),
        Case::with(ProviderRefuses, user_type, "'1'", "Domain"),
        Case::of(ProviderRefuses, &ignition_worker("users: []"), &ignition_worker("")),
        Case::edit(ProviderRefuses, &vsphere, "clusterRef: {name: shop}", "clusterRef: {name: shoe}", "clusterRef: {name: shop, kind: Cluster}"),
        Case::edit(ProviderRefuses, &vsphere, "networkName: storage, ip", "ip", "networkName: backup, ip"),
        Case::with(ProviderVersion, provider, "v1.0.0", "v1.0.1"),
        Case::with(ProviderVersion, dcs_provider, "v1.0.21", "v1.0.22"),
        Case::edit(PlatformConvention, &vsphere, "images.example.org:5000", "images.example.org/library", "images.example.org"),
        Case::with(PlatformConvention, |name| on_platform(name, JOIN, true), "global-bank", "globalbank"),
        Case::with(PlatformConvention, |annotation| on_platform("bank", annotation, true), "other: a", JOIN),
        Case::of(MissingDisk, &on_platform("bank", JOIN, false), &on_platform("bank", JOIN, true)),
        Case::with(OverlappingRanges, |annotation| on_platform("bank", annotation, true), "cpaas.io/kube-ovn-join-cidr: 10.244.8.0/24", JOIN),
        Case::with(ProviderVersion, pool_kind, "VSphereResourcePool", "VSphereMachineConfigPool"),
        hcs(ClusterApiRefuses, "  replicas: 1", "  rolloutAfter: 2026-12-25T10:00:00", "  rolloutAfter: 2026-12-25T10:00:00Z"),
    ]);
}
