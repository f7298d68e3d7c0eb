# shellcheck shell=bash
# Container nodes boot from Secrets that capiler-controller wrote, and join with its tokens.

for part in servers process stand-in; do
  # shellcheck source=/dev/null
  source "$LAB/controller/$part.sh"
done

prepare() {
  require_containers
  prepare_node_image "${PACKAGED_KUBERNETES[-1]}"
  prepare_api_servers
  find_controller
}

scenario() {
  create_network
  NAMESPACE=boot
  require 'a management API server starts' start_api_servers "$MANAGEMENT_PORT"
  require 'deploy/ applies' install_controller
  require 'the CRDs are served' install_crds
  require 'the controller starts' start_shipped_controller
  require 'a Cluster and three Machines are created' create_cluster
  require 'the first control plane gets its data' shows cp-1 Ready ^True
  require 'it boots from that Secret' boot cp-1 192.0.2.11
  require 'Cluster API learns that the control plane is up' control_plane_is_up
  require 'the others get their data' soon prints 'cp-1 cp-2 worker-1' ready_configs
  require 'the worker boots from its Secret, and joins' boot worker-1 192.0.2.21
  require 'so does the second control plane' boot cp-2 192.0.2.12
  check 'all three are Ready' become_ready 120 cp-1 cp-2 worker-1
  check 'etcd has two voting members' prints 'cp-1 cp-2' etcd_members cp-1
  check "the worker has Cluster API's taint" mentions node.cluster.x-k8s.io/uninitialized node_field worker-1 .spec.taints
  check 'its Jinja was expanded on the node' prints worker-1 on worker-1 cat /var/lib/expanded
}

create_cluster() {
  local registration='{name: "{{ local_hostname }}", imagePullPolicy: "Never", ignorePreflightErrors: ["NumCPU", "SystemVerification"]}'
  local config
  config="{
    clusterConfiguration: {etcd: {local: {imageTag: \"$(<"$IMAGES/etcd-tag")\"}}},
    initConfiguration: {skipPhases: [\"addon/coredns\"], nodeRegistration: $registration},
    joinConfiguration: {nodeRegistration: $registration},
    preKubeadmCommands: [\"sysctl net.ipv4.ip_forward=1\", \"echo {{ local_hostname }} >/var/lib/expanded\"]}"
  use_namespace "$NAMESPACE"
  create Cluster "$CLUSTER" '{spec: {controlPlaneEndpoint: {host: "192.0.2.11", port: 6443},
    clusterNetwork: {pods: {cidrBlocks: ["10.244.0.0/16"]}}}}'
  create ClusterSettings "$CLUSTER" '{spec: {kubeProxy: {conntrack: {maxPerCore: 0}},
    kubelet: {imageGCHighThresholdPercent: 100, evictionHard: {"nodefs.available": "0%", "imagefs.available": "0%"}}}}'
  provision
  add_machine cp-1 "$config"
  shows cp-1 Ready ^True
  add_machine cp-2 "$config"
  add_machine worker-1 "$config"
}

# boot NAME ADDRESS: the infrastructure provider's part, which is the machine's name and network.
boot() {
  local seed=$RUN/seeds/$1
  mkdir -p "$seed"
  secret_key "$1" value >"$seed/user-data"
  printf 'instance-id: %s\nlocal-hostname: %s\n' "$1" "$1" >"$seed/meta-data"
  echo "{version: 2, ethernets: {eth0: {addresses: [$2/24], routes: [{to: 0.0.0.0/0, via: 192.0.2.1}]}}}" >"$seed/network-config"
  start_container "$1" "$seed"
  bootstraps "$1" 420
}

control_plane_is_up() {
  on cp-1 cat /etc/kubernetes/admin.conf >"$RUN/kubeconfig"
  WORKLOAD_KUBECONFIG=$RUN/kubeconfig store_kubeconfig
  pass_names_on
  initialize
}
