# A worker for node-cluster.yaml with the fields that cloud-init and Ignition carry out in different ways.
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: config-spec}
spec:
  cluster: lab
  role: worker
  network: {interface: uplink, gateway: 192.0.2.1, gateway6: "2001:db8::1"}
  disks:
    - {name: data, serial: data, mountPath: /var/lib/data}
  kubeadm:
    ntp: {enabled: true, servers: [192.0.2.1]}
    users:
      - {name: ops, gecos: On call, groups: "adm, users", shell: /bin/sh, sshAuthorizedKeys: ["@USER_KEY@"]}
    diskSetup:
      partitions:
        - {device: /dev/disk/by-id/virtio-parted, tableType: gpt, layout: true}
      filesystems:
        - {device: /dev/disk/by-id/virtio-parted, filesystem: ext4, label: parted}
        - {device: /dev/disk/by-id/virtio-whole, partition: none, filesystem: xfs, label: whole}
        - {device: /dev/disk/by-id/virtio-used, partition: none, filesystem: ext4, label: used, overwrite: false}
    mounts:
      - [LABEL=parted, /srv/build-cache, ext4, "defaults,noatime"]
      - [LABEL=whole, /srv/whole]
      - [LABEL=used, /srv/used]
    files:
      - {path: /etc/lab/bytes, content: "    banner\n{{ literal }} ${#a[@]}\r\nno end"}
      - {path: /etc/lab/packed, encoding: gzip+base64, content: "H4sIAAAAAAAAAyvNK0hMzk5N4QIAgB9xKwkAAAA="}
      - {path: /etc/lab/numbered, owner: "1234:5678", permissions: "0640", content: "x\n"}
      - {path: /etc/lab/setuid, permissions: "4755", content: "x\n"}
      - {path: /etc/shells, append: true, content: "/bin/lab\n"}
      - {path: /home/ops/notes, owner: "ops:ops", permissions: "0600", content: "x\n"}
      - {path: /srv/build-cache/README, owner: "ops:ops", content: "x\n"}
      - {path: /var/lib/data/seeded, content: "x\n"}
      - {path: /run/lab/volatile, content: "volatile\n"}
    bootCommands:
      - echo boot >>/var/lib/steps
    preKubeadmCommands:
      - cd /run/lab && export SHARED='100% "shared"'
      - echo "pre $SHARED $(cat volatile)" >>/var/lib/steps
    postKubeadmCommands:
      - "test -e /etc/kubernetes/kubelet.conf && echo 'post: joined' >>/var/lib/steps # it's last"
  machines:
    - hostname: spec.lab.test
      address: 192.0.2.36/24
      addresses: ["2001:db8::36/64"]
      macAddress: "52:54:00:00:00:24"
      interfaces:
        - name: storage
          macAddress: "52:54:00:00:01:24"
          addresses: [198.51.100.36/24, "2001:db8:1::36/64"]
          mtu: 1400
          routes:
            - {to: 203.0.113.0/24, via: 198.51.100.1}
