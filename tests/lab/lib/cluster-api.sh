# shellcheck shell=bash
# Cluster API's controllers and clusterctl, from the Go modules that conformance/ pins.

# Prints the directory that holds those of the newest release.
cluster_api_programs() {
  cached cluster-api build_cluster_api . core "$(fingerprint conformance/go.sum)"
}

# build_cluster_api DIRECTORY MODULE CORE_PACKAGE FINGERPRINT: the programs that the module pins, and their CRDs and webhooks.
build_cluster_api() {
  local root=sigs.k8s.io/cluster-api program package
  cd "$LAB/conformance/$2" || return
  for program in "core:$3" bootstrap:bootstrap/kubeadm controlplane:controlplane/kubeadm clusterctl:cmd/clusterctl; do
    package=$root/${program#*:}
    go build -o "$1/${program%:*}" "${package%/.}"
    cp -r --no-preserve mode "$(go list -f '{{.Dir}}' "${package%/.}")/config" "$1/${program%:*}.config"
  done
}
