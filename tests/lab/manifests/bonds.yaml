# Workers for node-cluster.yaml with a bond that fails over, a VLAN on it, and an LACP bond that has no partner.
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: bonded}
spec:
  cluster: lab
  role: worker
  network:
    interface: bond0
    bond: {members: [eth0, eth1]}
    gateway: 192.0.2.1
  interfaces:
    - {name: storage, vlan: {id: 100, link: bond0}, mtu: 1400}
    - name: lacp
      mtu: 9000
      bond: {mode: 802.3ad, lacpRate: fast, hashPolicy: layer3+4}
    - {name: lacp.7, vlan: {id: 7, link: lacp}}
  kubeadm:
    preKubeadmCommands: ["false"] # lab: the network is all that is needed
  machines:
    - hostname: bond-1
      address: 192.0.2.51/24
      interfaces:
        - {name: storage, addresses: [203.0.113.51/24]}
        - {name: spare, macAddress: "52:54:00:00:03:51"}
        - {name: lacp, bond: {members: ["52:54:00:00:02:51", spare]}}
    - hostname: bond-2
      address: 192.0.2.52/24
      interfaces:
        - {name: storage, addresses: [203.0.113.52/24]}
        - {name: spare, macAddress: "52:54:00:00:03:52"}
        - {name: lacp, bond: {members: ["52:54:00:00:02:52", spare]}}
