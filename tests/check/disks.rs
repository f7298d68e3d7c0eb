//! Disks and mounts.

use capiler::Code::*;

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn disks_and_mounts() {
    let partition = |entries: &str| cluster(&format!("kubeadm: {{diskSetup: {{partitions: [{{device: /dev/disk/by-id/a, {entries}}}]}}}}"));
    let second = |entries: &str| disks(&format!("{{name: a, serial: s, mountPath: /a}}, {{name: b, {entries}}}"));
    let waits = |disks: &str| workers(&format!("disks: [{disks}],\n  kubeadm: {{preKubeadmCommands: ['until mountpoint -q /a; do sleep 1; done']}}"));
    let filesystem = |device: &str| spec(&format!("diskSetup: {{filesystems: [{{device: {device}, filesystem: ext4}}]}}"));
    prove("disks", [
        Case::with(DuplicateDisk, second, "serial: s", "serial: s2"),
        Case::with(DuplicatePath, second, "serial: b, mountPath: /a/", "serial: b, mountPath: /ab"),
        Case::with(UnguardedOverwrite, partition, "overwrite: true", "overwrite: false"),
        Case::edit(DuplicateDisk, &vsphere(), "unitNumber: 8", "unitNumber: 0", "unitNumber: 15"),
        Case::with(InvalidPath, second, "serial: b, mountPath: /usr", "serial: b, mountPath: /usr/local"),
        Case::edit(SurgeWithPersistentDisks, HCS, "maxSurge: 0, ", "", "maxSurge: 0%, "),
        Case::edit(PersistentEtcd, &vsphere(), ", wipeFilesystem: true", "", ", wipeFilesystem: true"),
        Case::with(MissingDisk, waits, "{name: a, serial: a, mountPath: /b}", "{name: a, serial: a, mountPath: /a}"),
        Case::with(UnstableDevice, filesystem, "/dev/sdb", "/dev/disk/by-id/virtio-a"),
    ]);
}
