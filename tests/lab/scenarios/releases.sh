# shellcheck shell=bash
# Real Kubernetes 1.29 to 1.34 against `capiler check`. Parts: sample [SEED [SIZE]], special, gates, tables, derive DIR.

TABLES=$LAB/../../data/releases
RELEASES=("${PACKAGED_KUBERNETES[@]:2}")

prepare() {
  local release part
  install_packages python3
  mkdir "$RUN/programs"
  if [[ ${1:-} == derive ]]; then
    [[ -x ${2:-}/kubelet ]] || cannot_run 'derive needs a directory of Kubernetes programs'
    mkdir "$RUN/programs/new"
    cp "$2"/kube* "$RUN/programs/new"
    return
  fi
  cp "$(cached etcd build_etcd)/etcd" "$RUN"
  for release in "${RELEASES[@]}"; do
    mkdir "$RUN/programs/$release"
    for part in node server; do
      ln "$(kubernetes_programs "$part" "$release")"/kube* "$RUN/programs/$release"
    done
  done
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
