# shellcheck shell=bash
# The same as "cluster", from Cluster API manifests with vSphere pools.

prepare() {
  prepare_ha_cluster 1.34.3
}

scenario() {
  test_ha_cluster vsphere.yaml v1beta4
}
