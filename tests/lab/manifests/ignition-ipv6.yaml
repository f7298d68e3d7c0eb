# The cluster of node-cluster.yaml under Ignition, with no IPv4 address and on another port.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata: {name: lab}
spec:
  version: "@KUBERNETES_VERSION@"
  endpoint:
    host: "2001:db8::10"
    port: 8443
    vip:
      vrid: 51
      image: lab.test/keepalived:local # lab: no registry
  dns: {nameservers: ["2001:db8::1"], search: [lab.test], options: ["timeout:1"]}
  encryption: {provider: secretbox}
  clusterNetwork: {pods: ["fd00:244::/56"], services: ["fd00:96::/112"]}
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
  format: ignition
  network: {gateway: "2001:db8::1"}
  machines:
    - {hostname: cp-1, address: "2001:db8::11/64"}
    - {hostname: cp-2, address: "2001:db8::12/64"}
    - {hostname: cp-3, address: "2001:db8::13/64"}
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: workers}
spec:
  cluster: lab
  role: worker
  format: ignition
  network: {gateway: "2001:db8::1"}
  machines:
    - {hostname: worker-1, address: "2001:db8::21/64"}
