# shellcheck shell=bash
# Plays the part of Cluster API's own controllers, which are not packaged. It all happens in $NAMESPACE.
# shellcheck disable=SC2034 # other files read these variables

API_VERSION=v1beta1
CLUSTER=lab
# Labels that every config gets.
LABELS='{"cluster.x-k8s.io/watch-filter": "capiler"}'
QUICK_KEYS='{"clusterConfiguration": {"encryptionAlgorithm": "ECDSA-P256"}}'

install_crds() {
  local crd
  jq --null-input --compact-output --arg version "$API_VERSION" --from-file "$LAB/controller/crds.jq" >"$RUN/crds.json"
  while read -r crd; do
    api POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions "$crd" >/dev/null
  done < <(grep -E "${1:-.}" "$RUN/crds.json")
  soon crds_are_served
}

crds_are_served() {
  prints '' crds_not_established
  api GET "/apis/bootstrap.cluster.x-k8s.io/$API_VERSION/kubeadmconfigs"
}

crds_not_established() {
  api GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions |
    jq -r '.items[] | select(any(.status.conditions[]?; .type == "Established" and .status == "True") | not) | .metadata.name'
}

# path PLURAL[/NAME[/status]]
path() {
  local group
  case ${1%%/*} in
  secrets | configmaps | events) group=api/v1 ;;
  clustersettings) group=apis/capiler.dev/v1 ;;
  clusters | machine*) group=apis/cluster.x-k8s.io/$API_VERSION ;;
  kubeadmconfig*) group=apis/bootstrap.cluster.x-k8s.io/$API_VERSION ;;
  kubeadmcontrolplanes) group=apis/controlplane.cluster.x-k8s.io/$API_VERSION ;;
  *) group=apis/infrastructure.cluster.x-k8s.io/v1beta1 ;;
  esac
  echo "/$group/namespaces/$NAMESPACE/$1"
}

# get WHAT [FILTER]
get() {
  api GET "$(path "$1")" | jq --raw-output --compact-output "${2:-.}"
}

# change WHAT MERGE_PATCH
change() {
  api PATCH "$(path "$1")" "$2" >/dev/null
}

delete() {
  api DELETE "$(path "$1")" >/dev/null
}

# create KIND NAME FIELDS: prints the object. The fields are a jq expression.
create() {
  local collection version
  collection=$(path "${1,,}s")
  [[ $1 != ClusterSettings ]] || collection=$(path clustersettings)
  version=${collection%/namespaces/*}
  api POST "$collection" "$(jq --null-input "{apiVersion: \"${version#/api*/}\", kind: \"$1\", metadata: {name: \"$2\"}} * ($3)")"
}

use_namespace() {
  NAMESPACE=$1
  api POST /api/v1/namespaces "{\"metadata\": {\"name\": \"$1\"}}" >/dev/null
}

# new_cluster NAMESPACE [SPEC]
new_cluster() {
  use_namespace "$1"
  create Cluster "$CLUSTER" "{spec: ({controlPlaneEndpoint: {host: \"192.0.2.10\", port: 6443}} + ${2:-{\}})}" >/dev/null
  store_kubeconfig
}

store_kubeconfig() {
  local file=${WORKLOAD_KUBECONFIG:-$RUN/admin-$WORKLOAD_PORT.kubeconfig}
  create Secret "$CLUSTER-kubeconfig" "{data: {value: \"$(base64 -w0 "$file")\"}}" >/dev/null
}

provision() {
  local status='{"infrastructureReady": true}'
  [[ $API_VERSION == v1beta1 ]] || status='{"initialization": {"infrastructureProvisioned": true}}'
  change "clusters/$CLUSTER/status" "{\"status\": $status}"
}

initialize() {
  change "clusters/$CLUSTER/status" '{"status": {"conditions": [{"type": "ControlPlaneInitialized", "status": "True"}]}}'
}

# running_cluster NAMESPACE: one that workers can join.
running_cluster() {
  new_cluster "$1"
  create Secret "$CLUSTER-ca" "{data: {\"tls.crt\": \"$(base64 -w0 "$RUN/ca.crt")\"}}" >/dev/null
  provision
  initialize
}

# add_machine NAME [CONFIG_SPEC [MACHINE_SPEC]]: a control plane if the name has `cp-` in it.
add_machine() {
  local labels="{\"cluster.x-k8s.io/cluster-name\": \"$CLUSTER\"} + $LABELS" machine
  [[ $1 != *cp-* ]] || labels+=' + {"cluster.x-k8s.io/control-plane": ""}'
  machine=$(create Machine "$1" "{metadata: {labels: ($labels)}, spec: ($(machine_spec "$1") * ${3:-{\}})}")
  add_config "$machine" "${2:-{\}}"
}

machine_spec() {
  local group=apiGroup suffix=
  [[ $API_VERSION != v1beta1 ]] || group=apiVersion suffix=/v1beta1
  echo "{clusterName: \"$CLUSTER\", version: \"v1.34.3\",
    bootstrap: {configRef: {$group: \"bootstrap.cluster.x-k8s.io$suffix\", kind: \"KubeadmConfig\", name: \"$1\"}},
    infrastructureRef: {$group: \"infrastructure.cluster.x-k8s.io$suffix\", kind: \"LabMachine\", name: \"$1\"}}"
}

# add_config OWNER_JSON SPEC
add_config() {
  local name
  name=$(jq -r .metadata.name <<<"$1")
  create KubeadmConfig "$name" "{metadata: {labels: $LABELS, ownerReferences: [$(owned_by "$1")]}, spec: $2}" >/dev/null
}

owned_by() {
  jq --compact-output '{apiVersion, kind, name: .metadata.name, uid: .metadata.uid, controller: true}' <<<"$1"
}

# ready_configs: those whose status gives out a Secret's name, by the contract of this API version.
ready_configs() {
  local flag=.status.ready
  [[ $API_VERSION == v1beta1 ]] || flag=.status.initialization.dataSecretCreated
  get kubeadmconfigs "[.items[] | select($flag and .status.dataSecretName == .metadata.name).metadata.name] | join(\" \")"
}

# What the Machine controller does on seeing that.
pass_names_on() {
  local name names
  names=$(ready_configs)
  for name in $names; do
    change "machines/$name" "{\"spec\": {\"bootstrap\": {\"dataSecretName\": \"$name\"}}}"
  done
}

node_joins() {
  change "machines/$1/status" "{\"status\": {\"nodeRef\": {\"name\": \"$1\"}}}"
}

# condition CONFIG TYPE: `status reason: message`.
condition() {
  get "kubeadmconfigs/$1" "(.status.v1beta2 // .status).conditions[]? | select(.type == \"$2\")
    | \"\\(.status) \\(.reason): \\(.message)\""
}

# shows CONFIG TYPE REGEX
shows() {
  soon mentions "$3" condition "$1" "$2"
}

# secret_key SECRET KEY: byte for byte.
secret_key() {
  get "secrets/$1" ".data[\"$2\"]" | base64 --decode
}

secret_names() {
  get secrets '[.items[].metadata.name] | join(" ")'
}

event_reasons() {
  get events "[.items[] | select(.involvedObject.name == \"$1\") | \"\\(.type)/\\(.reason)\"] | unique | join(\" \")"
}

# token_of CONFIG: as the node will read it.
token_of() {
  secret_key "$1" value | grep -Eo '[a-z0-9]{6}\.[a-z0-9]{16}' | sed -n 1p
}

token_path() {
  echo "/api/v1/namespaces/kube-system/secrets/bootstrap-token-${1%.*}"
}

token_expiry() {
  PORT=$WORKLOAD_PORT api GET "$(token_path "$1")" | jq -r '.data.expiration | @base64d'
}

# may_join TOKEN: says the workload cluster's own authenticator.
may_join() {
  PORT=$WORKLOAD_PORT TOKEN=$1 mentions system:bootstrappers:kubeadm:default-node-token \
    api POST /apis/authentication.k8s.io/v1/selfsubjectreviews '{}'
}
