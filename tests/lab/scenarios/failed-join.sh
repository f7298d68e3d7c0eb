# shellcheck shell=bash
# A control-plane join dies after it has added an etcd learner, and the node recovers by itself.

ETCD_PEER_RULES=('INPUT -p tcp --dport 2380 -j DROP' 'OUTPUT -p tcp --dport 2380 -j DROP')
OUR_FILES=(
  /etc/kubernetes/pki/{ca,kubelet}.{crt,key}
  /etc/kubernetes/encryption-provider.conf
  /etc/kubernetes/manifests/keepalived.yaml
)

prepare() {
  prepare_ha_cluster 1.34.3
}

scenario() {
  create_network
  use_manifests node-cluster.yaml
  require 'the manifests render' render_cluster
  require 'two control planes are powered on' power_on_together cp-1 cp-2
  require 'the second cannot reach its etcd peer' firewall_etcd_peers -A
  require 'the first bootstraps' bootstraps cp-1 300
  require 'the second is stuck as a learner' eventually 300 mentions learner etcd_members cp-1
  require 'its kubeadm is killed, and the network repaired' kill_the_join

  require 'it bootstraps at a later attempt' bootstraps cp-2 600
  check 'the console tells of the failure' mentions 'capiler: .*fail' console cp-2
  check 'the learner is gone, and etcd has two voting members' prints 'cp-1 cp-2' etcd_members cp-1
  check 'the files that "kubeadm reset" deletes are back' prints "$(<"$RUN/digests")" on cp-2 sha256sum "${OUR_FILES[@]}"
  check 'it is Ready' become_ready 120 cp-2
  check 'its API server is ready' eventually 120 api_server_is_ready cp-2
  check 'its keepalived runs' eventually 60 on cp-2 pgrep --exact keepalived
}

firewall_etcd_peers() {
  local rule
  for rule in "${ETCD_PEER_RULES[@]}"; do
    eventually 10 on cp-2 sh -c "iptables $1 $rule"
  done
}

kill_the_join() {
  on cp-2 sha256sum "${OUR_FILES[@]}" >"$RUN/digests"
  on cp-2 pkill -KILL --exact kubeadm
  # Repaired any sooner, the old learner could catch up.
  eventually 120 mentions 'capiler: .*fail' console cp-2
  firewall_etcd_peers -D
}
