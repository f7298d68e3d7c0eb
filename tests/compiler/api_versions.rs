//! v1beta1 and v1beta2 of Cluster API say the same in different words.

use capiler::{Code, Model};

use crate::support::*;

const V1BETA1: &str = "
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: c}
spec:
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: k}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: k}
spec:
  version: VERSION
  replicas: 3
  rolloutStrategy: {rollingUpdate: {maxSurge: 0}}
  rolloutBefore: {certificatesExpiryDays: 21}
  remediationStrategy: {maxRetry: 2, retryPeriod: 1m, minHealthyPeriod: 2h}
  machineNamingStrategy: {template: 'k-{{ .random }}'}
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AnyTemplate, name: t}
    nodeDrainTimeout: 10m
    taints: [{key: a, effect: NoExecute, propagation: Always}]
  kubeadmConfigSpec:
    useExperimentalRetryJoin: true
    preKubeadmCommands: []
    clusterConfiguration:
      apiVersion: kubeadm.k8s.io/v1beta2
      kind: ClusterConfiguration
      apiServer: {extraArgs: {v: '2', profiling: 'false'}, timeoutForControlPlane: 20m}
      scheduler: {extraArgs: {}}
    initConfiguration:
      bootstrapTokens: [{token: abcdef.0123456789abcdef, ttl: 1h30m}]
      nodeRegistration: {taints: []}
    joinConfiguration:
      discovery: {timeout: 90.9s}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: d}
spec:
  clusterName: c
  minReadySeconds: 5
  strategy: {rollingUpdate: {maxSurge: 2, deletePolicy: Oldest}, remediation: {maxInFlight: 1}}
  template:
    spec:
      version: VERSION
      nodeDeletionTimeout: 1m
      bootstrap: {configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: d}}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AnyTemplate, name: t}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: d}
spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {v: '4', node-labels: ''}}}}}}
";

const V1BETA2: &str = "
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c}
spec:
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: k}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: k}
spec:
  version: VERSION
  replicas: 3
  rollout: {strategy: {rollingUpdate: {maxSurge: 0}}, before: {certificatesExpiryDays: 21}}
  remediation: {maxRetry: 2, retryPeriodSeconds: 60, minHealthyPeriodSeconds: 7200}
  machineNaming: {template: 'k-{{ .random }}'}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AnyTemplate, name: t}
      deletion: {nodeDrainTimeoutSeconds: 600}
      taints: [{key: a, effect: NoExecute, propagation: Always}]
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer: {extraArgs: [{name: profiling, value: 'false'}, {name: v, value: '2'}]}
    initConfiguration:
      bootstrapTokens: [{token: abcdef.0123456789abcdef, ttlSeconds: 5400}]
      nodeRegistration: {taints: []}
      timeouts: {controlPlaneComponentHealthCheckSeconds: 1200}
    joinConfiguration:
      timeouts: {controlPlaneComponentHealthCheckSeconds: 1200, tlsBootstrapSeconds: 90}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: d}
spec:
  clusterName: c
  rollout: {strategy: {rollingUpdate: {maxSurge: 2}}}
  deletion: {order: Oldest}
  remediation: {maxInFlight: 1}
  template:
    spec:
      version: VERSION
      minReadySeconds: 5
      deletion: {nodeDeletionTimeoutSeconds: 60}
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: d}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AnyTemplate, name: t}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: d}
spec:
  template:
    spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: ''}, {name: v, value: '4'}]}}}
";

fn at(version: &str, manifests: &str) -> String {
    manifests.replace("VERSION", version)
}

fn user_data(model: &Model) -> Vec<String> {
    assert_eq!(model.report().to_string(), "");
    model.machines().map(|machine| machine.render().unwrap().user_data().to_owned()).collect()
}

#[test]
fn both_give_the_same_userdata_for_either_kubeadm() {
    for version in ["v1.30.9", "v1.34.3"] {
        let older = user_data(&bootable(&at(version, V1BETA1)));
        assert_eq!(older.len(), 4);
        assert_eq!(older, user_data(&bootable(&at(version, V1BETA2))), "{version}");
    }
}

#[test]
fn a_timeout_goes_where_the_machines_kubeadm_has_it() {
    let older = preview(&at("v1.30.9", V1BETA2));
    assert_eq!(
        Node::of(&older, "k-cp-1").document("ClusterConfiguration")["apiServer"]["timeoutForControlPlane"],
        "20m0s"
    );
    assert_eq!(Node::of(&older, "k-cp-2").document("JoinConfiguration")["discovery"]["timeout"], "1m30s");
    let newer = Node::of(&preview(&at("v1.34.3", V1BETA1)), "k-cp-2");
    assert_eq!(
        newer.document("JoinConfiguration")["timeouts"],
        yaml("{controlPlaneComponentHealthCheck: 20m0s, tlsBootstrap: 1m30s}")
    );
}

#[test]
fn a_field_of_the_other_version_is_reported() {
    for (manifests, from, to, code) in [
        (V1BETA2, "machineNaming:", "machineNamingStrategy:", Code::UnknownField),
        (V1BETA2, "before:", "befor:", Code::UnknownField),
        (V1BETA2, "nodeDrainTimeoutSeconds", "nodeDrainTimeout", Code::UnknownField),
        (V1BETA2, "apiServer: {", "apiServer: {timeoutForControlPlane: 20m, ", Code::UnknownField),
        (V1BETA2, "[{name: node-labels, value: ''}, {name: v, value: '4'}]", "{v: '4'}", Code::WrongType),
        (V1BETA1, "rolloutBefore:", "rollout:", Code::UnknownField),
        (V1BETA1, "{v: '4', node-labels: ''}", "[{name: v, value: '4'}]", Code::WrongType),
        (V1BETA1, "kind: ClusterConfiguration", "clusterName: other", Code::IgnoredField),
    ] {
        assert_eq!(codes(&diagnose(&at("v1.34.3", &edit(manifests, from, to)))), [code], "{to}");
    }
}

#[test]
fn a_field_that_an_older_kubeadm_lacks_is_reported() {
    let manifests = edit(V1BETA2, "tlsBootstrapSeconds", "discoverySeconds");
    assert_eq!(codes(&diagnose(&at("v1.30.9", &manifests))), [Code::UnsupportedByKubeadm]);
    assert_eq!(codes(&diagnose(&at("v1.31.0", &manifests))), []);
}
