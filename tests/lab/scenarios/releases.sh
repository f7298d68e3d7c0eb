# shellcheck shell=bash
# Kubernetes 1.29 to 1.34 against `capiler check`. Parts: sample [SEED [SIZE]], special, gates, kubeadm, tables, derive DIR.

TABLES=$LAB/../../data/releases
RELEASES=("${PACKAGED_KUBERNETES[@]:2}")

prepare() {
  install_packages python3
  mkdir "$RUN/programs"
  if [[ ${1:-} == derive ]]; then
    [[ -x ${2:-}/kubelet ]] || cannot_run 'derive needs a directory of Kubernetes programs'
    mkdir "$RUN/programs/new"
    cp "$2"/kube* "$RUN/programs/new"
    return
  fi
  cp "$(cached etcd build_etcd)/etcd" "$RUN"
  link_releases "$RUN/programs" "${RELEASES[@]}"
}

build_etcd() {
  micromamba create --yes --quiet --no-deps --prefix "$1/prefix" --override-channels --channel conda-forge etcd=3.4.16
  cp --dereference "$1/prefix/bin/etcd" "$1"
  rm -rf "$1/prefix"
}

scenario() {
  local release
  ip link set lo up
  # The programs run as `nobody`, so that a kubelet can change nothing on the host. They must be in its reach.
  mkdir /run/programs
  mount --bind "$RUN/programs" /run/programs
  export PYTHONPATH=$TABLES PYTHONDONTWRITEBYTECODE=1 TMPDIR=/run
  case ${1:-sample} in
    sample | special | gates)
      start_etcd
      check 'capiler refuses just what the programs refuse' hold_cases "${1:-sample}" "${2:-1}" "${3:-360}"
      cat "$RUN/figures"
      ;;
    kubeadm)
      for release in "${RELEASES[@]}"; do
        check "kubeadm $release accepts whatever capiler renders" hold_kubeadm_values "$release"
      done
      ;;
    tables)
      for release in "${RELEASES[@]}"; do
        check "the tables say what $release says" python3 "$TABLES/derive.py" "/run/programs/$release"
      done
      ;;
    derive) check 'the tables have the new columns' python3 "$TABLES/derive.py" --write /run/programs/new ;;
    *) fail "there is no part '$1'" ;;
  esac
}

# An API server starts only with etcd and with keys, and only then reads all of its settings.
start_etcd() {
  mkdir /run/keys
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab \
    -keyout /run/keys/tls.key -out /run/keys/tls.crt 2>/dev/null
  chmod a+r /run/keys/tls.key
  "$RUN/etcd" --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 &>"$RUN/etcd.log" &
}

hold_cases() {
  python3 "$LAB/libexec/hold_releases.py" --capiler "$RUN/capiler" --cases "$1" --seed "$2" --size "$3" \
    /run/programs/* >"$RUN/figures"
}

hold_kubeadm_values() {
  local entries faults=0
  while read -r entries; do
    if render_values "$1" "${entries#+}"; then
      kubeadm_starts "$1" init cp && kubeadm_starts "$1" join w && continue
    elif [[ $entries != +* ]]; then
      continue
    fi
    echo "$entries: $(grep -v '^To see' /run/complaint | tail -n 4)"
    faults=$((faults + 1))
  done < <(grep -v '^#' "$LAB/manifests/kubeadm-values.txt")
  ((faults == 0))
}

# render_values RELEASE ENTRIES
render_values() {
  local kind='apiVersion: capiler.dev/v1, kind'
  capiler render - --output-dir /run/values 2>/run/complaint <<END && chmod -R a+rX /run/values
{$kind: NodeCluster, metadata: {name: c}, spec: {version: v$1, endpoint: {host: 192.0.2.10}, $2}}
---
{$kind: NodePool, metadata: {name: cp}, spec: {cluster: c, role: control-plane, machines: [{hostname: cp, address: 192.0.2.11/24}]}}
---
{$kind: NodePool, metadata: {name: w}, spec: {cluster: c, role: worker, machines: [{hostname: w, address: 192.0.2.21/24}]}}
END
}

# kubeadm_starts RELEASE COMMAND MACHINE. It reads more than `config validate` does, and then stops at a last phase to
# skip that does not exist.
kubeadm_starts() {
  local config=/run/values/c/$3/kubeadm.yaml phases
  phases=$(sed -n '/^skipPhases:/,/^[^ -]/s/^ *- //p' "$config" | tr '\n' ,)
  setpriv --reuid nobody --regid nogroup --clear-groups \
    "/run/programs/$1/kubeadm" "$2" --config "$config" --skip-phases "${phases}none" &>/run/complaint </dev/null || true
  grep -q 'invalid phase name: none' /run/complaint
}
