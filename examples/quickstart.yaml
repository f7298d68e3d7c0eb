# Three control planes behind a keepalived VIP, with encrypted Secrets, and two workers.
# The machines' image needs cloud-init, containerd, kubelet and kubeadm.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata:
  name: quickstart
spec:
  version: v1.34.3
  endpoint:
    host: 192.0.2.10 # an unused address on the control planes' network
    vip: {vrid: 51} # unique on that network
  clusterNetwork:
    pods: [10.244.0.0/16]
  dns:
    nameservers: [192.0.2.2]
    search: [example.org]
  encryption:
    provider: secretbox
  users:
    - name: ops
      shell: /bin/bash
      sudo: ALL=(ALL) NOPASSWD:ALL
      sshAuthorizedKeys: # replace this with your own
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB ops@example.org
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata:
  name: quickstart-cp
spec:
  cluster: quickstart
  role: control-plane
  network:
    interface: eth0 # the NIC's name in the image
    gateway: 192.0.2.1
  machines:
    - {hostname: cp-1.example.org, address: 192.0.2.11/24}
    - {hostname: cp-2.example.org, address: 192.0.2.12/24}
    - {hostname: cp-3.example.org, address: 192.0.2.13/24}
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata:
  name: quickstart-workers
spec:
  cluster: quickstart
  role: worker
  network:
    interface: eth0
    gateway: 192.0.2.1
  disks: # attach a disk with this serial number to each worker, or remove these lines
    - {name: containerd, serial: data1, mountPath: /var/lib/containerd, filesystem: xfs}
  machines:
    - {hostname: worker-1.example.org, address: 192.0.2.21/24}
    - {hostname: worker-2.example.org, address: 192.0.2.22/24}
