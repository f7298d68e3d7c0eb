# shellcheck shell=bash
# What must stop a VM before it touches a disk.

# The bad disk is the last in the manifest, so that formatting as one goes would show.
test_bad_disks() {
  local format
  use_manifests node-cluster.yaml vm-workers.yaml
  for format in cloud-config ignition; do
    require 'the manifests render' render "$RUN/$format" --format "$format" --media iso
    rm -f "$RUN"/disks/vm-[12]-*
    new_worker_disks vm-1
    new_worker_disks vm-2
    new_disk vm-2-scratch 3
    start_worker "${format::3}-missing" "$format" vm-1 31 "$NETWORKD_WORKER" containerd data raw
    start_worker "${format::3}-size" "$format" vm-2 32 "$NETWORKD_WORKER" containerd data raw scratch
    check "$format: a wrong-sized disk stops the bootstrap, and the console says so" \
      stops_for_disk "${format::3}-size" 'scratch .* wrong size: 3G, not 1G'
    check "$format: a missing disk stops the bootstrap, and the console says so" \
      stops_for_disk "${format::3}-missing" 'scratch .* is missing'
    cut_power "${format::3}-size"
    cut_power "${format::3}-missing"
    check "$format: neither VM formatted anything" are_blank vm-{1,2}-{containerd,data,raw,scratch}
  done
}

stops_for_disk() {
  refuses_to_bootstrap "$1" "$BOOT_LIMIT" "$2"
  note "$(console "$1" | grep -Eo -m 1 "capiler: .*$2.*")"
  on "$1" sh -c 'sync && ! systemctl is-active containerd'
}

test_guards() {
  local format
  need_control_plane
  use_manifests guarded-init.yaml
  for format in cloud-config ignition; do
    require 'the manifests render' render "$RUN/stale-$format" --format "$format" --media iso
    require 'and as a preview' render_preview "$RUN/preview-$format" --format "$format" --media iso
    check "$format: init userdata beside a live cluster wipes, formats and takes nothing" \
      is_stopped_by_guard "${format::3}-stale" "$RUN/stale-$format" 'already exists'
    check "$format: nor does a preview" is_stopped_by_guard "${format::3}-preview" "$RUN/preview-$format" preview
  done
}

# is_stopped_by_guard NODE OUTPUT_DIR REGEX
is_stopped_by_guard() {
  local disks before
  new_disk "$1-etcd" 1
  new_disk "$1-blank" 1
  fill_disk "$1-etcd" old
  before=$(stat --format %y "$RUN/disks/$1-etcd")
  mapfile -t disks < <(virtio_disk "$1-etcd" etcd && virtio_disk "$1-blank" blank)
  start_vm "$1" "$2/lab/guarded" "$NETWORKD_WORKER" 192.0.2.14 "${disks[@]}"
  refuses_to_bootstrap "$1" "$BOOT_LIMIT" "$3"
  prints '' vip_holders "$1"
  on "$1" sync
  cut_power "$1"
  prints "$before" stat --format %y "$RUN/disks/$1-etcd"
  are_blank "$1-blank"
}
