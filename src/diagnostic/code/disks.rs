//! Codes for disks and mounts.

macro_rules! disks {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Disks" {
            DuplicateDisk = "duplicate-disk" {
                summary: "Two disks of a machine have one name or one device.",
                reason: "One device would be formatted and mounted for both.",
                example: "- {name: a, serial: data1}\n- {name: b, serial: data1}",
                fix: "Change or remove one.",
            }
            UnguardedOverwrite = "unguarded-overwrite" {
                summary: "`diskSetup` erases a disk before the init guard can run.",
                reason: "cloud-init and Ignition partition disks before any script runs. If the first node's userdata \
                    is booted again, the data is gone before the guard finds the cluster.",
                example: "diskSetup: {partitions: [{device: /dev/sdb, overwrite: true}]}",
                fix: "Use a pool disk with `wipeFilesystem`, which waits for the guard.",
            }
        }}
    };
}
