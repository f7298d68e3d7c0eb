//! Codes for how objects make up a cluster.

macro_rules! clusters {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Clusters and pools" {
            NoCluster = "no-cluster" {
                summary: "The input has no cluster, or not the one asked for.",
                reason: "A run that checked nothing must not pass.",
                example: "capiler check addons/",
                fix: "Pass the files that hold the Cluster or NodeCluster, and check the name after `--cluster`.",
            }
            DanglingReference = "dangling-reference" {
                summary: "A reference names an object that is not in the input.",
                reason: "Cluster API waits for the object for ever, and says so only in a condition.",
                example: "configPoolRef: {name: bank-pc}   # the pool is bank-cp",
                fix: "Correct the name, kind or namespace, or add the object's file to the input.",
            }
            NoControlPlane = "no-control-plane" {
                summary: "A cluster has no control-plane machine.",
                reason: "No machine would run `kubeadm init`, so the others would have nothing to join.",
                example: "role: worker   # in every pool",
                fix: "Add a control-plane pool with at least one machine.",
            }
            MissingEndpoint = "missing-endpoint" {
                summary: "Nothing gives a cluster's API endpoint.",
                reason: "The endpoint goes into every certificate and join configuration, so it must be known before \
                    the first boot.",
                example: "controlPlaneLoadBalancer: {vipSubnetName: nodes}   # no vipAddress",
                fix: "Set it on the cluster. If a cloud assigns it, repeat it in a ClusterSettings' `endpoint`.",
            }
            TooFewSlots = "too-few-slots" {
                summary: "A pool has fewer usable slots than replicas.",
                reason: "A machine without a slot stays in Provisioning for ever.",
                example: "replicas: 5   # the pool has four slots",
                fix: "Add slots in the right datacenter, or lower `replicas`.",
            }
            SharedPool = "shared-pool" {
                summary: "A pool that serves one consumer is named by two.",
                reason: "The pool binds to the first consumer, and the other's machines never get a slot.",
                example: "machineConfigPoolRef: {name: shop-cp}   # in the workers' template too",
                fix: "Give each control plane and each MachineDeployment a pool of its own.",
            }
            FormatRefused = "format-refused" {
                summary: "The provider does not accept the manifest's `format`.",
                reason: "The provider edits the userdata, and fails on, or ignores, a format that its images do not \
                    read.",
                example: "format: ignition   # on Huawei Cloud Stack",
                fix: "Use the format that the diagnostic names.",
            }
            ControlPlaneEdit = "control-plane-edit" {
                summary: "A setting will be lost at the next rollout unless the KubeadmControlPlane repeats it.",
                reason: "A KubeadmControlPlane rewrites the cluster's kubeadm configuration from its own manifest at \
                    each rollout.",
                example: "vipDomainName: api.example.org   # and the VIP is not in certSANs",
                fix: "Make the edit that the diagnostic gives in the KubeadmControlPlane.",
            }
        }}
    };
}
