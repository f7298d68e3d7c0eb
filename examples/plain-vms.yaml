# More of capiler's own kinds: dual stack, two NICs, IPVS, KMS, Ignition, DHCP and kubeadm v1beta3.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata:
  name: edge
spec:
  version: v1.30.3
  endpoint:
    host: api.edge.example.org
    port: 8443
    vip: {address: 198.51.100.10, vrid: 61, ipvs: true}
  clusterNetwork:
    pods: [10.244.0.0/16, "fd00:244::/56"]
    services: [10.96.0.0/16, "fd00:96::/112"]
  dns:
    nameservers: [198.51.100.2, "2001:db8:100::2"]
    options: ["timeout:2"]
  encryption:
    provider: kms
    resources: [secrets, configmaps]
    kms: {name: vault, endpoint: "unix:///run/kms/vault.sock", timeout: 3s}
  kubelet: {maxPods: 60}
  kubeProxy: {mode: ipvs}
  users:
    - name: ops
      groups: adm, systemd-journal
      sudo: "ALL=(ALL) NOPASSWD: ALL"
      sshAuthorizedKeys:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB ops@example.org
  kubeadm:
    ntp: {servers: [time.example.org]}
    clusterConfiguration:
      apiServer:
        extraArgs: {profiling: "false"}
        timeoutForControlPlane: 10m
    files:
      - path: /etc/motd
        content: |2
              edge cluster
          Text here is literal: {{ this }} and ${#that[@]}.
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata:
  name: edge-cp
spec:
  cluster: edge
  role: control-plane
  format: ignition
  network: {interface: ens192, gateway: 198.51.100.1, gateway6: "2001:db8:100::1"}
  disks:
    - {name: etcd, scsiUnit: 1, sizeGiB: 20, mountPath: /var/lib/etcd, persistent: true, wipeFilesystem: true}
  machines:
    - {hostname: edge-cp-1, address: 198.51.100.11/24, addresses: ["2001:db8:100::11/64"]}
    - {hostname: edge-cp-2, address: 198.51.100.12/24, addresses: ["2001:db8:100::12/64"]}
    - {hostname: edge-cp-3, address: 198.51.100.13/24, addresses: ["2001:db8:100::13/64"]}
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata:
  name: edge-storage
spec:
  cluster: edge
  role: worker
  format: ignition
  network: {gateway: 198.51.100.1}
  labels: {example.org/tier: storage, node-role.kubernetes.io/storage: ""}
  annotations: {example.org/owner: "team: storage"}
  taints:
    - {key: dedicated, value: storage, effect: NoSchedule}
  kubelet: {maxPods: 30}
  disks:
    - {name: containerd, serial: data1, mountPath: /var/lib/containerd, filesystem: xfs, mountOptions: [noatime]}
    - {name: osd, device: /dev/vdc, sizeGiB: 500, persistent: true} # no mountPath, so it stays raw
  machines:
    - hostname: storage-1.edge.example.org
      address: 198.51.100.21/24
      addresses: ["2001:db8:100::21/64"]
      macAddress: 52:54:00:12:34:56
      interfaces:
        - name: storage
          macAddress: 52:54:00:12:34:57
          addresses: [10.20.0.21/24]
          mtu: 9000
          routes:
            - {to: 10.21.0.0/16, via: 10.20.0.1}
  kubeadm:
    files:
      - {path: /run/tune.sh, permissions: "0755", content: "#!/bin/sh\necho 0 >/proc/sys/vm/swappiness\n"}
    preKubeadmCommands: [sh /run/tune.sh]
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata:
  name: edge-scratch
spec:
  cluster: edge
  role: worker
  network: {dhcp4: true}
  machines:
    - hostname: scratch-1.edge.example.org
  kubeadm:
    diskSetup:
      partitions:
        - {device: /dev/disk/by-id/virtio-scratch, tableType: gpt, layout: true}
      filesystems:
        - {device: /dev/disk/by-id/virtio-scratch, filesystem: ext4, label: scratch}
    mounts:
      - [LABEL=scratch, /srv/build-cache, ext4, "defaults,noatime"]
    files:
      - {path: /srv/build-cache/README, owner: "ops:ops", content: "Nothing here is kept.\n"}
    bootCommands: [echo booted >/run/booted]
    postKubeadmCommands: ["echo 'role: scratch' # it's joined"]
