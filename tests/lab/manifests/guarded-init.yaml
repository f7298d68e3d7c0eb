# A second first control plane for the cluster of node-cluster.yaml, which would wipe and format if it ran.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata: {name: lab}
spec:
  version: "@KUBERNETES_VERSION@"
  endpoint:
    host: 192.0.2.10
    vip: {vrid: 51, mode: alive}
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: control-plane}
spec:
  cluster: lab
  role: control-plane
  network: {gateway: 192.0.2.1}
  disks:
    - {name: etcd, serial: etcd, mountPath: /var/lib/etcd, persistent: true, wipeFilesystem: true}
    - {name: blank, serial: blank, mountPath: /var/lib/data}
  machines:
    - {hostname: guarded, address: 192.0.2.14/24}
