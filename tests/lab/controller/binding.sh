# shellcheck shell=bash
# The examples' manifests in the management cluster, each in one binding mode, against `capiler render --binding`.
# shellcheck disable=SC2016,SC2034 # jq has variables too, and other files read ours

# apply_example NAME: and what the providers do before there is a Machine.
apply_example() {
  EXAMPLE=$RUN/$1.yaml
  use_namespace "$1"
  sed -E 's/(, *)?namespace: [a-z-]+//' "$LAB/../../examples/$1.yaml" >"$EXAMPLE"
  manage apply --validate=false --filename "$EXAMPLE" >/dev/null
  CLUSTER=$(get clusters '.items[0].metadata.name')
  store_kubeconfig
  provision
}

# The control-plane provider's part.
make_authorities() {
  capiler secrets create "$EXAMPLE" --secrets "$RUN/$NAMESPACE-secrets.yaml"
  manage create --dry-run=client --validate=false --output json --filename "$RUN/$NAMESPACE-secrets.yaml" |
    jq 'select(.metadata.name | test("-(ca|etcd|proxy|sa)$"))' | manage create --validate=false --filename -
}

# add_replica NAME: of the KubeadmControlPlane or the MachineDeployment, with its infrastructure machine.
add_replica() {
  local machine config template kind
  if [[ $1 == cp-* ]]; then
    machine=$(get kubeadmcontrolplanes '.items[0].spec | {version, infrastructureRef: .machineTemplate.infrastructureRef}')
    config=$(get kubeadmcontrolplanes '.items[0].spec | (.version | test("^v1.3[1-5]")) as $gated | .kubeadmConfigSpec
      | if $gated then .clusterConfiguration.featureGates.ControlPlaneKubeletLocalMode = true else . end')
  else
    machine=$(get machinedeployments '.items[0].spec.template.spec')
    config=$(get "kubeadmconfigtemplates/$(jq -r .bootstrap.configRef.name <<<"$machine")" .spec.template.spec)
  fi
  template=$(jq -r '.infrastructureRef | "\(.kind | ascii_downcase)s/\(.name)"' <<<"$machine")
  kind=$(get "$template" '.kind | rtrimstr("Template")')
  create "$kind" "$1" "{spec: $(get "$template" .spec.template.spec)}" >/dev/null
  add_machine "$1" "$config" "($machine | del(.bootstrap) | .infrastructureRef = {kind: \"$kind\", name: \"$1\"})"
}

# is_as_offline CONFIG MODE SLOT [OPTION...]
is_as_offline() {
  shows "$1" Ready ^True
  get secrets "{kind: \"List\", items: [.items[] | select(.metadata.name | test(\"^$1$|-(ca|etcd|proxy|sa|encryption)$\"))
    | {apiVersion: \"v1\", kind: \"Secret\", metadata: (.metadata | {name, labels: (.labels // {})}), data}]}" >"$RUN/live-secrets.json"
  capiler render "$EXAMPLE" --secrets "$RUN/live-secrets.json" --binding "$2" --machine "$3" "${@:4}" >"$RUN/offline"
  secret_key "$1" value | diff - "$RUN/offline"
}

deferred_mode() {
  apply_example hcs
  add_replica cp-a
  shows cp-a CertificatesAvailable '^False SecretNotFound: .*control-plane provider'
  make_authorities
  is_as_offline cp-a deferred bank-cp-1.example.org
  initialize
  add_replica worker-a
  is_as_offline worker-a deferred bank-worker-1
  lacks 'disk-setup|kubelet\.(crt|key)|hostname:|hcs://' secret_key worker-a value
}

claimed_mode() {
  apply_example dcs
  make_authorities
  initialize
  echo '  ignitionVersion: "3.3"' | sed -i '/^  kubeProxy:/r /dev/stdin' "$EXAMPLE"
  manage apply --validate=false --filename "$EXAMPLE" >/dev/null
  add_replica cp-a
  shows cp-a DataSecretAvailable '^False WaitingForSlot'
  prints '' ready_configs
  change dcsmachines/cp-a/status '{"status": {"networkConfig": {"ip": "192.0.2.113"}}}'
  is_as_offline cp-a claimed plant-cp-3 --initialized
  prints ignition secret_key cp-a format
  prints 3.3.0 jq -r .ignition.version "$RUN/offline"
  silently in_tree "$TOOLS_TREE" ignition-validate "$RUN/offline"
  mentions PROVIDER_ID cat "$RUN/offline"
  lacks 'NODE_IP|nmconnection|disk-setup|/etc/hostname|kubelet\.key' cat "$RUN/offline"
}

# claims_after_the_name CONFIG SLOT: as the vSphere provider does.
claims_after_the_name() {
  local pool
  add_replica "$1"
  shows "$1" DataSecretAvailable '^False WaitingForSlot'
  mentions "$1" ready_configs
  pass_names_on
  lacks "$1" secret_names
  pool=$(get "vspheremachines/$1" .spec.machineConfigPoolRef.name)
  change "vspheremachineconfigpools/$pool/status" "$(get "vspheremachines/$1" \
    "{status: {configStatuses: [{hostname: \"$2\", state: \"InUse\", machineRef: (.metadata | {name, uid})}]}}")"
  is_as_offline "$1" two-phase "$2"
  prints "$2" get "secrets/$1" '.metadata.annotations["capiler.dev/slot"]'
  prints null get "kubeadmconfigs/$1" '.metadata.annotations["capiler.dev/awaiting-slot"]'
  mentions "^hostname: ${2%%.*}" cat "$RUN/offline"
  lacks 'disk-setup|path: .*kubelet\.key|node-ip|boot-vip' cat "$RUN/offline"
}

two_phase_mode() {
  apply_example vsphere
  make_authorities
  claims_after_the_name cp-a shop-cp-1.example.org
  initialize
  claims_after_the_name worker-a shop-worker-1
}
