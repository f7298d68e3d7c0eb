# A Huawei Cloud Stack cluster, for its worker: the platform gives it an address, and its disks go by order.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: lab}
spec:
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: lab}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HCSCluster, name: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSCluster
metadata: {name: lab}
spec:
  controlPlaneLoadBalancer: {vipAddress: 192.0.2.10, vipSubnetName: lab}
  network: {subnets: [{name: lab}]}
  networkType: kube-ovn
  identityRef: {name: unused}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: lab}
spec:
  replicas: 1
  version: "@KUBERNETES_VERSION@"
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HCSMachineTemplate, name: control-plane}
  kubeadmConfigSpec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineTemplate
metadata: {name: control-plane}
spec:
  template:
    spec: {imageName: node, flavorName: small, configPoolRef: {name: control-plane}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineConfigPool
metadata: {name: control-plane}
spec:
  configs:
    - {hostname: cp-1, networks: [{subnetName: lab, ipAddress: 192.0.2.11}]}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: workers}
spec:
  clusterName: lab
  replicas: 1
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      clusterName: lab
      version: "@KUBERNETES_VERSION@"
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: workers}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HCSMachineTemplate, name: workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      preKubeadmCommands:
        - modprobe br_netfilter && sysctl net.ipv4.ip_forward=1
      joinConfiguration:
        nodeRegistration: {imagePullPolicy: Never}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      imageName: node
      flavorName: small
      configPoolRef: {name: workers}
      dataVolumes: [{size: 10, type: SSD, mountPath: /var/lib/containerd, format: xfs}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCSMachineConfigPool
metadata: {name: workers}
spec:
  configs:
    - hostname: hcs.lab.test
      networks: [{subnetName: lab, ipAddress: 192.0.2.35}]
      persistentDisks:
        - {slot: 0, size: 10, type: SSD, mountPath: /var/lib/data, format: ext4}
        - {slot: 1, size: 10, type: SSD}
