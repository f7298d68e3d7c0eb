# Workers for node-cluster.yaml that use what only a VM can show. The default route is on the second NIC,
# so a kubelet left to guess would take the wrong address.
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: vm-workers}
spec:
  cluster: lab
  role: worker
  disks:
    - {name: containerd, serial: containerd, sizeGiB: 2, mountPath: /var/lib/containerd, filesystem: xfs}
    - {name: data, serial: data, sizeGiB: 1, mountPath: /var/lib/data, filesystem: ext4, mountOptions: [noatime], persistent: true}
    - {name: raw, serial: raw, sizeGiB: 1, persistent: true}
    - {name: scratch, serial: scratch, sizeGiB: 1, mountPath: /var/lib/scratch, filesystem: ext4, persistent: true, wipeFilesystem: true}
  kubeadm:
    users:
      - {name: ops, sudo: "ALL=(ALL) NOPASSWD:ALL", sshAuthorizedKeys: ["@USER_KEY@"]}
    preKubeadmCommands:
      - echo once >>/var/lib/bootstraps
  machines:
    - hostname: vm-1.lab.test
      address: 192.0.2.31/24
      interfaces: [{name: eth1, addresses: [198.51.100.31/24], gateway: 198.51.100.1}]
    - hostname: vm-2.lab.test
      address: 192.0.2.32/24
      interfaces: [{name: eth1, addresses: [198.51.100.32/24], gateway: 198.51.100.1}]
    - hostname: vm-3.lab.test
      address: 192.0.2.43/24
      interfaces: [{name: eth1, addresses: [198.51.100.43/24], gateway: 198.51.100.1}]
    - hostname: vm-4.lab.test
      address: 192.0.2.44/24
      interfaces: [{name: eth1, addresses: [198.51.100.44/24], gateway: 198.51.100.1}]
