# shellcheck shell=bash
# A worker from each provider's manifests, with its disks where that provider attaches them.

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
