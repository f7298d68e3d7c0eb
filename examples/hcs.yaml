# Cluster API on Huawei Cloud Stack. The cloud makes the load balancer and configures the network.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: bank, namespace: clusters}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: bank-cp}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HCSCluster, name: bank}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSCluster
metadata: {name: bank, namespace: clusters}
spec:
  controlPlaneLoadBalancer: {vipAddress: 10.50.0.10, vipSubnetName: nodes}
  identityRef: {name: hcs-login}
  networkType: kube-ovn
  network:
    subnets: [{name: nodes}]
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: bank-cp, namespace: clusters}
spec:
  version: v1.33.7-2
  replicas: 3
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HCSMachineTemplate, name: bank-cp}
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs: {encryption-provider-config: /etc/kubernetes/encryption-provider.conf}
        extraVolumes:
          - {name: config, hostPath: /etc/kubernetes, mountPath: /etc/kubernetes, readOnly: true}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineTemplate
metadata: {name: bank-cp, namespace: clusters}
spec:
  template:
    spec:
      imageName: node-1.33
      configPoolRef: {name: bank-cp}
      dataVolumes:
        - {size: 20, type: SSD, mountPath: /var/lib/etcd}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineConfigPool
metadata: {name: bank-cp, namespace: clusters}
spec:
  configs:
    - hostname: bank-cp-1.example.org
      networks: [{subnetName: nodes, ipAddress: 10.50.0.11}]
    - hostname: bank-cp-2.example.org
      networks: [{subnetName: nodes, ipAddress: 10.50.0.12}]
    - hostname: bank-cp-3.example.org
      networks: [{subnetName: nodes, ipAddress: 10.50.0.13}]
    - hostname: bank-cp-4.example.org
      networks: [{subnetName: nodes, ipAddress: 10.50.0.14}]
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: bank-workers, namespace: clusters}
spec:
  clusterName: bank
  replicas: 1
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      clusterName: bank
      version: v1.33.7-2
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: bank-workers}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HCSMachineTemplate, name: bank-workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: bank-workers, namespace: clusters}
spec:
  template:
    spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineTemplate
metadata: {name: bank-workers, namespace: clusters}
spec:
  template:
    spec:
      imageName: node-1.33
      configPoolRef: {name: bank-workers}
      dataVolumes:
        - {size: 80, type: SSD, mountPath: /var/lib/containerd}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineConfigPool
metadata: {name: bank-workers, namespace: clusters}
spec:
  configs:
    - hostname: bank-worker-1
      networks: [{subnetName: nodes, ipAddress: 10.50.0.21}]
      persistentDisks:
        - {slot: 0, size: 100, type: SSD, mountPath: /var/data}
        - {slot: 1, size: 50, type: SSD}
