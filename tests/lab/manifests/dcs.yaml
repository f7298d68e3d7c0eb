# A Huawei DCS cluster: a control plane with the one-boot VIP, and a worker whose disk slots have a gap.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: lab
  annotations: {cpaas.io/os-family: kubeos} # the lab's image has no btrfs /home
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: lab}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: DCSCluster, name: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSCluster
metadata: {name: lab}
spec:
  controlPlaneLoadBalancer: {type: internal, host: 192.0.2.10, port: 6443, vrid: 51}
  credentialSecretRef: {name: unused}
  networkType: kube-ovn
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: lab}
spec:
  replicas: 3
  version: "@KUBERNETES_VERSION@"
  rolloutStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0}}
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: DCSMachineTemplate, name: control-plane}
  kubeadmConfigSpec:
    format: ignition
    users: [{name: boot, sshAuthorizedKeys: ["@USER_KEY@"]}]
    preKubeadmCommands:
      - modprobe br_netfilter && sysctl net.ipv4.ip_forward=1
    clusterConfiguration:
      etcd:
        local: {imageTag: "@ETCD_TAG@"}
    initConfiguration:
      skipPhases: [addon/coredns]
      nodeRegistration:
        imagePullPolicy: Never
        ignorePreflightErrors: [NumCPU, SystemVerification]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSMachineTemplate
metadata: {name: control-plane}
spec:
  template:
    spec:
      vmTemplateName: node
      ipHostPoolRef: {name: control-plane}
      vmConfig:
        dcsMachineCpuSpec: {quantity: 2}
        dcsMachineMemorySpec: {quantity: 2048}
        dcsMachineDiskSpec: [{quantity: 0, systemVolume: true}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSIpHostnamePool
metadata: {name: control-plane}
spec:
  pool:
    - {hostname: dcs-cp-1, ip: 192.0.2.41, mask: "24", gateway: 192.0.2.1}
    - {hostname: dcs-cp-2, ip: 192.0.2.42, mask: "24", gateway: 192.0.2.1}
    - {hostname: dcs-cp-3, ip: 192.0.2.43, mask: "24", gateway: 192.0.2.1}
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
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: DCSMachineTemplate, name: workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      format: ignition
      users: [{name: boot, sshAuthorizedKeys: ["@USER_KEY@"]}]
      preKubeadmCommands:
        - modprobe br_netfilter && sysctl net.ipv4.ip_forward=1
        - if [ -f /etc/disk-setup.sh ]; then bash /etc/disk-setup.sh; fi
      joinConfiguration:
        nodeRegistration:
          imagePullPolicy: Never
          kubeletExtraArgs: {node-ip: NODE_IP, provider-id: PROVIDER_ID}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSMachineTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      vmTemplateName: node
      ipHostPoolRef: {name: workers}
      vmConfig:
        dcsMachineCpuSpec: {quantity: 1}
        dcsMachineMemorySpec: {quantity: 2048}
        dcsMachineDiskSpec:
          - {quantity: 0, systemVolume: true}
          - {quantity: 2, path: /var/lib/containerd, format: xfs}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSIpHostnamePool
metadata: {name: workers}
spec:
  pool:
    - hostname: dcs.lab.test
      ip: 192.0.2.34
      mask: "24"
      gateway: 192.0.2.1
      dns: 192.0.2.1
      additionNic: [{ip: 198.51.100.34, mask: "24", gateway: 198.51.100.1, dvSwitchName: lab, portGroupName: storage}]
      persistentDisk: # no slot 0, nor 2
        - {slot: 1, quantityGB: 2, datastoreName: lab, path: /var/lib/data}
        - {slot: 3, quantityGB: 2, datastoreName: lab}
