# shellcheck shell=bash
# Emulated VMs: names, networks, users, disks, reboots and the VIP. Takes the parts to run.

PARTS=(cloud-config ignition spec-cloud-config spec-ignition early-lease bad-disks guards vsphere dcs hcs one-boot-vip ipvs
  bond no-iso)
export BOOT_LIMIT=900

for parts in "$LAB"/scenarios/nodes/*.sh; do
  # shellcheck source=/dev/null
  source "$parts"
done

prepare() {
  require_parts "$@"
  require_containers
  [[ -c /dev/net/tun ]] || cannot_run 'VMs need /dev/net/tun'
  prepare_node_image 1.34.3
  prepare_vm_boot
  export NETWORKD_WORKER NETWORK_MANAGER_WORKER CONTROL_PLANE_DISK USER_KEY
  NETWORKD_WORKER=$(system_disk worker networkd)
  NETWORK_MANAGER_WORKER=$(system_disk worker network-manager)
  CONTROL_PLANE_DISK=$(system_disk control-plane network-manager)
  [[ " ${*:-no-iso} " != *' no-iso '* ]] || prepare_no_iso
  ssh-keygen -q -t ed25519 -N '' -C user -f "$RUN/user-key"
  USER_KEY=$(<"$RUN/user-key.pub")
}

scenario() {
  local part
  (($#)) || set -- "${PARTS[@]}"
  create_network
  for part; do
    say "--- $part"
    "test_${part//-/_}"
  done
}

# Every manifest here names its cluster "lab" and shares its keys, so all their workers can join this one.
need_control_plane() {
  [[ ! -e $RUN/nodes/cp-1/pid ]] || return 0
  use_manifests node-cluster.yaml
  require 'a control plane runs in a container' start_control_plane
}

start_control_plane() {
  rm -rf "$RUN/first"
  render_cluster
  power_on_together cp-1
  bootstraps cp-1 300
  # Nothing here uses a Service, and each emulated worker would take a minute to start it.
  kubectl --namespace kube-system delete daemonset kube-proxy
}

# The parts that bring a control plane of their own need the VIP to be free.
without_control_plane() {
  [[ -e $RUN/nodes/cp-1/pid ]] || return 0
  cut_power cp-1
  mv "$RUN/nodes/cp-1" "$RUN/nodes/cp-1-until-$SECONDS"
}
