# shellcheck shell=bash
# What a booted VM must look like.

# has_names NODE FQDN ADDRESS
has_names() {
  prints "${2%%.*}" on "$1" hostname
  prints "$2" on "$1" hostname -f
  mentions "^$3[[:space:]]+$2[[:space:]]+${2%%.*}\$" on "$1" cat /etc/hosts
  prints 1 on "$1" grep -cw "${2%%.*}" /etc/hosts
}

# has_resolver NODE LINE...: and no other line but comments.
has_resolver() {
  prints "$(printf '%s\n' "${@:2}" | sort)" on "$1" sh -c 'grep -v "^#" /etc/resolv.conf | sort'
}

# has_addresses NODE ETH0_ADDRESS ETH1_ADDRESS: and each answers on its own network.
has_addresses() {
  mentions " $2/24 " on "$1" ip -4 -oneline address show eth0
  mentions " $3/24 " on "$1" ip -4 -oneline address show eth1
  mentions '^SSH-' socat -u -T 10 "TCP:$3:22,readbytes=8" -
}

# has_node_ip NODE_NAME ADDRESS
has_node_ip() {
  eventually 60 prints "$2" node_field "$1" '.status.addresses[?(@.type=="InternalIP")].address'
}

# lets_in USER@ADDRESS: with the key from the manifests, and with no other.
lets_in() {
  prints "${1%@*}" ssh_to "$1" "$RUN/user-key" whoami
  rejects 'Permission denied' ssh_to "$1" "$LAB_KEY" true
}

# has_mount NODE PATH DEVICE FILESYSTEM
has_mount() {
  prints "$(on "$1" realpath "$3") $4" on "$1" findmnt --raw --noheadings --output SOURCE,FSTYPE --mountpoint "$2"
}

# pod_logs_land_on_containerd_disk NODE: once a pod has said hello.
pod_logs_land_on_containerd_disk() {
  on "$1" sh -c 'grep hello /var/log/pods/*/*/*.log'
  pod_logs_lead_to_containerd_disk "$1"
}

pod_logs_lead_to_containerd_disk() {
  prints "$(on "$1" findmnt --noheadings --output MAJ:MIN --mountpoint /var/lib/containerd)" \
    on "$1" findmnt --noheadings --output MAJ:MIN --target /var/log/pods/
  on "$1" test ! -e /var/log/pods/pods
}

# are_blank DISK...: never written to, as the host sees them.
are_blank() {
  local disk
  for disk; do
    prints 0 stat --format %b "$RUN/disks/$disk"
  done
}
