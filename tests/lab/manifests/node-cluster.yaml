# Three control planes and a worker. Whatever the lab needs that a real site would not is marked "lab".
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata: {name: lab}
spec:
  version: "@KUBERNETES_VERSION@"
  endpoint:
    host: 192.0.2.10
    vip:
      vrid: 51
      image: lab.test/keepalived:local # lab: no registry
  dns: {nameservers: [192.0.2.1], search: [lab.test], options: ["timeout:1"]}
  encryption: {provider: secretbox}
  clusterNetwork: {pods: [10.244.0.0/16]}
  kubelet: # lab: the host's disk may be nearly full
    imageGCHighThresholdPercent: 100
    evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
  kubeProxy:
    conntrack: {maxPerCore: 0} # lab: the limit belongs to the host
  kubeadm:
    clusterConfiguration:
      etcd:
        local: {imageTag: "@ETCD_TAG@"} # lab: Debian's etcd
    initConfiguration:
      skipPhases: [addon/coredns] # lab: not packaged
      nodeRegistration: &registration # lab: no registry, and the host's kernel
        imagePullPolicy: Never
        ignorePreflightErrors: [NumCPU, SystemVerification]
    joinConfiguration:
      nodeRegistration: *registration
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: control-plane}
spec:
  cluster: lab
  role: control-plane
  network: {gateway: 192.0.2.1}
  machines:
    - {hostname: cp-1, address: 192.0.2.11/24}
    - {hostname: cp-2, address: 192.0.2.12/24}
    - {hostname: cp-3, address: 192.0.2.13/24}
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: workers}
spec:
  cluster: lab
  role: worker
  network: {gateway: 192.0.2.1}
  machines:
    - {hostname: worker-1, address: 192.0.2.21/24}
