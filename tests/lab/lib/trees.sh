# shellcheck shell=bash
# Debian trees. They give every host the same readers and guests, whatever it has installed.

DEBIAN_SUITE=trixie
NODE_PACKAGES=(
  systemd-sysv udev dbus kmod procps sudo ca-certificates curl cloud-init
  iproute2 iptables conntrack ethtool socat e2fsprogs xfsprogs fdisk
  containerd runc containernetworking-plugins
)

# Exports NODE_TREE and TOOLS_TREE. An empty cache builds them side by side.
prepare_trees() {
  export NODE_TREE TOOLS_TREE
  tools_tree >"$RUN/tools-tree" &
  NODE_TREE=$(node_tree)
  wait $!
  TOOLS_TREE=$(<"$RUN/tools-tree")
}

node_tree() {
  cached node-tree build_tree "$DEBIAN_SUITE" "${NODE_PACKAGES[@]}"
}

# Programs that are no part of a node: readers, and the contents of container images.
tools_tree() {
  cached tools-tree build_tree "$DEBIAN_SUITE" \
    busybox conntrack curl etcd-client etcd-server ignition iptables keepalived netbase network-manager nftables
}

vm_tree() {
  cached vm-tree build_tree "$DEBIAN_SUITE" "${NODE_PACKAGES[@]}" \
    linux-image-cloud-amd64 dracut dracut-network zstd ignition gdisk \
    openssh-server network-manager systemd-resolved systemd-timesyncd
}

qemu_tree() {
  cached qemu-tree build_tree "$DEBIAN_SUITE" qemu-system-x86 qemu-utils
}

build_tree() {
  local tree=$1 suite=$2 mirror
  shift 2
  mirror=$(debian_mirror)
  # In its own mount namespace, so that an interrupted build leaves nothing mounted.
  INITRD=No unshare --mount mmdebstrap --variant=apt --include="$*" \
    --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    "$suite" "$tree" "deb $mirror $suite main"
}

# in_tree LAYER[:LAYER...] COMMAND...: runs a command in a throw-away overlay of the layers, topmost first.
# It sees the cache, and so the run's directory, at the usual path.
in_tree() {
  unshare --mount "$LAB/libexec/enter-tree" "$CACHE" "$@"
}
