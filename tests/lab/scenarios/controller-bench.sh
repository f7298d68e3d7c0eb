# shellcheck shell=bash
# How long capiler-controller takes over 1,000 Machines, and in how much memory.

for part in servers process stand-in; do
  # shellcheck source=/dev/null
  source "$LAB/controller/$part.sh"
done

LIMIT_MS=60000
LIMIT_KIB=$((100 * 1024))
# shellcheck disable=SC2034 # start_api_server reads it
WITHOUT_AUDIT=1

prepare() {
  prepare_api_servers
  find_controller --release
}

scenario() {
  require 'two API servers start' start_api_servers "$MANAGEMENT_PORT" "$WORKLOAD_PORT"
  require 'deploy/ applies' install_controller
  require 'the CRDs are served' install_crds
  for MODE in deferred claimed two-phase; do
    # A short run is at the mercy of the host's other load, so there are three.
    for NAMESPACE in "$MODE"-{a-100,b-100,c-100,1000}; do
      MACHINES=${NAMESPACE##*-}
      require "$MACHINES worker Machines are created, for $MODE mode" create_machines
      check 'all have their Secret, token and status within 60 s, in under 100 MiB' measure
    done
    check 'ten times the Machines cost at most 12 times the CPU time' scales
  done
}

# create_all PLURAL: the objects on standard input, over one connection.
create_all() {
  jq --raw-output --arg url "https://127.0.0.1:$MANAGEMENT_PORT$(path "$1")" --arg ca "$RUN/ca.crt" '
    "next", "url = \($url)", "cacert = \($ca)", "noproxy = *", "fail", "output = /dev/null",
    "header = \"Authorization: Bearer lab-admin\"", "json = \(tojson | tojson)"' | sed 1d |
    curl --silent --show-error --fail-early --config -
}

create_machines() {
  local names="range($MACHINES) | \"worker-\\(.)\"" infrastructure=infrastructure.cluster.x-k8s.io/v1beta1
  running_cluster "$NAMESPACE"
  jq --null-input "$names | . as \$name | {apiVersion: \"cluster.x-k8s.io/v1beta1\", kind: \"Machine\", metadata: {name: .},
    spec: ($(machine_spec -) | .bootstrap.configRef.name = \$name | .infrastructureRef = {kind: \"VSphereMachine\", name: \$name})}" |
    create_all machines
  get machines ".items[] | {apiVersion: \"bootstrap.cluster.x-k8s.io/v1beta1\", kind: \"KubeadmConfig\",
    metadata: {name: .metadata.name, ownerReferences: [{apiVersion, kind, name: .metadata.name, uid: .metadata.uid}]},
    spec: {
      users: [{name: \"ops\", sudo: \"ALL=(ALL) NOPASSWD:ALL\", sshAuthorizedKeys: [\"ssh-ed25519 \" + \"A\" * 68]}],
      files: [range(3) | {path: \"/etc/lab/\\(.).conf\", content: (\"setting = value\\n\" * 64)}],
      preKubeadmCommands: [\"echo {{ local_hostname }}\"],
      joinConfiguration: {nodeRegistration: {name: \"{{ local_hostname }}\", kubeletExtraArgs: {\"cloud-provider\": \"external\"}}}}}" |
    create_all kubeadmconfigs
  [[ $MODE != deferred ]] || return 0

  create VSphereCluster lab '{spec: {}}' >/dev/null
  change clusters/lab '{"spec": {"infrastructureRef": {"kind": "VSphereCluster", "name": "lab"}}}'
  jq --null-input "$names | {apiVersion: \"$infrastructure\", kind: \"VSphereMachine\", metadata: {name: .},
    spec: {template: \"node\", network: {devices: [{networkName: \"lab\"}]}, machineConfigPoolRef: {name: \"pool\"}}}" |
    create_all vspheremachines
  jq --null-input "{apiVersion: \"$infrastructure\", kind: \"VSphereMachineConfigPool\", metadata: {name: \"pool\"},
    spec: {clusterRef: {name: \"lab\"}, configs: [range($MACHINES) | {hostname: \"slot-\\(.)\",
      network: {primary: {networkName: \"lab\", ip: \"10.0.\\(1 + . / 250 | floor).\\(1 + . % 250)/16\", gateway: \"10.0.0.1\"}}}]}}" \
    >"$RUN/pool.json"
  api POST "$(path vspheremachineconfigpools)" "@$RUN/pool.json" >/dev/null
  jq --null-input "{status: {configStatuses: [range($MACHINES)
    | {hostname: \"slot-\\(.)\", state: \"InUse\", machineRef: {name: \"worker-\\(.)\"}}]}}" >"$RUN/claims.json"
  change vspheremachineconfigpools/pool/status "@$RUN/claims.json"
}

# cpu_ms PID_FILE...
cpu_ms() {
  local file
  for file; do
    cat "/proc/$(<"$file")/stat"
  done | awk -v hertz="$(getconf CLK_TCK)" '{ ticks += $14 + $15 } END { print int(ticks * 1000 / hertz) }'
}

# From the start of the process. The metric that ends the wait lags by up to a second.
measure() {
  local start=${EPOCHREALTIME/[.,]/} elapsed peak own servers
  servers=$(cpu_ms "$RUN"/api-server-*.pid)
  start_own_controller 8081 --binding "VSphereMachine=$MODE"
  eventually 300 prints "$MACHINES" metric 8081 'configs.*settled.*Available'
  elapsed=$(((${EPOCHREALTIME/[.,]/} - start) / 1000)) peak=$(memory 8081 VmHWM)
  own=$(cpu_ms "$RUN/controllers/8081.pid") servers=$(($(cpu_ms "$RUN"/api-server-*.pid) - servers))
  note "$elapsed ms, peak $((peak / 1024)) MiB, $(metric 8081 requests_total) requests;" \
    "CPU time $own ms, and $servers ms in the API servers; load $(cut -d ' ' -f 1 /proc/loadavg)"
  stop_controller 8081
  echo "$own" >"$RUN/$NAMESPACE.cpu"
  prints "$MACHINES" get secrets '[.items[].data["join-token"] // empty] | unique | length'
  prints "$MACHINES" get kubeadmconfigs '[.items[] | select(.status.ready)] | length'
  may_join "$(token_of worker-99)"
  ((elapsed <= LIMIT_MS && peak < LIMIT_KIB))
}

scales() {
  local few many
  few=$(sort -n "$RUN/$MODE"-?-100.cpu | sed -n 2p) many=$(<"$RUN/$MODE-1000.cpu")
  note "$((many / few)).$((many * 10 / few % 10)) times"
  ((many <= 12 * few))
}
