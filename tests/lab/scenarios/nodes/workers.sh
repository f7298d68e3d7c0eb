# shellcheck shell=bash
# The life of a worker with data disks: first boot, reboot, and a successor on the same disks.

# Between them, these two and the two "spec" parts give each format both images.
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
  check "the pod is given the manifest's name server" pod_has_nameserver "$vm" 192.0.2.1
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

# An initramfs that fetches its config, or merely may, asks for an address before it has ours.
test_early_lease() {
  need_control_plane
  use_manifests node-cluster.yaml vm-workers.yaml
  require 'the manifests render' render "$RUN/early-lease" --format ignition
  boot_beside_dhcp NetworkManager 3 "$NETWORK_MANAGER_WORKER"
  boot_beside_dhcp networkd 4 "$NETWORKD_WORKER"
}

# boot_beside_dhcp DAEMON NUMBER SYSTEM_DISK
boot_beside_dhcp() {
  local vm=vm-$2 octet=4$2
  serve_dhcp 192.0.2.99 "192.0.2.$octet"
  new_worker_disks "$vm"
  start_worker "$vm" early-lease "$vm" "$octet" "$3" containerd data raw scratch
  require "$1: the VM bootstraps at its own address" bootstraps "$vm" "$BOOT_LIMIT"
  check "$1: its initramfs had taken a lease" mentions 'DHCPv4 address 192.0.2.99' on "$vm" journalctl --unit systemd-networkd
  check "$1: both NICs have their addresses" has_addresses "$vm" "192.0.2.$octet" "198.51.100.$octet"
  check "$1: the lease and its route are gone" lacks '192\.0\.2\.99|via 192\.0\.2\.1 ' on "$vm" sh -c 'ip address; ip route'
  cut_power "$vm"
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
