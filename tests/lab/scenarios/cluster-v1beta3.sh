# shellcheck shell=bash
# The same as "cluster", on a minor that takes kubeadm v1beta3.

prepare() {
  prepare_ha_cluster 1.30.3
}

scenario() {
  test_ha_cluster without-preflight.yaml v1beta3
}
