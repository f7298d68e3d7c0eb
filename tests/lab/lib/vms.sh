# shellcheck shell=bash
# Nodes as emulated VMs: a kernel of their own, real disks, real reboots.

# start_vm NODE MACHINE_DIR SYSTEM_DISK ADDRESS [QEMU_OPTION...]: a new machine with two NICs.
# It boots from the machine's config.ign if there is one, else from its seed.iso.
start_vm() {
  local name=$1 machine=$2 system_disk=$3 address=$4 node=$RUN/nodes/$1 nic options=() arguments=''
  shift 4
  mkdir -p "$node"
  echo vm >"$node/kind"
  echo "$address" >"$node/address"
  in_tree "$QEMU_TREE" qemu-img create -q -f qcow2 -F raw -b "$system_disk" "$node/system.qcow2"

  options+=(-drive "if=none,id=system,cache=unsafe,file=$node/system.qcow2" -device 'virtio-blk-pci,drive=system')
  for nic in 0 1; do
    options+=(-netdev "tap,id=nic$nic,ifname=$name-$nic,script=no,downscript=no"
      -device "virtio-net-pci,netdev=nic$nic,romfile=,mac=$(mac_address "$nic" "$address")")
  done
  options+=("$@")
  if [[ -e $machine/config.ign ]]; then
    arguments='ignition.platform.id=qemu cloud-init=disabled'
    options+=(-initrd "$VM_BOOT/ignition.initramfs" -fw_cfg "name=opt/com.coreos/config,file=$machine/config.ign")
  else
    options+=(-initrd "$VM_BOOT/cloud-config.initramfs" -device 'virtio-scsi-pci,id=cdrom'
      -drive "if=none,id=seed,media=cdrom,format=raw,file=$machine/seed.iso" -device 'scsi-cd,bus=cdrom.0,drive=seed')
  fi
  printf '%s\n' "${options[@]}" >"$node/options"
  echo "$arguments" >"$node/arguments"
  power_on_vm "$name" ignition.firstboot
}

# power_on_vm NODE [KERNEL_ARGUMENT]
power_on_vm() {
  local node=$RUN/nodes/$1 nic options
  mapfile -t options <"$node/options"
  for nic in 0 1; do
    ip tuntap add "$1-$nic" mode tap
    ip link set "$1-$nic" master "br$nic" up
  done
  in_tree "$QEMU_TREE" qemu-system-x86_64 -accel tcg -machine q35 -m 2048 \
    -cpu qemu64,+aes,+pclmulqdq,+ssse3,+sse4.1,+sse4.2,+popcnt \
    -nodefaults -display none -no-reboot -daemonize -pidfile "$node/pid" -device virtio-rng-pci \
    -chardev "file,id=console,append=on,path=$node/console.log" -serial chardev:console -kernel "$VM_BOOT/vmlinuz" \
    -append "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off no_timer_check $(<"$node/arguments") ${2:-}" \
    "${options[@]}"
}

# An orderly shutdown, so that what a machine does on its way down counts too.
shut_down_vm() {
  local node=$RUN/nodes/$1
  on "$1" systemctl poweroff --no-block || true
  eventually 240 test ! -e "$node/pid"
  ip link delete "$1-0"
  ip link delete "$1-1"
}

reboot_vm() {
  shut_down_vm "$1"
  power_on_vm "$1"
}

# new_disk NAME GIB
new_disk() {
  mkdir -p "$RUN/disks"
  truncate --size "$2G" "$RUN/disks/$1"
}

# fill_disk NAME LABEL: gives it an ext4 filesystem with one file, `marker`.
fill_disk() {
  mkdir -p "$RUN/old-data"
  echo kept >"$RUN/old-data/marker"
  mke2fs -q -t ext4 -L "$2" -d "$RUN/old-data" "$RUN/disks/$1"
}

# virtio_disk NAME [SERIAL]: prints the options of qemu that attach it. The guest names disks in this order.
virtio_disk() {
  printf '%s\n' -drive "if=none,id=$1,format=raw,cache=unsafe,file=$RUN/disks/$1" \
    -device "virtio-blk-pci,drive=$1${2:+,serial=$2}"
}

# scsi_disk NAME UNIT: the same, on a controller that the caller adds.
scsi_disk() {
  printf '%s\n' -drive "if=none,id=$1,format=raw,cache=unsafe,file=$RUN/disks/$1" \
    -device "scsi-hd,drive=$1,bus=scsi.0,scsi-id=$2"
}

vm_exec() {
  local node=$RUN/nodes/$1
  shift
  ssh_to "root@$(<"$node/address")" "$LAB_KEY" \
    -o ControlMaster=auto -o ControlPersist=600 -o "ControlPath=/run/ssh-${node##*/}" "${*@Q}"
}

# ssh_to USER@ADDRESS KEY [OPTION...] COMMAND
ssh_to() {
  ssh -n -F none -i "$2" -o BatchMode=yes -o IdentitiesOnly=yes -o LogLevel=ERROR -o KexAlgorithms=curve25519-sha256 \
    -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ConnectTimeout=30 -o ServerAliveInterval=20 \
    "$1" "${@:3}"
}
