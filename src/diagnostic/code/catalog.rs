//! Codes for what a Catalog says of images and add-ons.

macro_rules! catalog {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Images and add-ons" {
            ImageMismatch = "image-mismatch" {
                summary: "The image and the Kubernetes, etcd or CoreDNS version are not from one release.",
                reason: "An image holds one kubelet and one set of container images. With another version the join \
                    fails, or a pull hangs where there is no registry.",
                example: "version: v1.34.5-3\nimageName: node-1.33",
                fix: "Change the image, the version and both tags in one edit.",
            }
            SystemDiskTooSmall = "system-disk-too-small" {
                summary: "The system disk is smaller than the image's.",
                reason: "The clone fails, and the provider finds that out only when it makes the machine.",
                example: "rootVolume: {size: 20}   # the Catalog has diskGiB: 80",
                fix: "Use the image's size or more.",
            }
            UnknownAddon = "unknown-addon" {
                summary: "The Catalog does not list an add-on, or that version of it.",
                reason: "Nothing is known of what it runs on.",
                example: "addons: [{name: cbs-csi, version: v9.9.9}]",
                fix: "Use a version that is listed, or add it to the Catalog.",
            }
            IncompatibleAddon = "incompatible-addon" {
                summary: "An add-on's version does not run on the cluster's Kubernetes version.",
                reason: "Its publisher supports it only within the range that the Catalog gives.",
                example: "kubernetes: {min: \"1.28\", max: \"1.31\"}   # the cluster has 1.34",
                fix: "Use the version that the diagnostic names.",
            }
            DeprecatedAddon = "deprecated-addon" {
                summary: "An add-on's version is deprecated.",
                reason: "It gets no more fixes.",
                example: "versions: [{version: v1.0.2, deprecated: true}]",
                fix: "Upgrade it.",
            }
        }}
    };
}
