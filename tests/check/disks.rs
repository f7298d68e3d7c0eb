//! Disks and mounts.

use capiler::Code::*;

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn disks_and_mounts() {
    let partition = |entries: &str| cluster(&format!("kubeadm: {{diskSetup: {{partitions: [{{device: /dev/disk/by-id/a, {entries}}}]}}}}"));
    let second = |entries: &str| disks(&format!("{{name: a, serial: s, mountPath: /a}}, {{name: b, {entries}}}"));
    prove("disks", [
        Case::with(DuplicateDisk, second, "serial: s", "serial: s2"),
        Case::with(DuplicatePath, second, "serial: b, mountPath: /a/", "serial: b, mountPath: /ab"),
        Case::with(UnguardedOverwrite, partition, "overwrite: true", "overwrite: false"),
    ]);
}
