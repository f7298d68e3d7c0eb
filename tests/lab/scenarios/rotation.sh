# shellcheck shell=bash
# Two real API servers on one etcd, through first enabling and a key rotation, and then the refused shortcuts.

SERVERS=(cp-1 cp-2)
ENCRYPTION_FILE=/etc/kubernetes/encryption-provider.conf

prepare() {
  export SERVER_PROGRAMS
  prepare_node_image "${PACKAGED_KUBERNETES[-1]}"
  SERVER_PROGRAMS=$(kubernetes_programs server "$KUBERNETES_RELEASE")
}

scenario() {
  ip link set lo up
  use_manifests node-cluster.yaml
  mkdir plain
  grep -v 'encryption:' manifests/node-cluster.yaml >plain/cluster.yaml
  require 'both servers start on one etcd, with no encryption' start_in_the_clear
  check 'plan refuses to turn encryption on in one step' refuses 'rotate-key --enable' plain secrets.yaml

  require 'enable: every Secret is readable from both at each step' take_stage add plain --enable
  check 'etcd still holds plain text' prints plain stored_keys
  require 'promote: the same' take_stage promote
  require 'rewrite: the same' take_stage rewrite
  check 'etcd holds only the first key' prints key1 stored_keys

  require 'add: the same' take_stage add
  check 'the new key has written nothing' prints key1 stored_keys
  require 'promote: the same' take_stage promote
  check 'etcd holds both keys' prints 'key1 key2' stored_keys
  require 'rewrite: the same' take_stage rewrite
  check 'etcd holds only the second key' prints key2 stored_keys
  require 'drop: the same' take_stage drop
  check 'the servers no longer have the first key' lacks key1 cat cp-1.conf cp-2.conf

  check 'plan refuses a key that writes at once, and the other server cannot read its writes' promoting_early_splits
  check 'plan refuses a swapped key, and with it no Secret can be read' swapping_loses_all
}

etcd_tool() {
  "$TOOLS_TREE/usr/lib64/ld-linux-x86-64.so.2" --library-path "$TOOLS_TREE/usr/lib/x86_64-linux-gnu" \
    "$TOOLS_TREE/usr/bin/$1" "${@:2}"
}

start_in_the_clear() {
  local server
  capiler secrets create plain --secrets secrets.yaml
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt \
    -subj /CN=lab -addext subjectAltName=IP:127.0.0.1
  echo 'lab-token,admin,1,system:masters' >tokens.csv
  etcd_tool etcd --data-dir /run/etcd &>etcd.log &
  for server in "${SERVERS[@]}"; do
    launch "$server"
  done
  for server in "${SERVERS[@]}"; do
    eventually 90 ask "$server" /api/v1/namespaces/default
  done
  all_secrets_are_readable
}

port() {
  echo "644${1#cp-}"
}

# launch SERVER: with SERVER.conf, if there is one.
launch() {
  local encryption=()
  [[ ! -e $1.conf ]] || encryption=(--encryption-provider-config "$1.conf")
  "$SERVER_PROGRAMS/kube-apiserver" --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
    --secure-port "$(port "$1")" --advertise-address 192.0.2.11 --endpoint-reconciler-type none \
    --tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-issuer https://lab.test --service-account-key-file tls.crt \
    --service-account-signing-key-file tls.key --service-cluster-ip-range 10.96.0.0/24 "${encryption[@]}" &>"$1.log" &
  echo $! >"$1.pid"
}

# ask SERVER PATH [CURL_OPTION...]
ask() {
  curl --silent --show-error --fail-with-body --max-time 20 --noproxy '*' --cacert tls.crt \
    --header 'Authorization: Bearer lab-token' "${@:3}" "https://127.0.0.1:$(port "$1")$2"
}

# For the commands that capiler prints.
kubectl() {
  "$CLIENT_PROGRAMS/kubectl" --kubeconfig /dev/null --cache-dir "$RUN/kubectl-cache" --token lab-token \
    --server "https://127.0.0.1:$(port cp-1)" --certificate-authority tls.crt "$@"
}

# replace SERVER SECRETS: starts it anew, with the file that its successor's userdata holds.
replace() {
  kill -KILL "$(<"$1.pid")"
  capiler render manifests --secrets "$2" --initialized --machine "$1" >user-data
  capiler inspect user-data --file "$ENCRYPTION_FILE" --show-secrets >"$1.conf"
  launch "$1"
  eventually 90 ask "$1" /api/v1/namespaces/default
}

# write_secret SERVER: prints its name, which is its value too.
write_secret() {
  local name=secret-$RANDOM$RANDOM
  ask "$1" /api/v1/namespaces/default/secrets --header 'Content-Type: application/json' \
    --data "{\"metadata\": {\"name\": \"$name\"}, \"stringData\": {\"value\": \"$name\"}}" >/dev/null
  echo "$name"
}

# A request for one object goes to etcd, and not to the server's cache.
read_secret() {
  ask "$1" "/api/v1/namespaces/default/secrets/$2" | jq --raw-output '.message // (.data.value | @base64d)'
}

# Each server writes one more, and then each reads all that were ever written.
all_secrets_are_readable() {
  local server
  for server in "${SERVERS[@]}"; do
    write_secret "$server" >>written
  done
  for server in "${SERVERS[@]}"; do
    prints "$(<written)" read_all "$server"
  done
}

read_all() {
  ask "$1" "/api/v1/namespaces/default/secrets/{$(paste --serial --delimiters , written)}" |
    jq --raw-output '.message // (.data.value | @base64d)'
}

# The names of the keys that the Secrets in etcd are under.
stored_keys() {
  etcd_tool etcdctl get --prefix /registry/secrets/default/ --write-out json |
    jq --raw-output '[.kvs[].value | @base64d | (capture("^k8s:enc:secretbox:v1:(?<key>[^:]+):").key // "plain")]
      | unique | join(" ")'
}

# take_stage STAGE [PREVIOUS_MANIFESTS [OPTION]]: does what `rotate-key` and then `plan` say.
take_stage() {
  local kind subject
  cp secrets.yaml before.yaml
  capiler secrets rotate-key manifests --secrets secrets.yaml --stage "$1" "${@:3}" >instructions
  capiler plan manifests --secrets secrets.yaml --from "${2:-manifests}" --from-secrets before.yaml -o json >plan.json
  if [[ $1 == rewrite ]]; then
    eval "$(grep 'kubectl get' instructions)"
    all_secrets_are_readable
  fi
  jq --raw-output '.steps[] | "\(.kind) \(.machine // .operations[0].command)"' plan.json >steps
  while read -r kind subject; do
    case $kind/$subject in
      rewrite/*) eval "$subject" ;;
      add/cp-[12]) replace "$subject" secrets.yaml ;;
      *) continue ;;
    esac
    all_secrets_are_readable
  done <steps
  note "$(wc -l <written) Secrets"
}

# refuses REGEX PREVIOUS_MANIFESTS NEXT_SECRETS
refuses() {
  rejects "$1" capiler plan manifests --secrets "$3" --from "$2" --from-secrets secrets.yaml
}

promoting_early_splits() {
  local name
  cp secrets.yaml early.yaml
  capiler secrets rotate-key manifests --secrets early.yaml --stage add
  capiler secrets rotate-key manifests --secrets early.yaml --stage promote
  refuses 'running ones cannot read' manifests early.yaml
  replace cp-2 early.yaml
  name=$(write_secret cp-2)
  prints "$name" read_secret cp-2 "$name"
  rejects 'Internal error' read_secret cp-1 "$name"
}

# A secrets file that has lost its keys gets a new one from `secrets create`.
swapping_loses_all() {
  local name
  awk -v RS='---\n' '$0 && !/name: lab-encryption/ { printf "---\n%s", $0 }' secrets.yaml >swapped.yaml
  capiler secrets create manifests --secrets swapped.yaml
  refuses 'become unreadable' manifests swapped.yaml
  kill -KILL "$(<cp-1.pid)"
  replace cp-2 swapped.yaml
  while read -r name; do
    rejects 'Internal error' read_secret cp-2 "$name"
  done <written
}
