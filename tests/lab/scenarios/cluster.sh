# shellcheck shell=bash
# A NodeCluster in containers: joins, failover, refusals and a replacement.

prepare() {
  prepare_ha_cluster 1.34.3
}

scenario() {
  test_ha_cluster node-cluster.yaml v1beta4
}
