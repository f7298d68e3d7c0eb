# shellcheck shell=bash
# Each way to get capiler, away from the checkout. Takes the parts to run.
#
# CAPILER_DIST names a directory that release/build filled. The default is to run that.

PARTS=(archive arm64 wheel image action crate git)
CHECKOUT=$(realpath "$LAB/../..")

for file in "$LAB"/controller/{servers,process,stand-in,bring-up}.sh "$LAB"/scenarios/install/*.sh; do
  # shellcheck source=/dev/null
  source "$file"
done

prepare() {
  local part
  (($#)) || set -- "${PARTS[@]}"
  require_parts "$@"
  export KUBEADM
  prepare_readers
  KUBEADM=$(kubernetes_programs node "${PACKAGED_KUBERNETES[-1]}")/kubeadm
  for part; do
    "prepare_$part"
  done
}

scenario() {
  local part
  (($#)) || set -- "${PARTS[@]}"
  # kubeadm wants a default route.
  create_network
  ip route add default dev br0
  for part; do
    "try_$part"
  done
}

# Copies the release's files to $RUN/dist.
prepare_dist() {
  [[ ! -d $RUN/dist ]] || return 0
  if [[ -z ${CAPILER_DIST:-} ]]; then
    say 'building the release'
    install_packages buildah python3-venv
    "$CHECKOUT/release/build" >&2
  fi
  cp -r "${CAPILER_DIST:-$(cd "$CHECKOUT" && realpath "${CARGO_TARGET_DIR:-target}")/dist}" "$RUN/dist"
}

# It has no Rust, and sees neither the checkout nor Cargo's sources.
prepare_user_tree() {
  export USER_TREE
  USER_TREE=$(cached user-tree build_tree "$DEBIAN_SUITE" curl git jq python3-venv python3-yaml)
}

version() {
  capiler --version | cut -d ' ' -f 2
}

# as_user DIRECTORY [NAME=VALUE...] COMMAND...
as_user() {
  in_tree "$USER_TREE" env --chdir "$@"
}

# commit REPOSITORY
commit() {
  git -C "$1" add --all
  git -C "$1" -c user.name=lab -c user.email=lab@example.org commit --quiet --allow-empty --message change
}

# new_repository DIRECTORY: its one commit holds a sound cluster.
new_repository() {
  git -c init.defaultBranch=main init --quiet "$1"
  cp "$CHECKOUT/examples/plain-vms.yaml" "$1/cluster.yaml"
  commit "$1"
}

break_cluster() {
  sed -i 's/^  taints:/  tints:/' "$1/cluster.yaml"
}

# does_the_main_job PART COMMAND...: the command is a capiler whose working directory is $RUN/PART.
does_the_main_job() {
  check "$1: it writes a starter manifest, and bootable userdata from that" starts_a_cluster "$@"
  check "$1: the checkout's build writes the same bytes" is_the_same "$RUN/$1"
  check "$1: kubeadm and cloud-init accept every machine's" is_accepted "$RUN/$1/out"
}

starts_a_cluster() {
  "${@:2}" init cluster.yaml
  "${@:2}" render cluster.yaml --secrets secrets.yaml --create-secrets --output-dir out
  prints true jq '.bootable and (.machines | length > 0)' "$1/out/index.json"
}

is_the_same() {
  cd "$1" || return
  capiler render cluster.yaml --secrets secrets.yaml --output-dir expected
  diff -r expected out
}

is_accepted() {
  local config
  unpack "$1"
  cloud_init_accepts "$1"/*/*/user-data
  for config in "$1"/*/*/kubeadm.yaml; do
    "$KUBEADM" config validate --config "$config"
  done
}
