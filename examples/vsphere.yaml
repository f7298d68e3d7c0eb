# Cluster API on vSphere, with slot pools and the platform's own VIP (mode `alive`).
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: shop
  namespace: clusters
  annotations: {cpaas.io/registry-address: "images.example.org:5000"}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
    services: {cidrBlocks: [10.96.0.0/16]}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: shop-cp}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereCluster, name: shop}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereCluster
metadata: {name: shop, namespace: clusters}
spec:
  server: vcenter.example.org
  controlPlaneLoadBalancer: {type: internal, host: 203.0.113.10, port: 6443, vrid: 71}
---
# The provider does nothing about encryption. This has capiler make the key and write the file.
apiVersion: capiler.dev/v1
kind: ClusterSettings
metadata: {name: shop, namespace: clusters}
spec:
  encryption: {provider: aescbc}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: shop-cp, namespace: clusters}
spec:
  version: v1.34.5-3
  replicas: 3
  rolloutStrategy:
    rollingUpdate: {maxSurge: 0}
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, name: shop-cp}
  kubeadmConfigSpec:
    users:
      - name: ops
        sshAuthorizedKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB ops@example.org
    files:
      - path: /etc/kubernetes/patches/kubeletconfiguration0+strategic.json
        contentFrom:
          secret: {name: shop-files, key: kubelet.json}
    preKubeadmCommands:
      - echo "booting {{ ds.meta_data["local_hostname"] }}"
    clusterConfiguration:
      dns: {imageTag: 1.14.3-v4.4.6}
      apiServer:
        extraArgs:
          encryption-provider-config: /etc/kubernetes/encryption-provider.conf
          kubelet-certificate-authority: /etc/kubernetes/pki/ca.crt
        extraVolumes:
          - {name: config, hostPath: /etc/kubernetes, mountPath: /etc/kubernetes, readOnly: true}
    initConfiguration: &node
      patches: {directory: /etc/kubernetes/patches}
      nodeRegistration:
        name: "{{ local_hostname }}"
        kubeletExtraArgs: {cloud-provider: external}
    joinConfiguration: *node
---
apiVersion: v1
kind: Secret
metadata: {name: shop-files, namespace: clusters}
stringData:
  kubelet.json: |
    {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
     "tlsCertFile": "/etc/kubernetes/pki/kubelet.crt", "tlsPrivateKeyFile": "/etc/kubernetes/pki/kubelet.key"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineTemplate
metadata: {name: shop-cp, namespace: clusters}
spec:
  template:
    spec:
      template: node-1.34
      network:
        devices: [{networkName: nodes, searchDomains: [example.org]}]
      machineConfigPoolRef: {name: shop-cp}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineConfigPool
metadata: {name: shop-cp, namespace: clusters}
spec:
  clusterRef: {name: shop}
  configs:
    - hostname: shop-cp-1.example.org
      network:
        primary: {networkName: nodes, ip: 203.0.113.11/24, gateway: 203.0.113.1, dns: [203.0.113.2]}
      persistentDisks:
        - {name: etcd, sizeGiB: 20, mountPath: /var/lib/etcd, wipeFilesystem: true}
      ephemeralDisks:
        - {name: containerd, sizeGiB: 80, mountPath: /var/lib/containerd, fsFormat: xfs}
    - hostname: shop-cp-2.example.org
      network:
        primary: {networkName: nodes, ip: 203.0.113.12/24, gateway: 203.0.113.1, dns: [203.0.113.2]}
      persistentDisks:
        - {name: etcd, sizeGiB: 20, mountPath: /var/lib/etcd, wipeFilesystem: true}
      ephemeralDisks:
        - {name: containerd, sizeGiB: 80, mountPath: /var/lib/containerd, fsFormat: xfs}
    - hostname: shop-cp-3.example.org
      network:
        primary: {networkName: nodes, ip: 203.0.113.13/24, gateway: 203.0.113.1, dns: [203.0.113.2]}
      persistentDisks:
        - {name: etcd, sizeGiB: 20, mountPath: /var/lib/etcd, wipeFilesystem: true}
      ephemeralDisks:
        - {name: containerd, sizeGiB: 80, mountPath: /var/lib/containerd, fsFormat: xfs}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: shop-workers, namespace: clusters}
spec:
  clusterName: shop
  replicas: 1
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {example.org/tier: web, node-role.kubernetes.io/web: ""}
    spec:
      clusterName: shop
      version: v1.34.5-3
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: shop-workers}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, name: shop-workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: shop-workers, namespace: clusters}
spec:
  template:
    spec:
      files:
        - path: /etc/kubernetes/patches/kubeletconfiguration0+strategic.json
          contentFrom:
            secret: {name: shop-files, key: kubelet.json}
      joinConfiguration:
        patches: {directory: /etc/kubernetes/patches}
        nodeRegistration:
          kubeletExtraArgs: {cloud-provider: external}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineTemplate
metadata: {name: shop-workers, namespace: clusters}
spec:
  template:
    spec:
      template: node-1.34
      network:
        devices: [{networkName: nodes}, {networkName: storage, mtu: 9000}]
      machineConfigPoolRef: {name: shop-workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineConfigPool
metadata: {name: shop-workers, namespace: clusters, annotations: {capiler.dev/allow: second-gateway}}
spec:
  clusterRef: {name: shop}
  configs:
    - hostname: shop-worker-1
      network:
        primary: {networkName: nodes, ip: 203.0.113.21/24, gateway: 203.0.113.1, dns: [203.0.113.2]}
        additional:
          - {networkName: storage, ip: 10.30.0.21/24, gateway: 10.30.0.1}
      persistentDisks:
        - {name: data, sizeGiB: 200, mountPath: /var/data, unitNumber: 8}
        - {name: block, sizeGiB: 50}
    - hostname: shop-worker-2 # spare
      network:
        primary: {networkName: nodes, ip: 203.0.113.22/24, gateway: 203.0.113.1, dns: [203.0.113.2]}
