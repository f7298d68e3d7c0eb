# shellcheck shell=bash
# Gateways outside a node's own ranges, in both families and both formats, under systemd-networkd.

prepare() {
  prepare_ha_cluster 1.34.3
}

# A preview configures the network and then stops, which is all that is needed.
scenario() {
  local format node
  create_network
  use_manifests routes.yaml
  for format in cloud-config ignition; do
    node=${format::3}
    require 'the manifests render' render_preview "$RUN/$format" --format "$format"
    start_container "$node" "$RUN/$format/lab/cp-1"
    check "$format: IPv4 goes by its gateway" eventually 90 mentions 'via 192.0.2.1 ' on "$node" ip route get 203.0.113.1
    check "$format: and so does IPv6" eventually 20 mentions 'via 2001:db8::1 ' on "$node" ip route get 2001:db8:2::1
    cut_power "$node"
  done
}
