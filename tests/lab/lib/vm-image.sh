# shellcheck shell=bash
# The node image as a VM's system disk, with a kernel and an initramfs for each format.

# Call after prepare_node_image.
prepare_vm_boot() {
  export VM_TREE QEMU_TREE VM_BOOT LAB_KEY
  install_packages e2fsprogs openssh-client
  VM_TREE=$(vm_tree)
  QEMU_TREE=$(qemu_tree)
  LAB_KEY=$(cached ssh-key build_ssh_key)/key
  VM_BOOT=$(cached vm-boot build_vm_boot "$VM_TREE" "$TOOLS_TREE" "$(fingerprint image/vm libexec/initramfs-init)")
}

build_ssh_key() {
  ssh-keygen -q -t ed25519 -N '' -C capiler-lab -f "$1/key"
}

build_vm_boot() {
  local tree=$2 tools=$3 kernel module count=10
  cd "$1" || return
  kernel=$(ls "$tree/usr/lib/modules")
  cp "$tree/boot/vmlinuz-$kernel" vmlinuz

  cp -r "$LAB/image/vm" files
  in_tree "$PWD/files:$tree" dracut --force --no-hostonly --compress 'zstd -1' --omit i18n \
    --add 'ignition systemd-networkd' --drivers 'virtio_blk virtio_net qemu_fw_cfg' "$PWD/ignition.initramfs" "$kernel"

  begin_layer "$tools"
  mkdir layer/{dev,root,modules}
  install "$LAB/libexec/initramfs-init" layer/init
  for module in $(chroot "$tree" modprobe --set-version "$kernel" --show-depends --all \
    virtio_pci virtio_blk virtio_net virtio_scsi sr_mod | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
    chroot "$tools" busybox xzcat <"$tree$module" >"layer/modules/$count.ko"
    count=$((count + 1))
  done
  chroot layer sh -c 'find . | cpio -o -H newc' >cloud-config.initramfs
  rm -r layer files
}

# system_disk control-plane|worker networkd|network-manager: prints the path of a raw image.
# With networkd comes systemd-resolved, and /etc/resolv.conf is a link; with NetworkManager it is a file.
system_disk() {
  local layer directory
  layer=$(node_layer "$1")
  directory=$(cached "$1-$2-disk" build_system_disk "$2" "$layer:$VM_TREE" "$(<"$LAB_KEY.pub")" \
    "$(fingerprint image/vm image/network-manager)")
  echo "$directory/system.raw"
}

build_system_disk() {
  local flavour=$2 layers=$3 key=$4
  cd "$1" || return
  cp -r "$LAB/image/vm" files
  echo "$key" >files/etc/ssh/lab-key.pub
  # These only cost time under emulation.
  mask_units files sshd-keygen.service systemd-logind.service systemd-binfmt.service dracut-shutdown.service \
    modprobe@{configfs,drm,efi_pstore,fuse}.service
  if [[ $flavour == networkd ]]; then
    mask_units files NetworkManager{,-wait-online,-dispatcher}.service
    ln -s ../run/systemd/resolve/stub-resolv.conf files/etc/resolv.conf
  else
    cp -r "$LAB/image/network-manager/." files
    mask_units files systemd-networkd.{service,socket} systemd-{networkd-wait-online,resolved}.service
  fi
  mkdir root
  # shellcheck disable=SC2016 # the inner shell expands it
  unshare --mount sh -ec '
    mount -t overlay overlay -o "lowerdir=$0" root
    mke2fs -q -t ext4 -L root -d root system.raw 8G' "$PWD/files:$layers"
  rm -r files root
}
