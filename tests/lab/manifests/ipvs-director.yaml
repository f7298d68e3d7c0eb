# The cluster of node-cluster.yaml with IPVS, for cp-3 alone. An emulated API server is too slow to pass its
# health checks, so this machine runs the kubelet and keepalived only, and always calls itself ready.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata: {name: lab}
spec:
  version: "@KUBERNETES_VERSION@"
  endpoint:
    host: 192.0.2.10
    vip: {vrid: 51, image: "lab.test/keepalived:local", ipvs: true}
  encryption: {provider: secretbox}
  kubeadm:
    joinConfiguration:
      skipPhases:
        [control-plane-prepare, check-etcd, etcd-join, kubelet-wait-bootstrap, control-plane-join, wait-control-plane]
      nodeRegistration:
        imagePullPolicy: Never
        ignorePreflightErrors: [NumCPU]
    files:
      - {path: /etc/keepalived/check-apiserver.sh, permissions: "0755", content: "#!/bin/sh\nexit 0\n"}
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
