# shellcheck shell=bash
# Questions to a running cluster, asked as its operator would.

VIP=192.0.2.10
API_PORT=6443

# Through the VIP, with the kubeconfig from `capiler secrets kubeconfig`.
kubectl() {
  "$CLIENT_PROGRAMS/kubectl" --kubeconfig "$RUN/kubeconfig" --cache-dir "$RUN/kubectl-cache" --request-timeout 20s "$@"
}

# etcdctl NODE ARG...: to the member on that node.
etcdctl() {
  local init pki loopback=127.0.0.1
  [[ $VIP != *:* ]] || loopback='[::1]'
  init=$(<"$RUN/nodes/$1/pid")
  pki=/proc/$init/root/etc/kubernetes/pki/etcd
  nsenter --target "$init" --net "$TOOLS_TREE/usr/lib64/ld-linux-x86-64.so.2" \
    --library-path "$TOOLS_TREE/usr/lib/x86_64-linux-gnu" "$TOOLS_TREE/usr/bin/etcdctl" \
    --cacert "$pki/ca.crt" --cert "$pki/server.crt" --key "$pki/server.key" --endpoints "https://$loopback:2379" "${@:2}"
}

# etcd_members NODE: on one line, sorted by name; a learner is marked.
etcd_members() {
  etcdctl "$1" member list --write-out json |
    jq -r '[.members[] | (.name // "") + (if .isLearner then "(learner)" else "" end)] | sort | join(" ")'
}

# node_field NODE JSONPATH
node_field() {
  kubectl get node "$1" --output "jsonpath={$2}"
}

# become_ready SECONDS NODE...
become_ready() {
  local node
  for node in "${@:2}"; do
    eventually "$1" prints True node_field "$node" '.status.conditions[?(@.type=="Ready")].status'
  done
}

# pod_logs_are_served NODE SECONDS
pod_logs_are_served() {
  local pod=hello-${1//./-}
  eventually "$2" kubectl get serviceaccount default
  kubectl run "$pod" --image lab.test/busybox:local \
    --overrides "{\"spec\": {\"nodeName\": \"$1\", \"dnsPolicy\": \"Default\"}}" \
    --command -- sh -c 'echo hello; exec sleep 3600'
  eventually "$2" prints hello kubectl logs "$pod"
}

# pod_has_nameserver NODE ADDRESS: of the pod above, which takes the node's resolver as CoreDNS does.
pod_has_nameserver() {
  prints "nameserver $2" kubectl exec "hello-${1//./-}" -- grep ^nameserver /etc/resolv.conf
}

# holds_vip NODE
holds_vip() {
  mentions " $VIP/" on "$1" ip -oneline address
}

# vip_holders NODE...: those of them that have power and the address.
vip_holders() {
  local node addresses
  for node; do
    [[ -e $RUN/nodes/$node/pid ]] || continue
    addresses=$(on "$node" ip -oneline address)
    [[ $addresses != *" $VIP/"* ]] || echo "$node"
  done
}

# api_server_is_ready NODE: its own, not the VIP's.
api_server_is_ready() {
  on "$1" curl --silent --show-error --fail --max-time 5 --insecure "https://127.0.0.1:$API_PORT/readyz"
}
