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
            SurgeWithPersistentDisks = "surge-with-persistent-disks" {
                summary: "A pool with persistent disks makes a new machine before it removes an old one.",
                reason: "The successor takes another slot, so it starts with blank disks, and the data stays behind \
                    to be reclaimed. For a lone control plane this is a warning.",
                example: "persistentDisk: [{slot: 0, path: /var/data}]   # and maxSurge is unset",
                fix: "Set `maxSurge: 0`, with `maxUnavailable: 1` for workers.",
            }
            PersistentEtcd = "persistent-etcd" {
                summary: "etcd's directory is on a persistent disk that is not wiped.",
                reason: "The successor's `kubeadm join` finds its predecessor's data and fails, after that member has \
                    left.",
                example: "persistentDisks: [{name: etcd, sizeGiB: 20, mountPath: /var/lib/etcd}]",
                fix: "Set `wipeFilesystem: true`, or use a disk that goes with the VM.",
            }
            MissingDisk = "missing-disk" {
                summary: "A path that needs a disk of its own has none, or none that lasts.",
                reason: "A script that waits for the mount never ends, and the platform's `/var/cpaas` is lost with \
                    each VM.",
                example: "preKubeadmCommands: ['until mountpoint -q /var/lib/containerd; do sleep 1; done']",
                fix: "Give every slot that disk.",
            }
            UnstableDevice = "unstable-device" {
                summary: "`diskSetup` names a disk by its kernel name.",
                reason: "Linux names disks in the order in which they answer, so `/dev/sdb` can be another disk in \
                    the next boot.",
                example: "diskSetup: {filesystems: [{device: /dev/sdb, filesystem: ext4}]}",
                fix: "Use a path under `/dev/disk/by-id` or `/dev/disk/by-path`.",
            }
        }}
    };
}
