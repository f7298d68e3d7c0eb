# shellcheck shell=bash
# The plan, `expand` and the controller beside Cluster API's own controllers. Takes the parts to run.
#
# SEED and COUNT choose the cases. A part ending in -v1.10 runs under that release, and the others under v1.14.

PARTS=(plan plan-v1.10 expansion userdata userdata-v1.10 controller controller-v1.10 boot speed)
declare -A CASES=([plan]=384 [plan-v1.10]=192 [expansion]=96 [userdata]=36 [userdata-v1.10]=18 [speed]=1000)
# shellcheck disable=SC2034 # start_api_server reads it
WITHOUT_AUDIT=1

for part in servers process; do
  # shellcheck source=/dev/null
  source "$LAB/controller/$part.sh"
done

prepare() {
  command -v go >/dev/null || cannot_run 'Go is not on PATH'
  (($#)) || set -- "${PARTS[@]}"
  require_parts "$@"
  prepare_api_servers
  if [[ $* == *speed* ]]; then find_controller --release; else find_controller; fi
  if [[ $* == *boot* ]]; then prepare_ha_cluster "${PACKAGED_KUBERNETES[-1]}"; fi
  go -C "$LAB/conformance" build -o "$RUN/harness" .
  ln -s "$(cluster_api_programs)" "$RUN/v1.14"
  [[ $* != *v1.10* ]] || ln -s "$(cached cluster-api build_cluster_api v1.10 . "$(fingerprint conformance/v1.10)")" "$RUN/v1.10"
}

scenario() {
  local part servers
  (($#)) || set -- "${PARTS[@]}"
  create_network
  [[ ${CAPILER_CORPUS:-} || $* != *expansion* ]] || skip "other people's classes: CAPILER_CORPUS is not set"
  for part; do
    case $part in
      controller*) servers=(6443 6444 6445) ;;
      boot | expansion) servers=(6443) ;;
      *) servers=(6443 6444) ;;
    esac
    # Go's servers otherwise spend a third of their time on garbage. A comparison of speed leaves them as they come.
    if [[ $part == speed || $part == boot ]]; then unset GOGC; else export GOGC=400; fi
    start_api_servers "${servers[@]}" &>servers.log
    if [[ $part == boot ]]; then
      use_manifests conformance.yaml
      take_orders &>orders.log &
    fi
    check "$part" hold "$part"
    [[ $part != boot ]] || kill $!
    stop_api_servers "${servers[@]}" 2>/dev/null
  done
}

# hold PART: what it leaves, such as the verdicts for the fixture, is kept in the cache.
hold() {
  local release=v1.14 kept=$CACHE/conformance-$1 status=0
  [[ $1 != *-* ]] || release=${1#*-}
  ./harness -run "$RUN" -checkout "$LAB/../.." -programs "$RUN/$release" -release "$release" -kubernetes "$SERVER_PROGRAMS" \
    -corpus "${CAPILER_CORPUS:-}" -seed "${SEED:-1}" -count "${COUNT:-${CASES[$1]:-0}}" "${1%-*}" &>harness.log || status=$?
  cat harness.log
  note "$(tail -n 1 harness.log)"
  rm -rf "$kept"
  mkdir "$kept"
  find . -maxdepth 1 '(' -name '*-644?.log' -o -name harness.log -o -name '*.jsonl' -o -name disagreements -o -name userdata ')' \
    -exec mv -t "$kept" {} +
  return "$status"
}

# The stand-in provider's hypervisor.
take_orders() {
  local order name
  mkdir -p orders
  while sleep 0.5; do
    for order in orders/*.*; do
      [[ -e $order ]] || continue
      name=$(basename "${order%.*}")
      if [[ $order == *.boot ]]; then start_container "$name" "$RUN/seeds/$name"; else cut_power "$name"; fi
      rm "$order"
    done
  done
}
