# shellcheck shell=bash
# The life of three control planes and a worker, in containers. Scenarios differ in manifests and release.

CONTROL_PLANES=(cp-1 cp-2 cp-3)
FAILOVER_LIMIT_MS=10000

prepare_ha_cluster() {
  require_containers
  prepare_node_image "$1"
}

# test_ha_cluster MANIFEST KUBEADM_API
test_ha_cluster() {
  create_network
  use_manifests "$1"
  require 'the manifests render' render_cluster
  check "kubeadm is given $2" mentions "^apiVersion: kubeadm.k8s.io/$2" cat "$RUN/first/lab/cp-1/kubeadm.yaml"

  require 'all four machines are powered on together' power_on_together "${CONTROL_PLANES[@]}" worker-1
  check 'the init node takes the VIP only once its API server is ready' takes_vip_when_ready cp-1
  require 'all four bootstrap' all_bootstrap "${CONTROL_PLANES[@]}" worker-1
  require 'all four are Ready, says the kubeconfig from "secrets kubeconfig"' \
    become_ready 120 "${CONTROL_PLANES[@]}" worker-1
  check 'etcd has three voting members' prints 'cp-1 cp-2 cp-3' etcd_members cp-1
  check 'the joins pinned the hash of the CA' joined_by_ca_hash cp-2 cp-3 worker-1
  check 'every API server verifies kubelets against the CA' verify_kubelets "${CONTROL_PLANES[@]}"
  check 'kubectl logs works' pod_logs_are_served worker-1 90
  check 'a Secret is ciphertext in etcd' secret_is_ciphertext

  check 'reads and writes are back within 10 s of a power cut on the VIP holder' fails_over cut_power
  check 'the VIP ends on exactly one node' vip_settles_on_one_node

  require 'the first machine is retired' retire cp-1
  check 'its init userdata, booted again, refuses and takes nothing' stale_init_is_harmless
  check 'preview userdata refuses' preview_refuses
  require 'a replacement is rendered with --initialized and a new token' render_replacement
  require 'the replacement joins in the first slot' replacement_joins

  check 'reads and writes are back within 10 s of stopping the API server on the VIP holder' \
    fails_over stop_api_server
  check 'the VIP ends on exactly one node' vip_settles_on_one_node
  check 'and does so after keepalived is killed with the address in place' survives_killed_keepalived
  check 'the cluster comes back from a power cut on every control plane' survives_blackout
}

# render_cluster [OPTION...]
render_cluster() {
  render "$RUN/first" "$@"
  secrets kubeconfig >"$RUN/kubeconfig"
}

power_on_together() {
  local node
  for node; do
    start_container "$node" "$RUN/first/lab/$node"
  done
}

# The server takes many seconds to start, so an address taken early would be seen.
takes_vip_when_ready() {
  eventually 240 holds_vip_or_gave_up "$1"
  holds_vip "$1"
  api_server_is_ready "$1"
}

holds_vip_or_gave_up() {
  grep -q 'capiler: the bootstrap stopped' "$RUN/nodes/$1/console.log" || holds_vip "$1"
}

all_bootstrap() {
  local node
  for node; do
    bootstraps "$node" 420
  done
}

joined_by_ca_hash() {
  local node hash
  hash=$(on cp-1 cat /etc/kubernetes/pki/ca.crt | openssl x509 -noout -pubkey | openssl pkey -pubin -outform DER | sha256sum)
  for node; do
    mentions "sha256:${hash:0:64}" join_configuration "$node"
    lacks 'unsafeSkipCAVerification: true' join_configuration "$node"
  done
}

# Under Ignition it is moved once it has been used.
join_configuration() {
  on "$1" sh -c 'cat /run/kubeadm/kubeadm-join-config.yaml 2>/dev/null || cat /tmp/kubeadm.yml'
}

verify_kubelets() {
  local node
  for node; do
    eventually 60 mentions '--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt' \
      on "$node" pgrep --list-full --exact kube-apiserver
  done
}

secret_is_ciphertext() {
  kubectl create secret generic canary --from-literal key=plain-canary
  etcdctl cp-2 get /registry/secrets/default/canary --print-value-only | tr -cd '[:print:]' >"$RUN/stored"
  mentions '^k8s:enc:secretbox:v1:' cat "$RUN/stored"
  lacks plain-canary cat "$RUN/stored"
}

# Without its manifest, the kubelet does not start it again.
stop_api_server() {
  on "$1" mv /etc/kubernetes/manifests/kube-apiserver.yaml /root
  on "$1" pkill -KILL --exact kube-apiserver
}

# fails_over FAULT: inflicts it on the holder of the VIP, once every control plane could take over.
fails_over() {
  local node holder start elapsed
  for node in "${CONTROL_PLANES[@]}"; do
    eventually 120 api_server_is_ready "$node"
  done
  vip_settles_on_one_node
  holder=$(vip_holders "${CONTROL_PLANES[@]}")
  start=${EPOCHREALTIME/[.,]/}
  "$1" "$holder"
  until can_read_and_write; do
    ((${EPOCHREALTIME/[.,]/} - start < 60000000)) || fail 'no answer for a minute'
    sleep 0.1
  done
  elapsed=$(((${EPOCHREALTIME/[.,]/} - start) / 1000))
  note "$holder, $elapsed ms"
  ((elapsed <= FAILOVER_LIMIT_MS))
}

# The read decrypts what another server wrote.
can_read_and_write() {
  kubectl --request-timeout 1s get --raw /api/v1/namespaces/default/secrets/canary >/dev/null &&
    kubectl --request-timeout 1s create --raw /api/v1/namespaces/default/secrets --filename - \
      <<<'{"metadata": {"generateName": "probe-"}}' >/dev/null
}

vip_settles_on_one_node() {
  eventually 60 vip_stays_on_one_node
}

# For longer than an election takes.
vip_stays_on_one_node() {
  local holder
  holder=$(vip_holders "${CONTROL_PLANES[@]}")
  [[ $holder =~ ^cp-[0-9]$ ]] || fail "the VIP is on: $holder"
  api_server_is_ready "$holder"
  for _ in 1 2 3 4 5; do
    sleep 1
    prints "$holder" vip_holders "${CONTROL_PLANES[@]}"
  done
}

survives_killed_keepalived() {
  local holder
  holder=$(vip_holders "${CONTROL_PLANES[@]}")
  # Stopped first, or the VRRP process would see its parent go and give the address up in good order.
  on "$holder" pkill -STOP --exact keepalived
  on "$holder" pkill -KILL --exact keepalived
  eventually 90 on "$holder" pgrep --exact keepalived
  vip_settles_on_one_node
  eventually 30 can_read_and_write
}

survives_blackout() {
  local node
  for node in "${CONTROL_PLANES[@]}"; do
    on "$node" find /root -name kube-apiserver.yaml -exec mv {} /etc/kubernetes/manifests \;
    cut_power "$node"
  done
  for node in "${CONTROL_PLANES[@]}"; do
    power_on_container "$node"
  done
  eventually 240 can_read_and_write
  vip_settles_on_one_node
  for node in "${CONTROL_PLANES[@]}"; do
    await_boot "$node" 120
    on "$node" test ! -e "$SUCCESS_FILE"
  done
}

# What an operator does before a slot is used again. Another machine that lost power comes back first.
retire() {
  local node member
  for node in "${CONTROL_PLANES[@]}"; do
    [[ $node != "$1" && ! -e $RUN/nodes/$node/pid ]] || continue
    power_on_container "$node"
    eventually 180 api_server_is_ready "$node"
  done
  [[ ! -e $RUN/nodes/$1/pid ]] || cut_power "$1"
  member=$(eventually 30 etcdctl cp-2 member list | awk -F ', ' -v name="$1" '$3 == name { print $1 }')
  eventually 60 etcdctl cp-2 member remove "$member"
  eventually 60 kubectl delete node "$1" --ignore-not-found
  mv "$RUN/nodes/$1" "$RUN/nodes/retired-$1"
}

stale_init_is_harmless() {
  local holder
  holder=$(vip_holders cp-2 cp-3)
  start_container stale-init "$RUN/first/lab/cp-1"
  refuses_to_bootstrap stale-init 180 'already'
  # Long enough for the kubelet's next start, and for a VRRP election.
  sleep 12
  prints "$holder" vip_holders stale-init cp-2 cp-3
  lacks 'keepalived|etcd|kube-' on stale-init ps -e -o comm
  prints 'cp-2 cp-3' etcd_members cp-2
  lacks cp-1 kubectl get nodes --output name
  cut_power stale-init
}

preview_refuses() {
  [[ ! -e $RUN/nodes/stale-init/pid ]] || cut_power stale-init
  render_preview "$RUN/preview"
  start_container preview "$RUN/preview/lab/cp-1"
  refuses_to_bootstrap preview 120 'preview'
  prints '' vip_holders preview
  cut_power preview
}

# The old token is revoked, so only the new one can let the replacement in.
render_replacement() {
  kubectl --namespace kube-system delete secret --field-selector type=bootstrap.kubernetes.io/token
  secrets token | kubectl apply --filename -
  render "$RUN/replacement" --initialized
  prints control-plane jq -r '.machines[] | select(.name == "cp-1").role' "$RUN/replacement/index.json"
}

replacement_joins() {
  local address
  start_container cp-1 "$RUN/replacement/lab/cp-1"
  bootstraps cp-1 420
  become_ready 120 cp-1
  prints 'cp-1 cp-2 cp-3' etcd_members cp-1
  eventually 120 api_server_is_ready cp-1
  address=$(node_field cp-1 '.status.addresses[?(@.type=="InternalIP")].address')
  [[ $address != *:* ]] || address=[$address]
  mentions '"canary"' kubectl --server "https://$address:$API_PORT" get --raw /api/v1/namespaces/default/secrets/canary
}
