//! What a version of Kubernetes refuses.

use capiler::Code::*;

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn kubernetes() {
    let timeout = |version: &str| edit(&spec("joinConfiguration: {timeouts: {discoverySeconds: 1}}"), "v1.34.3", version);
    prove("kubernetes", [
        Case::with(ForbiddenLabel, kubelet_flags, "node-labels: node-role.kubernetes.io/a=", "node-labels: node.kubernetes.io/a="),
        Case::with(UnsupportedByKubeadm, timeout, "v1.30.3", "v1.31.0"),
    ]);
}
