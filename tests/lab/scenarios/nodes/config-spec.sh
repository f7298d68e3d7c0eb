# shellcheck shell=bash
# Files, users, time, diskSetup, mounts, commands and renamed NICs: either reader must leave the same node.

test_spec_cloud_config() {
  test_config_spec cloud-config spec-1 "$NETWORK_MANAGER_WORKER"
}

test_spec_ignition() {
  test_config_spec ignition spec-2 "$NETWORKD_WORKER"
}

# test_config_spec FORMAT NAME SYSTEM_DISK
test_config_spec() {
  local vm=$2 disk disks=() steps=$'boot\npre 100% "shared" volatile\npost: joined'
  need_control_plane
  use_manifests node-cluster.yaml config-spec.yaml
  require 'the manifests render' render "$RUN/$vm" --format "$1" --media iso
  for disk in data parted whole used; do
    new_disk "$vm-$disk" 1
    mapfile -t -O "${#disks[@]}" disks < <(virtio_disk "$vm-$disk" "$disk")
  done
  fill_disk "$vm-used" used
  start_vm "$vm" "$RUN/$vm/lab/spec.lab.test" "$3" 192.0.2.36 "${disks[@]}"

  require 'the VM bootstraps' bootstraps "$vm" "$BOOT_LIMIT"
  check 'it is Ready' become_ready 300 spec
  check 'it runs a pod' pod_logs_are_served spec 300
  check "the pod is given the manifest's name server" pod_has_nameserver spec 192.0.2.1
  check 'the commands ran in order, and shared their directory and variables' prints "$steps" on "$vm" cat /var/lib/steps
  check_config_spec "$vm" 'at first boot'
  require 'it reboots' reboots "$vm"
  check 'only the boot command ran again' prints "$steps"$'\nboot' on "$vm" cat /var/lib/steps
  check_config_spec "$vm" 'after a reboot'
  cut_power "$vm"
  check 'its pod and Node are deleted' kubectl delete --force --wait=false pod/hello-spec node/spec
}

# check_config_spec NODE WHEN
check_config_spec() {
  check "$2: no unit failed" prints '' on "$1" systemctl --failed --no-legend
  check "$2: hostname, hostname -f and /etc/hosts" has_names "$1" spec.lab.test 192.0.2.36
  check "$2: resolv.conf" has_resolver "$1" 'nameserver 192.0.2.1' 'search lab.test' 'options timeout:1'
  check "$2: NICs are named by MAC address, with both families, routes and MTU" has_named_nics "$1"
  check "$2: files have their bytes" has_file_contents "$1"
  check "$2: files have their owners and modes" has_file_owners "$1"
  check "$2: the user has groups, shell, key and a home of their own" has_account "$1"
  check "$2: diskSetup and mounts" has_set_up_disks "$1"
  check "$2: the time server is in use" prints 192.0.2.1 on "$1" timedatectl show-timesync --value -p SystemNTPServers
}

has_named_nics() {
  mentions ' 192.0.2.36/24 .*2001:db8::36/64 ' on "$1" ip -brief address show uplink
  mentions ' 198.51.100.36/24 .*2001:db8:1::36/64 ' on "$1" ip -brief address show storage
  prints 1400 on "$1" cat /sys/class/net/storage/mtu
  mentions 'via 198.51.100.1 dev storage' on "$1" ip route show 203.0.113.0/24
  mentions 'via 192.0.2.1 dev uplink' on "$1" ip -4 route show default
  mentions 'via 2001:db8::1 dev uplink' on "$1" ip -6 route show default
  mentions '^SSH-' socat -u -T 10 'TCP6:[2001:db8:1::36]:22,readbytes=8' -
}

has_file_contents() {
  # shellcheck disable=SC2016 # it must arrive unexpanded
  prints "$(printf '    banner\n{{ literal }} ${#a[@]}\r\nno end' | base64)" on "$1" base64 /etc/lab/bytes
  prints unpacked on "$1" cat /etc/lab/packed
  prints $'/bin/sh\n/bin/lab' on "$1" grep -xE '/bin/(sh|lab)' /etc/shells
  prints $'x\nx' on "$1" cat /srv/build-cache/README /var/lib/data/seeded
}

has_file_owners() {
  prints '1234:5678 640' on "$1" stat --format '%u:%g %a' /etc/lab/numbered
  prints $'root:root 4755\nops:ops 600\nops:ops 644' \
    on "$1" stat --format '%U:%G %a' /etc/lab/setuid /home/ops/notes /srv/build-cache/README
}

has_account() {
  lets_in ops@192.0.2.36
  mentions ':On call:/home/ops:/bin/sh$' on "$1" getent passwd ops
  prints 'ops adm users' on "$1" id -Gn ops
  prints ops on "$1" stat --format %U /home/ops
}

has_set_up_disks() {
  has_mount "$1" /srv/build-cache /dev/disk/by-id/virtio-parted-part1 ext4
  mentions noatime on "$1" findmnt /srv/build-cache
  has_mount "$1" /srv/whole /dev/disk/by-id/virtio-whole xfs
  has_mount "$1" /var/lib/data /dev/disk/by-id/virtio-data ext4
  prints kept on "$1" cat /srv/used/marker
}
