# A worker for node-cluster.yaml with its programs in a system extension, and disks as Proxmox attaches them.
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: detached}
spec:
  cluster: lab
  role: worker
  network: {gateway: 192.0.2.1}
  install:
    downloads: [{as: sysext, url: "http://192.0.2.1:8080/kubernetes-v{version}-x86-64.raw", sha256: "@SUM@"}]
  disks:
    - {name: by-lun, scsiUnit: 3, mountPath: /var/lib/by-lun}
    - {name: long, serial: a-serial-of-more-than-twenty-bytes, mountPath: /var/lib/long}
  podLogsPath: /var/lib/long/pods
  kubeadm:
    bootCommands: [echo boot >>/var/lib/boots]
    preKubeadmCommands: ["false"] # lab: nothing here needs a cluster
  machines: [{hostname: detached, address: 192.0.2.53/24}]
