# shellcheck shell=bash
# A stock Kubernetes node: a Debian tree under a layer with the kubelet, kubeadm and preloaded images.

# prepare_node_image RELEASE: exports what container nodes, and the manifests, are made from.
prepare_node_image() {
  local server
  export KUBERNETES_RELEASE=$1 NODE_PROGRAMS CLIENT_PROGRAMS IMAGES NODE_LAYER
  prepare_trees
  NODE_PROGRAMS=$(kubernetes_programs node "$1")
  CLIENT_PROGRAMS=$(kubernetes_programs client "$1")
  server=$(kubernetes_programs server "$1")
  IMAGES=$(container_images "$1" "$TOOLS_TREE" "$NODE_PROGRAMS" "$server")
  NODE_LAYER=$(node_layer control-plane)
}

# node_layer control-plane|worker: a worker preloads less, which an emulated guest copies sooner.
node_layer() {
  local archives=("$IMAGES"/*.tar)
  [[ $1 == control-plane ]] || archives=("$IMAGES"/{pause,busybox}.tar)
  cached "$1-layer-$KUBERNETES_RELEASE" build_node_layer \
    "$(fingerprint image/node)" "$NODE_TREE" "$NODE_PROGRAMS" "${archives[@]}"
}

build_node_layer() {
  local layer=$1 tree=$3 programs=$4 pause
  shift 4
  cp -r "$LAB/image/node/." "$layer"
  install -D --target-directory "$layer/usr/bin" "$programs"/{kubeadm,kubelet}
  pause=$(tar -xOf "$(dirname "$1")/pause.tar" manifest.json | jq -r '.[0].RepoTags[0]')
  sed -i "s|@PAUSE_IMAGE@|$pause|" "$layer/etc/containerd/config.toml"
  : >"$layer/etc/fstab"
  echo '# as the image has it' >"$layer/etc/resolv.conf"
  mask_units "$layer" apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer xfs_scrub_all.timer systemd-firstboot.service getty.target \
    ldconfig.service systemd-hwdb-update.service systemd-journal-catalog-update.service

  mkdir -p "$layer/var/lib/containerd"
  # shellcheck disable=SC2016 # the inner shell expands it
  in_tree "$tree" unshare --net --pid --fork bash -ec '
    mount --mkdir --bind "$0" /var/lib/containerd
    containerd &
    for _ in {1..300}; do [[ -S /run/containerd/containerd.sock ]] || sleep 0.2; done
    for archive; do ctr --namespace k8s.io images import "$archive"; done
    kill $!
    wait' "$layer/var/lib/containerd" "$@"
}

# mask_units LAYER UNIT...
mask_units() {
  local unit
  mkdir -p "$1/etc/systemd/system"
  for unit in "${@:2}"; do
    ln -s /dev/null "$1/etc/systemd/system/$unit"
  done
}
