# An init node with the one-boot VIP. Its kubeadm stops after the preflight checks: an emulated control plane
# takes seven minutes, and has no bearing on what becomes of the address.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata: {name: lab}
spec:
  version: "@KUBERNETES_VERSION@"
  endpoint:
    host: 192.0.2.10
    vip: {vrid: 51, mode: alive}
  kubeadm:
    initConfiguration:
      skipPhases:
        [certs, kubeconfig, etcd, control-plane, kubelet-start, wait-control-plane, upload-config, upload-certs,
         mark-control-plane, bootstrap-token, kubelet-finalize, addon, show-join-command]
      nodeRegistration:
        imagePullPolicy: Never
        ignorePreflightErrors: [NumCPU]
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: control-plane}
spec:
  cluster: lab
  role: control-plane
  network: {gateway: 192.0.2.1}
  machines:
    - {hostname: one-boot, address: 192.0.2.41/24}
