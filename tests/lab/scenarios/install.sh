# shellcheck shell=bash
# Installs capiler from its packaged crate and from a git URL, and uses each with no source in sight.

SOURCES=(crate git)

# Cargo needs its registry, so the installing is done here. The git URL gives the last commit.
prepare() {
  local checkout
  checkout=$(realpath "$LAB/../..")
  export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$CACHE/install-target} KUBEADM
  prepare_readers
  KUBEADM=$(kubernetes_programs node "${PACKAGED_KUBERNETES[-1]}")/kubeadm

  say 'installing from the crate'
  rm -f "$CARGO_TARGET_DIR"/package/capiler-*.crate
  cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$checkout/Cargo.toml"
  mkdir "$RUN/unpacked"
  tar --extract --strip-components 1 --directory "$RUN/unpacked" --file "$CARGO_TARGET_DIR"/package/capiler-*.crate
  cargo install --quiet --locked --debug --root "$RUN/crate" --path "$RUN/unpacked"
  rm -r "$RUN/unpacked"

  say 'installing from git'
  cargo install --quiet --locked --debug --root "$RUN/git" --git "file://$checkout" \
    --rev "$(git -C "$checkout" rev-parse HEAD)" capiler
}

scenario() {
  local source
  # kubeadm wants a default route.
  create_network
  ip route add default dev br0
  for source in "${SOURCES[@]}"; do
    check "$source: only capiler is installed" prints capiler ls "$RUN/$source/bin"
    check "$source: it writes a starter manifest, and bootable userdata from that" starts_a_cluster "$RUN/$source"
    check "$source: kubeadm and cloud-init accept every machine's" is_accepted "$RUN/$source/out"
  done
}

# The node tree has neither the checkout nor Cargo's sources.
starts_a_cluster() {
  # shellcheck disable=SC2016 # the inner shell expands it
  in_tree "$NODE_TREE" sh -ec '
    cd "$0"
    bin/capiler init cluster.yaml
    bin/capiler render cluster.yaml --secrets secrets.yaml --create-secrets --output-dir out' "$1"
  prints true jq '.bootable and (.machines | length > 0)' "$1/out/index.json"
}

is_accepted() {
  local config
  unpack "$1"
  cloud_init_accepts "$1"/*/*/user-data
  for config in "$1"/*/*/kubeadm.yaml; do
    "$KUBEADM" config validate --config "$config"
  done
}
