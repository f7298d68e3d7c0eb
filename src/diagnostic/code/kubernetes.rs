//! Codes for what a version of Kubernetes refuses.

macro_rules! kubernetes {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Kubernetes" {
            ForbiddenLabel = "forbidden-label" {
                summary: "`node-labels` holds a label that the kubelet refuses to start with.",
                reason: "A kubelet may give its Node only a few labels under `kubernetes.io` and `k8s.io`, and exits \
                    on any other.",
                example: "kubeletExtraArgs: {node-labels: node-role.kubernetes.io/infra=}",
                fix: "Move it to the machines' `labels`.",
            }
            UnsupportedByKubeadm = "unsupported-by-kubeadm" {
                summary: "The machine's kubeadm cannot take a field.",
                reason: "kubeadm reads `v1beta3` up to 1.30, which lacks some fields of `v1beta4`.",
                example: "version: v1.30.3\n\
                    kubeadm: {joinConfiguration: {timeouts: {kubeletHealthCheckSeconds: 60}}}",
                fix: "Remove the field until the machines run a version that has it.",
            }
        }}
    };
}
