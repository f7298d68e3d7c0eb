# shellcheck shell=bash
# clusterctl installs the provider's files. A container runtime then runs the image as their Deployment says.

prepare_image() {
  command -v go >/dev/null || cannot_run 'Go, which builds clusterctl, is not on PATH'
  prepare_dist
  prepare_api_servers
  install_packages skopeo umoci runc qemu-user-static
  require_containers
  ln -s "$(cluster_api_programs)/clusterctl" "$RUN"
}

try_image() {
  mkdir controllers
  require 'image: two API servers start' start_api_servers "$MANAGEMENT_PORT" "$WORKLOAD_PORT"
  require 'image: clusterctl init installs the components' clusterctl_installs
  require "image: Cluster API's CRDs are served" install_crds
  require 'image: it starts with the credentials and arguments of its pod' start_image amd64
  check 'image: its own user is not root' runs_unprivileged
  check 'image: five machines get their data' undisturbed
  check 'image: it stops cleanly' stop_controller 8080
  require 'image: for arm64, it starts under emulation' start_image arm64 /usr/bin/qemu-aarch64-static
  check 'image: for arm64, a worker gets its data' serves_worker
  check 'image: for arm64, it stops cleanly' stop_controller 8080
  check 'image: it has root certificates' openssl x509 -noout -in amd64.bundle/rootfs/etc/ssl/certs/ca-certificates.crt
  stop_api_servers "$MANAGEMENT_PORT" "$WORKLOAD_PORT" 2>/dev/null
}

deployment() {
  api GET /apis/apps/v1/namespaces/capiler-system/deployments/capiler-controller | jq -r ".spec.template.spec | $1"
}

# clusterctl insists on a core provider and on cert-manager. A namespace stands in for one, and two CRDs for the other.
clusterctl_installs() {
  local ours core=$RUN/providers/cluster-api/v1.14.0 kind
  ours=$RUN/providers/bootstrap-capiler/v$(version)
  mkdir -p "$ours" "$core"
  cp dist/{bootstrap-components,metadata}.yaml "$ours"
  manage create namespace capi-system --dry-run=client --output yaml >"$core/core-components.yaml"
  printf '%s\n' 'apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3' 'kind: Metadata' \
    'releaseSeries: [{major: 1, minor: 14, contract: v1beta2}]' >"$core/metadata.yaml"
  for kind in Issuer Certificate; do
    manage create --filename - <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${kind,}s.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {kind: $kind, plural: ${kind,}s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
END
  done
  soon prints '' crds_not_established
  cat >clusterctl.yaml <<END
cert-manager: {url: $RUN/providers/cert-manager/v1.0.0/absent.yaml}
providers:
  - {name: cluster-api, type: CoreProvider, url: $core/core-components.yaml}
  - {name: capiler, type: BootstrapProvider, url: $ours/bootstrap-components.yaml}
END
  env -i "HOME=$RUN" CLUSTERCTL_DISABLE_VERSIONCHECK=true ./clusterctl init --config clusterctl.yaml \
    --kubeconfig "admin-$MANAGEMENT_PORT.kubeconfig" --bootstrap capiler --control-plane -
  prints "v$(version)" manage get providers --namespace capiler-system bootstrap-capiler --output 'jsonpath={.version}'
  mentions "/capiler-controller:v$(version)\$" deployment '.containers[0].image'
}

# start_image ARCHITECTURE [EMULATOR]: the user and the entry point are the image's own. The network is the scenario's.
start_image() {
  local bundle=$RUN/$1.bundle account=$RUN/$1.account
  skopeo --override-arch "$1" copy --quiet "oci-archive:dist/capiler-controller-$(version).oci.tar" "oci:$1.oci:image"
  umoci unpack --image "$1.oci:image" "$bundle"
  [[ -z ${2:-} ]] || cp "$2" "$bundle/rootfs/qemu"
  mkdir "$account"
  cp ca.crt "$account"
  printf capiler-system >"$account/namespace"
  NAMESPACE=capiler-system manage create token "$(deployment .serviceAccountName)" | tr -d '\n' >"$account/token"
  jq --argjson container "$(deployment '.containers[0]')" --arg account "$account" --arg port "$MANAGEMENT_PORT" \
    --arg emulator "${2:+/qemu}" '
    .process.args = [$emulator | select(. != "")] + .process.args + $container.args
    | .process.env += ["KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=\($port)"]
    | .process += {terminal: false, capabilities: {}}
    | .root.readonly = $container.securityContext.readOnlyRootFilesystem
    | .linux.namespaces |= map(select(.type != "network"))
    | .mounts += [{source: $account, destination: "/var/run/secrets/kubernetes.io/serviceaccount", options: ["bind", "ro"]}]
    ' "$bundle/config.json" >config.json
  mv config.json "$bundle"
  (
    set +e
    enter_cgroups "$1"
    runc run --bundle "$bundle" --pid-file "$RUN/controllers/8080.pid" "$1"
    echo $? >"$RUN/controllers/8080.status"
  ) &>"$RUN/controllers/$1.log" &
  soon answers "$1"
}

answers() {
  cat "$RUN/controllers/$1.log"
  serves 8080 /readyz
}

runs_unprivileged() {
  mentions "^Uid:(\s+$(deployment .securityContext.runAsUser)){4}\$" cat "/proc/$(<controllers/8080.pid)/status"
  prints true deployment '.securityContext.runAsUser > 0'
}

serves_worker() {
  running_cluster arm64
  add_machine worker
  within 120 prints worker ready_configs
  soon may_join "$(token_of worker)"
}
