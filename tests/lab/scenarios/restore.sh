# shellcheck shell=bash
# Control planes get their keys by push; then all are destroyed, and come back from a snapshot.

prepare() {
  install_packages shellcheck libarchive-tools
  prepare_ha_cluster 1.34.3
}

scenario() {
  local node worker
  create_network
  use_manifests node-cluster.yaml
  add_to_cluster 'keyDelivery: push'
  require 'the manifests render' render_pushed
  require 'four machines are powered on' power_on_together "${ALL_NODES[@]}"
  require 'the first waits for its keys' eventually 120 mentions 'capiler: waiting for the keys' console cp-1
  check 'no shared key is in its ISO, or under /var/lib/cloud' has_no_keys cp-1
  check "it refuses another cluster's keys" refuses_wrong_keys
  require 'run.sh sends the keys' run_script first/run.sh keys
  require 'all four bootstrap' all_bootstrap "${ALL_NODES[@]}"
  require 'all four are Ready' become_ready 180 "${ALL_NODES[@]}"
  require 'a Secret is ciphertext in etcd' secret_is_ciphertext
  applied

  start_writer
  sleep 5
  stop_writer
  require 'run.sh takes a snapshot' take_snapshot
  kubectl create configmap later >/dev/null
  worker=$(<nodes/worker-1/pid)
  for node in "${CONTROL_PLANES[@]}"; do
    cut_power "$node"
    mv "nodes/$node" "nodes/lost-$node"
  done
  LOST=$SECONDS
  head -c 5000 etcd.db >half.db
  require 'the control planes are rendered again, with --restore' render first --restore
  require 'the first boots' power_on_together cp-1
  check 'half a snapshot is refused' rejects 'not a whole snapshot' run_script first/run.sh restore half.db
  require 'the whole one starts the cluster' restores
  require 'the others join' others_join
  check 'etcd has three voting members' prints 'cp-1 cp-2 cp-3' etcd_members cp-1
  check 'the encrypted Secret is back' prints cGxhaW4tY2FuYXJ5 kubectl get secret canary --output 'jsonpath={.data.key}'
  check 'no write from before the snapshot is lost' no_write_is_lost
  check 'a later object is gone' rejects NotFound kubectl get configmap later
  check 'the worker, untouched, runs a new pod' pod_logs_are_served worker-1 180
  check 'it is Ready' become_ready 60 worker-1
  check 'it never booted again' prints "$worker" cat nodes/worker-1/pid
}

render_pushed() {
  render_cluster --media iso
  shellcheck first/run.sh
}

# A line from the middle of each key that the script holds.
key_lines() {
  grep -Eo "[A-Za-z0-9+/=]{200,}" first/run.sh | while read -r key; do
    base64 --decode <<<"$key" | grep -Eo -m 2 '[A-Za-z0-9+/]{40,}' | tail -n 1
  done | sort -u
}

has_no_keys() {
  key_lines >keys.txt
  prints 5 grep -c . keys.txt
  bsdtar -xOf "first/lab/$1/seed.iso" >unpacked.txt
  on "$1" sh -c 'find /var/lib/cloud /run/cloud-init /etc/kubernetes -type f -exec cat {} +' >>unpacked.txt
  prints 0 eval 'grep -acFf keys.txt unpacked.txt || true'
}

refuses_wrong_keys() {
  capiler render manifests --secrets other.yaml --create-secrets --output-dir other
  rejects 'waits for other keys' run_script other/run.sh keys cp-1
  # With its first check taken out, the node's own remains.
  grep -v 'waits for other keys' other/run.sh >other/blunt.sh
  rejects 'refusing keys' run_script other/blunt.sh keys cp-1
  on cp-1 test ! -e /etc/kubernetes/pki/ca.key
}

take_snapshot() {
  plan_change 'keep keep keep keep'
  run_change snapshot "$RUN/etcd.db"
}

restores() {
  run_script first/run.sh restore etcd.db
  kubectl get --raw /readyz
  note "the API was away for $((SECONDS - LOST)) s"
}

others_join() {
  power_on_together cp-2 cp-3
  run_script first/run.sh keys
  all_bootstrap cp-2 cp-3
  become_ready 120 "${CONTROL_PLANES[@]}"
}
