# shellcheck shell=bash
# The same as "cluster", from Ignition configs, with IPv6 alone and the API on another port.

export VIP=2001:db8::10 API_PORT=8443

prepare() {
  prepare_ha_cluster 1.34.3
}

scenario() {
  test_ha_cluster ignition-ipv6.yaml v1beta4
}
