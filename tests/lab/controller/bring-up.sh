# shellcheck shell=bash
# Three control planes and two workers from nothing, undisturbed and in each kind of trouble.
# shellcheck disable=SC2016,SC2034 # jq has variables too, and other files read ours

# create_five NAMESPACE [CONFIG_SPEC]: the Cluster has no control-plane provider, so the controller makes the CAs.
create_five() {
  local name
  new_cluster "$1"
  for name in cp-1 cp-2 cp-3 worker-1 worker-2; do
    add_machine "$name" "${2:-$QUICK_KEYS}"
  done
}

reasons() {
  get kubeadmconfigs '[.items[] | (.status.v1beta2 // .status).conditions[]? | select(.type == "DataSecretAvailable").reason]
    | sort | join(" ")'
}

# By what the userdata does, and not by what the controller says of it.
roles() {
  get secrets '[.items[].data | select(.format).value | @base64d
    | if test("kubeadm init --config") then "init" elif test("controlPlane:") then "control-plane" else "worker" end]
    | sort | join(" ")'
}

one_inits_and_the_rest_wait() {
  local waiting=WaitingForControlPlaneAvailable init
  within 90 prints "Available $waiting $waiting $waiting $waiting" reasons
  prints init roles
  init=$(ready_configs)
  [[ $init == cp-? ]]
  prints "{\"machineName\":\"$init\"}" get "configmaps/$CLUSTER-lock" '.data["lock-information"]'
  pass_names_on
}

# The state in which every bring-up must end.
all_five_can_boot() {
  local name hash
  within 90 prints 'Available Available Available Available Available' reasons
  prints 'cp-1 cp-2 cp-3 worker-1 worker-2' ready_configs
  prints 'control-plane control-plane init worker worker' roles
  prints '' get configmaps '.items[].metadata.name'
  # Nine Secrets, each written once and never touched again.
  prints "$(printf 'create secrets %s\n' cp-{1,2,3} lab-{ca,etcd,proxy,sa} worker-{1,2})" secret_writes
  prints 3 get secrets '(.items[] | select(.metadata.name == "lab-ca").data["tls.key"] | @base64d | split("\n")[1]) as $key
    | [.items[].data.value // empty | select(@base64d | contains($key))] | length'
  hash=$(secret_key lab-ca tls.crt | openssl x509 -noout -pubkey | openssl pkey -pubin -outform DER | sha256sum)
  for name in $(get secrets '.items[] | select(.data["join-token"]).metadata.name'); do
    mentions "sha256:${hash:0:64}" secret_key "$name" value
    soon may_join "$(token_of "$name")"
  done
  prints 4 get secrets '[.items[].data["join-token"] // empty] | unique | length'
  # The one change to a spec.
  prints '[{"controlPlane":{}},{"controlPlane":{}}]' get kubeadmconfigs '[.items[].spec.joinConfiguration // empty]'
}

secret_writes() {
  writes | sed -n '/ secrets /p' | sort
}

count_tokens() {
  PORT=$WORKLOAD_PORT api GET /api/v1/namespaces/kube-system/secrets | jq '.items | length'
}

bring_up() {
  local before
  before=$(count_tokens)
  provision
  one_inits_and_the_rest_wait
  initialize
  all_five_can_boot
  prints $((before + 4)) count_tokens
}

undisturbed() {
  local waiting=WaitingForClusterInfrastructure
  create_five "undisturbed-$API_VERSION" "$@"
  soon prints "$waiting $waiting $waiting $waiting $waiting" reasons
  prints lab-kubeconfig secret_names
  bring_up
  prints "cluster.x-k8s.io/secret lab KubeadmConfig/$(get kubeadmconfigs/worker-1 .metadata.uid)" get secrets/worker-1 \
    '"\(.type) \(.metadata.labels["cluster.x-k8s.io/cluster-name"]) \(.metadata.ownerReferences[] | select(.controller) | "\(.kind)/\(.uid)")"'
  prints cloud-config secret_key worker-1 format
  mentions node.cluster.x-k8s.io/uninitialized secret_key worker-1 value
  prints 'True True' get kubeadmconfigs/worker-1 \
    '[.status | .conditions, .v1beta2.conditions, .deprecated.v1beta1.conditions | .[]? | select(.type == "Ready").status] | join(" ")'
  soon prints Normal/DataSecretCreated event_reasons worker-1
}

# interfered_with kill|conflict
interfered_with() {
  local proxy
  LABELS='{}' WORKLOAD_KUBECONFIG=$RUN/proxied-workload.kubeconfig
  sed "s|https://127.0.0.1:$WORKLOAD_PORT|http://127.0.0.1:$((WORKLOAD_PORT + 1000))|" \
    "$RUN/admin-$WORKLOAD_PORT.kubeconfig" >"$WORKLOAD_KUBECONFIG"
  sed "s|https://127.0.0.1:$MANAGEMENT_PORT|http://127.0.0.1:$((MANAGEMENT_PORT + 1000))|" \
    "$RUN/controller.kubeconfig" >"$RUN/proxied.kubeconfig"
  create_five "$1"
  python3 "$LAB/controller/interfere.py" "$1" "$RUN/ca.crt" "$MANAGEMENT_PORT" "$WORKLOAD_PORT" -- \
    "$RUN/capiler-controller" --kubeconfig "$RUN/proxied.kubeconfig" --namespace "$NAMESPACE" --listen 127.0.0.1:0 \
    --leader-elect=false --concurrency 2 >"$RUN/$1.writes" 2>"$RUN/controllers/$1.log" &
  proxy=$!
  # shellcheck disable=SC2064 # the variable is local
  trap "kill $proxy" EXIT
  bring_up
}

killed_at_every_write() {
  interfered_with kill
  note "$(wc -l <"$RUN/kill.writes") kills"
  spoilt kill 'POST .*/configmaps.* 201' 'POST .*/kill/secrets.* 201' 'POST .*/kube-system/secrets.* 201' \
    'PATCH .*/status.* 200' 'PATCH .*/cp-.\?.* 200' 'DELETE .* 200'
}

conflict_at_every_write() {
  interfered_with conflict
  note "$(grep -c ' 409$' "$RUN/conflict.writes") conflicts"
  spoilt conflict 'POST .*/configmaps.* 409' 'POST .*/conflict/secrets.* 409' 'POST .*/kube-system/secrets.* 409' \
    'PATCH .*/status.* 409' 'PATCH .*/cp-.\?.* 409'
}

# spoilt MODE REGEX...
spoilt() {
  local pattern
  for pattern in "${@:2}"; do
    mentions "$pattern" cat "$RUN/$1.writes"
  done
}

two_replicas_race() {
  LABELS='{}'
  create_five race
  start_own_controller 8081 --leader-elect=false
  start_own_controller 8082 --leader-elect=false
  bring_up
  note "$(($(metric 8081 'passes_total.*overtaken') + $(metric 8082 'passes_total.*overtaken'))) passes overtaken"
  stop_controller 8081
  stop_controller 8082
}

lease_passes_on() {
  LABELS='{}'
  create_five lease
  start_own_controller 8083 --lease-duration 5s
  start_own_controller 8084 --lease-duration 5s
  provision
  one_inits_and_the_rest_wait
  prints 1 metric 8083 leader
  prints 0 metric 8084 '(leader|passes_total)'
  stop_controller 8083 KILL
  initialize
  all_five_can_boot
  prints 1 metric 8084 leader
  stop_controller 8084
  prints null lease_holder
}

lease_holder() {
  api GET "/apis/coordination.k8s.io/v1/namespaces/capiler-system/leases/$NAMESPACE" | jq -r .spec.holderIdentity
}

# The server dies just as the first control plane's data is being made.
api_server_restarts() {
  local server
  server=$(<"$RUN/api-server-$MANAGEMENT_PORT.pid")
  create_five restart '{}'
  provision
  kill -KILL "$server"
  soon rejects 503 serves 8080 /readyz
  serves 8080 /healthz
  start_api_server "$MANAGEMENT_PORT"
  await_api_server "$MANAGEMENT_PORT"
  one_inits_and_the_rest_wait
  initialize
  all_five_can_boot
  serves 8080 /readyz
}
