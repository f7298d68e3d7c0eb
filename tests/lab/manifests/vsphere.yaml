# The cluster of node-cluster.yaml as Cluster API manifests with vSphere pools, and a worker with SCSI disks.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: lab}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: lab}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereCluster, name: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereCluster
metadata: {name: lab}
spec:
  controlPlaneLoadBalancer: {type: internal, host: 192.0.2.10, port: 6443, vrid: 51}
---
apiVersion: capiler.dev/v1
kind: ClusterSettings
metadata: {name: lab}
spec:
  endpoint:
    vip: {mode: keepalived, image: "lab.test/keepalived:wget"}
  encryption: {provider: secretbox}
  kubelet:
    imageGCHighThresholdPercent: 100
    evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
    tlsCertFile: /etc/kubernetes/pki/kubelet.crt
    tlsPrivateKeyFile: /etc/kubernetes/pki/kubelet.key
  kubeProxy:
    conntrack: {maxPerCore: 0}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: lab}
spec:
  replicas: 3
  version: "@KUBERNETES_VERSION@"
  rolloutStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0}}
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, name: control-plane}
  kubeadmConfigSpec:
    preKubeadmCommands:
      - modprobe br_netfilter && sysctl net.ipv4.ip_forward=1
    clusterConfiguration:
      etcd:
        local: {imageTag: "@ETCD_TAG@"}
      apiServer:
        extraArgs:
          encryption-provider-config: /etc/kubernetes/encryption-provider.conf
          kubelet-certificate-authority: /etc/kubernetes/pki/ca.crt
        extraVolumes:
          - name: encryption
            hostPath: /etc/kubernetes/encryption-provider.conf
            mountPath: /etc/kubernetes/encryption-provider.conf
            readOnly: true
    initConfiguration:
      skipPhases: [addon/coredns]
      nodeRegistration: &registration
        name: "{{ local_hostname }}"
        imagePullPolicy: Never
        ignorePreflightErrors: [NumCPU, SystemVerification]
    joinConfiguration:
      nodeRegistration: *registration
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineTemplate
metadata: {name: control-plane}
spec:
  template:
    spec:
      template: node
      network: {devices: [{networkName: lab}]}
      machineConfigPoolRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineConfigPool, name: control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineConfigPool
metadata: {name: control-plane}
spec:
  clusterRef: {name: lab}
  configs:
    - {hostname: cp-1, network: {primary: {networkName: lab, ip: 192.0.2.11/24, gateway: 192.0.2.1}}}
    - {hostname: cp-2, network: {primary: {networkName: lab, ip: 192.0.2.12/24, gateway: 192.0.2.1}}}
    - {hostname: cp-3, network: {primary: {networkName: lab, ip: 192.0.2.13/24, gateway: 192.0.2.1}}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: workers}
spec:
  clusterName: lab
  replicas: 2
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      clusterName: lab
      version: "@KUBERNETES_VERSION@"
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: workers}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, name: workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      preKubeadmCommands:
        - modprobe br_netfilter && sysctl net.ipv4.ip_forward=1
        - echo "{{ ds.meta_data.hostname }} {{ local_hostname }}" >/var/lib/expanded
      joinConfiguration:
        nodeRegistration:
          imagePullPolicy: Never
          ignorePreflightErrors: [SystemVerification]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      template: node
      network: {devices: [{networkName: lab}]}
      machineConfigPoolRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineConfigPool, name: workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineConfigPool
metadata: {name: workers}
spec:
  clusterRef: {name: lab}
  configs:
    - {hostname: worker-1, network: {primary: {networkName: lab, ip: 192.0.2.21/24, gateway: 192.0.2.1}}}
    - hostname: vsphere.lab.test
      network:
        primary: {networkName: lab, ip: 192.0.2.33/24, gateway: 192.0.2.1, dns: [192.0.2.1]}
        additional: [{networkName: storage, ip: 198.51.100.33/24}]
      # All of one size, so that only the unit tells them apart.
      persistentDisks:
        - {name: data, sizeGiB: 2, mountPath: /var/lib/data} # unit 1
        - {name: raw, sizeGiB: 2, unitNumber: 8}
      ephemeralDisks:
        - {name: containerd, sizeGiB: 2, mountPath: /var/lib/containerd, fsFormat: xfs} # unit 2
