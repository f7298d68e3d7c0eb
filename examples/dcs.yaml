# Cluster API on Huawei DCS, which takes Ignition. ClusterSettings has keepalived hold the VIP.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: plant, namespace: clusters}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: plant-cp}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: DCSCluster, name: plant}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSCluster
metadata: {name: plant, namespace: clusters}
spec:
  controlPlaneLoadBalancer: {type: internal, host: 192.0.2.110, port: 6443, vrid: 81}
  credentialSecretRef: {name: dcs-login}
  networkType: kube-ovn
---
apiVersion: capiler.dev/v1
kind: ClusterSettings
metadata: {name: plant, namespace: clusters}
spec:
  endpoint:
    vip: {mode: keepalived}
  kubeProxy: {mode: ipvs}
  kubelet: {imagePullCredentialsVerificationPolicy: NeverVerify} # for the images that the OS carries
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: plant-cp, namespace: clusters}
spec:
  version: v1.35.6-acp.1
  replicas: 3
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: DCSMachineTemplate, name: plant-cp}
  kubeadmConfigSpec:
    format: ignition
    users:
      - name: boot
        sshAuthorizedKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB ops@example.org
    clusterConfiguration:
      apiServer:
        extraArgs: {encryption-provider-config: /etc/kubernetes/encryption-provider.conf}
        extraVolumes:
          - {name: config, hostPath: /etc/kubernetes, mountPath: /etc/kubernetes, readOnly: true}
    initConfiguration: &node
      nodeRegistration:
        kubeletExtraArgs: {node-ip: NODE_IP, provider-id: PROVIDER_ID}
    joinConfiguration: *node
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSMachineTemplate
metadata: {name: plant-cp, namespace: clusters}
spec:
  template:
    spec:
      vmTemplateName: node-1.35
      ipHostPoolRef: {name: plant-cp}
      vmConfig:
        dcsMachineDiskSpec:
          - {quantity: 0, systemVolume: true}
          - {quantity: 20, path: /var/lib/etcd, format: xfs}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSIpHostnamePool
metadata: {name: plant-cp, namespace: clusters}
spec:
  pool:
    - {hostname: plant-cp-1, ip: 192.0.2.111, mask: "24", gateway: 192.0.2.1, dns: "192.0.2.2;192.0.2.3"}
    - {hostname: plant-cp-2, ip: 192.0.2.112, mask: "24", gateway: 192.0.2.1, dns: "192.0.2.2;192.0.2.3"}
    - {hostname: plant-cp-3, ip: 192.0.2.113, mask: "24", gateway: 192.0.2.1, dns: "192.0.2.2;192.0.2.3"}
    - {hostname: plant-cp-4, ip: 192.0.2.114, mask: "24", gateway: 192.0.2.1, dns: "192.0.2.2;192.0.2.3"} # spare, for a rollout
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: plant-workers, namespace: clusters}
spec:
  clusterName: plant
  replicas: 1
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      clusterName: plant
      version: v1.35.6-acp.1
      taints:
        - {key: dedicated, value: line, effect: NoSchedule}
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: plant-workers}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: DCSMachineTemplate, name: plant-workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: plant-workers, namespace: clusters}
spec:
  template:
    spec:
      format: ignition
      users:
        - name: boot
          sshAuthorizedKeys:
            - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB ops@example.org
      preKubeadmCommands:
        - echo "booting {{ local_hostname }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSMachineTemplate
metadata: {name: plant-workers, namespace: clusters}
spec:
  template:
    spec:
      vmTemplateName: node-1.35
      ipHostPoolRef: {name: plant-workers}
      vmConfig:
        dcsMachineDiskSpec:
          - {quantity: 0, systemVolume: true}
          - {quantity: 80, path: /var/lib/containerd, format: xfs}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DCSIpHostnamePool
metadata: {name: plant-workers, namespace: clusters, annotations: {capiler.dev/allow: second-gateway}}
spec:
  pool:
    - hostname: plant-worker-1.example.org
      ip: 192.0.2.121
      mask: "24"
      gateway: 192.0.2.1
      dns: 192.0.2.2
      additionNic:
        - {ip: 10.40.0.21, mask: "24", gateway: 10.40.0.1, dvSwitchName: storage, portGroupName: storage}
      persistentDisk:
        - {slot: 1, quantityGB: 200, datastoreName: store, path: /var/data, options: ["-m", "0"]}
