# shellcheck shell=bash
# Emulated VMs: names, networks, users, disks, reboots and the VIP. Takes the parts to run.

PARTS=(cloud-config ignition bad-disks vsphere dcs hcs one-boot-vip ipvs)
BOOT_LIMIT=900

prepare() {
  local part
  for part; do
    [[ " ${PARTS[*]} " == *" $part "* ]] || cannot_run "no part is called $part; there are: ${PARTS[*]}"
  done
  require_containers
  [[ -c /dev/net/tun ]] || cannot_run 'VMs need /dev/net/tun'
  prepare_node_image 1.34.3
  prepare_vm_boot
  export NETWORKD_WORKER NETWORK_MANAGER_WORKER CONTROL_PLANE_DISK USER_KEY
  NETWORKD_WORKER=$(system_disk worker networkd)
  NETWORK_MANAGER_WORKER=$(system_disk worker network-manager)
  CONTROL_PLANE_DISK=$(system_disk control-plane network-manager)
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

# Between them, these two and the providers' parts give each format both images.
test_cloud_config() {
  test_worker cloud-config vm-1 31 "$NETWORKD_WORKER"
}

test_ignition() {
  test_worker ignition vm-2 32 "$NETWORK_MANAGER_WORKER"
}

# test_worker FORMAT NAME LAST_OCTET SYSTEM_DISK
test_worker() {
  local format=$1 vm=$2 octet=$3 system_disk=$4 successor=$2-next
  need_control_plane
  use_manifests node-cluster.yaml vm-workers.yaml
  require 'the manifests render' render "$RUN/$format" --format "$format" --media iso
  new_worker_disks "$vm"
  start_worker "$vm" "$format" "$vm" "$octet" "$system_disk" containerd data raw scratch

  require 'the VM bootstraps' bootstraps "$vm" "$BOOT_LIMIT"
  check 'it joins the cluster as a worker and is Ready' become_ready 300 "$vm"
  check 'it runs a pod from a preloaded image, and serves its log' pod_logs_are_served "$vm" 300
  check_worker "$vm" "$vm" "$octet" 'at first boot'
  check 'the raw disk is left blank' are_blank "$vm-raw"
  require 'data is written to every disk' write_data "$vm"

  require 'it reboots' reboots "$vm"
  check_worker "$vm" "$vm" "$octet" 'after a reboot'
  check 'there was no second bootstrap' bootstrapped_once "$vm"
  check 'its kubelet is back' eventually 300 kubectl get --raw "/api/v1/nodes/$vm/proxy/healthz"
  check 'a reboot empties no disk, not even one with wipeFilesystem' \
    prints $'kept\nkept' on "$vm" cat /var/lib/{data,scratch}/marker

  require 'the VM is deleted, and its persistent disks kept' delete_worker "$vm"
  # In another order, so that only the serials can tell the disks apart.
  start_worker "$successor" "$format" "$vm" "$octet" "$system_disk" scratch raw containerd data
  require 'a new VM bootstraps on the old disks' bootstraps "$successor" "$BOOT_LIMIT"
  check 'it finds the persistent data untouched' data_is_untouched "$successor"
  check 'wipeFilesystem emptied the other disk' prints '' on "$successor" ls -A /var/lib/scratch
  check 'the same disks are at the same paths' has_worker_disks "$successor"
  cut_power "$successor"
}

new_worker_disks() {
  local disk
  new_disk "$1-containerd" 2
  for disk in data raw scratch; do
    new_disk "$1-$disk" 1
  done
}

# start_worker NODE FORMAT MACHINE LAST_OCTET SYSTEM_DISK DISK...
start_worker() {
  local disk disks=()
  for disk in "${@:6}"; do
    mapfile -t -O "${#disks[@]}" disks < <(virtio_disk "$3-$disk" "$disk")
  done
  start_vm "$1" "$RUN/$2/lab/$3.lab.test" "$5" "192.0.2.$4" "${disks[@]}"
}

# check_worker NODE MACHINE LAST_OCTET WHEN
check_worker() {
  check "$4: hostname, hostname -f and /etc/hosts" has_names "$1" "$2.lab.test" "192.0.2.$3"
  check "$4: resolv.conf" has_resolver "$1" 'nameserver 192.0.2.1' 'search lab.test' 'options timeout:1'
  check "$4: both NICs have their addresses" has_addresses "$1" "192.0.2.$3" "198.51.100.$3"
  check "$4: the default route is on the second" mentions 'via 198.51.100.1 dev eth1' on "$1" ip route show default
  check "$4: the node IP is that of the first" has_node_ip "$2" "192.0.2.$3"
  check "$4: the user logs in with the key" lets_in "ops@192.0.2.$3"
  check "$4: the user has sudo" prints root ssh_to "ops@192.0.2.$3" "$RUN/user-key" 'sudo -n whoami'
  check "$4: xfs and ext4 disks are mounted by serial" has_worker_disks "$1"
  check "$4: /var/log/pods is on the containerd disk" pod_logs_land_on_containerd_disk "$1"
}

has_worker_disks() {
  has_mount "$1" /var/lib/containerd /dev/disk/by-id/virtio-containerd xfs
  has_mount "$1" /var/lib/data /dev/disk/by-id/virtio-data ext4
  has_mount "$1" /var/lib/scratch /dev/disk/by-id/virtio-scratch ext4
  mentions noatime on "$1" findmnt /var/lib/data
}

write_data() {
  on "$1" sh -ec '
    echo kept | tee /var/lib/data/marker /var/lib/scratch/marker /var/lib/scratch/.hidden >/dev/disk/by-id/virtio-raw
    head -c 1M /dev/urandom >/var/lib/data/random
    sync'
  describe_data "$1" >"$RUN/data-before"
}

describe_data() {
  on "$1" sh -ec '
    findmnt --noheadings --output UUID /var/lib/data
    stat --format "%n %U %a %y" /var/lib/data/*
    sha256sum /var/lib/data/*
    head -c 1M /dev/disk/by-id/virtio-raw | sha256sum'
}

data_is_untouched() {
  prints "$(<"$RUN/data-before")" describe_data "$1"
}

reboots() {
  reboot_vm "$1"
  await_boot "$1" "$BOOT_LIMIT"
}

bootstrapped_once() {
  prints once on "$1" cat /var/lib/bootstraps
  on "$1" test ! -e "$SUCCESS_FILE"
  prints '' on "$1" systemctl --failed --no-legend
}

delete_worker() {
  shut_down_vm "$1"
  kubectl delete node "$1"
  rm "$RUN/disks/$1-containerd"
  new_disk "$1-containerd" 2
}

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
      stops_for_disk "${format::3}-size" 'scratch.*GiB'
    check "$format: a missing disk stops the bootstrap, and the console says so" \
      stops_for_disk "${format::3}-missing" 'scratch'
    check "$format: neither VM formatted anything" are_blank vm-{1,2}-{containerd,data,raw,scratch}
  done
}

stops_for_disk() {
  refuses_to_bootstrap "$1" "$BOOT_LIMIT" "$2"
  note "$(console "$1" | grep -Eo -m 1 "capiler: .*$2.*")"
  on "$1" sh -c 'sync && ! systemctl is-active containerd'
  cut_power "$1"
}

# start_provider_worker PROVIDER SYSTEM_DISK ADDRESS QEMU_OPTION...
start_provider_worker() {
  use_manifests "$1.yaml"
  require 'the manifests render' render "$RUN/$1" --media iso
  start_vm "$1" "$RUN/$1/lab/$1.lab.test" "${@:2}"
  require 'the VM bootstraps' bootstraps "$1" "$BOOT_LIMIT"
}

# new_provider_disks PROVIDER GIB
new_provider_disks() {
  local disk
  for disk in containerd data raw; do
    new_disk "$1-$disk" "$2"
  done
}

test_vsphere() {
  local disks
  need_control_plane
  new_provider_disks vsphere 2
  mapfile -t disks < <(scsi_disk vsphere-raw 8 && scsi_disk vsphere-containerd 2 && scsi_disk vsphere-data 1)
  start_provider_worker vsphere "$NETWORK_MANAGER_WORKER" 192.0.2.33 -device pvscsi,id=scsi "${disks[@]}"
  check 'the Node has the whole name and the first address' has_node_ip vsphere.lab.test 192.0.2.33
  check 'cloud-init expanded the Jinja in a command' mentions '^vsphere(.lab.test)? vsphere$' on vsphere cat /var/lib/expanded
  check_vsphere_worker 'at first boot'
  require 'it reboots' reboots vsphere
  check_vsphere_worker 'after a reboot'
  cut_power vsphere
}

check_vsphere_worker() {
  local unit=/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_vsphere
  check "$1: hostname, hostname -f and /etc/hosts" has_names vsphere vsphere.lab.test 192.0.2.33
  check "$1: resolv.conf" has_resolver vsphere 'nameserver 192.0.2.1'
  check "$1: both NICs have their addresses" has_addresses vsphere 192.0.2.33 198.51.100.33
  check "$1: SCSI unit 1 is ext4" has_mount vsphere /var/lib/data "$unit-data" ext4
  check "$1: SCSI unit 2 is xfs" has_mount vsphere /var/lib/containerd "$unit-containerd" xfs
  check "$1: SCSI unit 8 is /dev/disk/by-capv/raw" on vsphere test /dev/disk/by-capv/raw -ef "$unit-raw"
  check "$1: and is left blank" are_blank vsphere-raw
  check "$1: /var/log/pods is on the containerd disk" pod_logs_lead_to_containerd_disk vsphere
}

test_dcs() {
  local disks
  need_control_plane
  new_provider_disks dcs 2
  mapfile -t disks < <(virtio_disk dcs-containerd && virtio_disk dcs-data && virtio_disk dcs-raw)
  start_provider_worker dcs "$NETWORK_MANAGER_WORKER" 192.0.2.34 "${disks[@]}"
  check 'the Node has the short name, and NODE_IP was replaced' has_node_ip dcs 192.0.2.34
  check 'so was PROVIDER_ID' mentions '^dcs://.' node_field dcs .spec.providerID
  check 'hostname, hostname -f and /etc/hosts' has_names dcs dcs.lab.test 192.0.2.34
  check 'resolv.conf' has_resolver dcs 'nameserver 192.0.2.1'
  check 'both NICs have their addresses' has_addresses dcs 192.0.2.34 198.51.100.34
  check 'the user logs in with the key' lets_in boot@192.0.2.34
  check_virtio_order dcs
  check '/var/log/pods is on the containerd disk' pod_logs_lead_to_containerd_disk dcs
  cut_power dcs
}

test_hcs() {
  local disks
  need_control_plane
  serve_dhcp 192.0.2.35
  new_provider_disks hcs 10
  mapfile -t disks < <(virtio_disk hcs-containerd && virtio_disk hcs-data && virtio_disk hcs-raw)
  start_provider_worker hcs "$NETWORKD_WORKER" 192.0.2.35 "${disks[@]}"
  check 'the Node has the short name and the address from the platform' has_node_ip hcs 192.0.2.35
  check 'hostname, hostname -f and /etc/hosts' has_names hcs hcs.lab.test 192.0.2.35
  check_virtio_order hcs
  cut_power hcs
}

check_virtio_order() {
  check 'the first data disk is xfs' has_mount "$1" /var/lib/containerd /dev/vdb xfs
  check 'the second is ext4' has_mount "$1" /var/lib/data /dev/vdc ext4
  check 'the third is left blank' are_blank "$1-raw"
}

test_one_boot_vip() {
  local format vm
  without_control_plane
  use_manifests dcs.yaml
  require 'the manifests render' render "$RUN/dcs-init" --format cloud-config
  start_container dcs-init "$RUN/dcs-init/lab/dcs-cp-1"
  check 'in a container, a whole kubeadm init succeeds through the one-boot VIP' bootstraps dcs-init 300
  cut_power dcs-init

  use_manifests one-boot-vip.yaml
  for format in ignition cloud-config; do
    vm=${format::3}-init
    require 'the manifests render' render "$RUN/$vm" --format "$format" --media iso
    start_vm "$vm" "$RUN/$vm/lab/one-boot" "$CONTROL_PLANE_DISK" 192.0.2.41
    require "$format: the init VM bootstraps" bootstraps "$vm" "$BOOT_LIMIT"
    check "$format: it holds the VIP" holds_vip "$vm"
    require "$format: it reboots" reboots "$vm"
    check "$format: the VIP is gone" prints '' vip_holders "$vm"
    cut_power "$vm"
  done
}

# The host's kernel may have no IPVS, so the VM directs, and containers rendered without it serve.
test_ipvs() {
  need_control_plane
  use_manifests ipvs-director.yaml
  require 'the manifests render' render "$RUN/ipvs" --media iso
  start_vm director "$RUN/ipvs/lab/cp-3" "$CONTROL_PLANE_DISK" 192.0.2.13
  power_on_together cp-2
  require 'a second control plane joins in a container' bootstraps cp-2 420
  require 'the VM bootstraps' bootstraps director "$BOOT_LIMIT"
  require 'it is left as the only candidate for the VIP, and takes it' leave_vip_to_director
  check 'connections to the VIP reach both API servers' eventually 180 prints 'cp-1 cp-2' backends_reached
  check 'kubectl works through it' eventually 60 kubectl get nodes
  check 'one API server is stopped' stop_api_server cp-2
  check 'connections reach the other, and none fails' eventually 120 prints cp-1 backends_reached
  cut_power director
  cut_power cp-2
  without_control_plane
}

leave_vip_to_director() {
  on cp-1 rm /etc/kubernetes/manifests/keepalived.yaml
  on cp-2 rm /etc/kubernetes/manifests/keepalived.yaml
  eventually 300 prints director vip_holders director cp-1 cp-2
}

# An API server's certificate names its node.
backends_reached() {
  for _ in {1..12}; do
    timeout 10 openssl s_client -connect "$VIP:6443" </dev/null 2>/dev/null |
      openssl x509 -noout -ext subjectAltName | grep -o 'cp-[0-9]'
  done | sort -u | paste -s -d ' '
}
