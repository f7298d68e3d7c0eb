# The cluster of node-cluster.yaml with IPVS, for cp-3 alone. An emulated API server is too slow to pass its
# health checks, so this machine runs the kubelet and keepalived only, and borrows the readiness of cp-1.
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
      skipPhases: [control-plane-prepare, check-etcd, etcd-join, control-plane-join, wait-control-plane]
      nodeRegistration:
        imagePullPolicy: Never
        ignorePreflightErrors: [NumCPU]
    postKubeadmCommands:
      - systemd-run socat TCP-LISTEN:6443,bind=127.0.0.1,fork,reuseaddr TCP:192.0.2.11:6443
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
