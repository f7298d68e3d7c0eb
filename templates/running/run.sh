#!/bin/bash
# Written by capiler plan, for the cluster {{ cluster }}. It may hold secrets. It needs bash 4.4, timeout and kubectl.
#   run.sh [apply]        takes the plan's steps. To resume, run it again
#   run.sh check          changes nothing: shows what is pending, any drift, and the days left on certificates
#   run.sh snapshot FILE  saves etcd
#   --skip NAME           leaves that machine out
#   --done NUMBER         says that you have taken that step, where nothing can show it
# Status: 0 done, 1 failed, 2 bad usage, 3 drift, 10 something is pending.
# $CAPILER_EXEC ADDRESS must run its standard input there as root; the default is ssh and sudo. No wait is longer than
# $CAPILER_TIMEOUT seconds, or a few times that for a whole update.
# shellcheck disable=SC1003,SC1112,SC2016,SC2088,SC2317,SC2329
set -euo pipefail

steps() {
{% for line in steps %}
  {{ line | safe }}
{% else %}
  :
{% endfor %}
}

# What the ConfigMaps go back to if the first machine fails.
old_settings() {
{% for line in old_settings %}
  {{ line | safe }}
{% else %}
  :
{% endfor %}
}

# machine NAME ADDRESS NODE ROLE CLASS. One that is to come has no script.
machines() {
{% for line in machines %}
  machine {{ line | safe }}
{% endfor %}
}

cluster={{ cluster }} planned={{ planned }} pki={{ pki }}
here=$(dirname -- "$0") patience=${CAPILER_TIMEOUT:-300}
names=() planes=()
declare -A address node class skipped=() taken=() found=() born=() was_ready=() cordoned=()
machine() {
  address[$1]=$2 node[$1]=$3 class[$1]=$5
  [ "$5" = new ] || names+=("$1")
  [ "$4" = worker ] || planes+=("$1")
}

{% include "running/reach.sh" %}

kubectl() { command kubectl --request-timeout 60s "$@"; }

# These four run on a machine.

days_left() {
  local path end name days=
  for path in "$pki"/{,etcd/}*.crt /etc/kubernetes/pki/kubelet.crt /var/lib/kubelet/pki/kubelet-client-current.pem \
    /etc/kubernetes/{admin,super-admin,controller-manager,scheduler}.conf; do
    name=${path#"$pki"/} && name=${name##/*/} && name=${name%.*}
    [[ -e $path && $days != *" $name="* ]] || continue
    end=$(if [[ $path == *.conf ]]; then sed -n 's/.*client-certificate-data: //p' "$path" | base64 -d; else cat "$path"; fi |
      openssl x509 -noout -enddate) || continue
    end=$(($(date -d "${end#*=}" +%s) - $(date +%s)))
    days+=" $name=$((end < 0 ? -1 + end / 86400 : end / 86400))"
  done
  echo "days:$days"
}

ask_etcd() { curl -sSfg --noproxy '*' -m 5 --cacert "$pki/etcd/ca.crt" --cert "$pki/etcd/healthcheck-client.crt" --key "$pki/etcd/healthcheck-client.key" "$@"; }

# The API server here is ready; and every member of etcd is healthy, has no alarm and is no learner.
health() {
  local manifests=/etc/kubernetes/manifests url members
  url=$(sed -n 's/.*advertise-address.endpoint: //p' $manifests/kube-apiserver.yaml | tr -d "'\"")
  curl -sSfkg --noproxy '*' -m 5 -o /dev/null --cert "$pki/apiserver-kubelet-client.crt" \
    --key "$pki/apiserver-kubelet-client.key" "https://$url/readyz" || return
{% if has_etcd %}
  url=$(sed -n 's/^ *- --advertise-client-urls=\([^,]*\).*/\1/p' $manifests/etcd.yaml)
  members=$(ask_etcd -d '{}' "$url/v3/cluster/member/list" | tr '{' '\n' | grep peerURLs) || return
  ! grep -E '"isLearner": *true' <<<"$members" && ! grep -v clientURLs <<<"$members" || return
  grep -o '"clientURLs": *\["[^"]*' <<<"$members" | cut -d '"' -f 4 | while read -r url; do
    [[ $(ask_etcd "$url/health") == *'"health":"true"'* ]] || { echo "the etcd member at $url is not healthy" && exit 1; }
  done
{% endif %}
}

# Prints a sum, and then the snapshot. It needs neither the API nor a quorum.
save() (
  set -eo pipefail
  PATH=/opt/bin:/usr/local/bin:$PATH
  flag() { sed -n "s/^ *- --$1=\([^,]*\).*/\1/p" /etc/kubernetes/manifests/etcd.yaml; }
  file=$(flag data-dir)/capiler-snapshot.db
  trap 'rm -f -- "$file" "$file.part"' EXIT
  container=$(ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==etcd-$1,labels.\"io.kubernetes.container.name\"==etcd" |
    grep -Fxf <(ctr -n k8s.io tasks ls | awk '$3 == "RUNNING" { print $1 }'))
  output=$(ctr -n k8s.io tasks exec --exec-id "capiler-$$" "$container" etcdctl --endpoints "$(flag advertise-client-urls)" \
    --cacert "$pki/etcd/ca.crt" --cert "$pki/etcd/healthcheck-client.crt" --key "$pki/etcd/healthcheck-client.key" \
    snapshot save "$file" 2>&1) || { echo "$output" >&2 && exit 1; }
  sha256sum <"$file"
  cat -- "$file"
)

# call FUNCTION [ARGUMENT]: a script that runs one of those.
call() { declare -p pki && declare -f ask_etcd "$1" && echo "$* </dev/null"; }

# send NAME MODE: runs the machine's update.sh.
send() {
  reach "${address[$1]}" $((24 * patience)) < <(
    [ "$2" != check ] || call days_left
    echo "export CAPILER_TIMEOUT=$patience; set -- $2"
    cat -- "$here/$cluster/$1/update.sh"
  )
}

# each FUNCTION NAME...: for up to 32 at once. None is started after one has failed.
each() {
  local name started=() next=0 status=0
  for name in "${@:2}"; do
    [ $((${#started[@]} - next)) -lt 32 ] || wait "${started[next++]}" || { status=1 && break; }
    "$1" "$name" &
    started+=($!)
  done
  while [ "$next" -lt "${#started[@]}" ]; do wait "${started[next++]}" || status=1; done
  return "$status"
}

ask() {
  local status=0
  send "$1" check >"$work/$1" 2>&1 || status=$?
  grep -q '^actions:' "$work/$1" || status=1
  echo "$status" >"$work/$1.status"
}
needs() { grep -Eq "^actions:.* ($2)( |$)" "$work/$1"; }

# Asks every machine, and sets `status` to the gravest answer.
survey() {
  local name asked=() line state
  for name in "${names[@]}"; do [ -n "${skipped[$name]:-}" ] || asked+=("$name"); done
  each ask "${asked[@]}"
  status=0 lapsed=
  for name in "${asked[@]}"; do
    case $(<"$work/$name.status") in
      0) state='done' ;;
      10) state=pending && status=$((status ? status : 10)) ;;
      3) state=drifted && status=$((status == 1 ? 1 : 3)) ;;
      *) state='silent, or not the machine that was planned for' status=1 ;;
    esac
    found[$name]=$state
    [[ $1 == quietly && $state =~ ^(done|pending)$ ]] || echo "$name: $state"
    while IFS= read -r line; do
      [[ $line != days:*=-* || " ${planes[*]} " != *" $name "* ]] || lapsed+=" $name"
      [[ $line == actions:* || ($1 == quietly && ($line == days:* || $state == pending)) ]] || echo "  ${line/#days:/days left:}"
    done <"$work/$name"
  done
}

is_healthy() { reach "${address[$1]}" 60 < <(call health) || { echo "on $1" && return 1; }; }
are_healthy() { each is_healthy "${planes[@]}"; }
gate() { await "etcd and every API server to be healthy" are_healthy; }

snapshot() {
{% if has_etcd %}
  local name healthy=() sum
  for name in "${planes[@]}"; do ! is_healthy "$name" &>/dev/null || { healthy=("$name") && break; }; done
  [ "${#healthy[@]}" -gt 0 ] || say "etcd is not healthy, so the snapshot may lack the last writes"
  for name in "${healthy[@]}" "${planes[@]}"; do
    [ -z "${skipped[$name]:-}" ] || continue
    # The CA's certificate tells this cluster's machine from another at the same address.
    if sum=$(umask 077 && reach "${address[$name]}" $((12 * patience)) < <(
      echo "$(declare -p pki); tr -d '[:space:]' <\"\$pki/ca.crt\" | grep -qF $authority || exit 1"
      call save "${node[$name]}"
    ) | { read -r sum && cat >"$1.part" && echo "$sum"; }) && [ "$(sha256sum <"$1.part")" = "$sum" ]; then
      sync -- "$1.part" && mv -- "$1.part" "$1"
      say "saved etcd from $name in $1"
      return
    fi
    rm -f -- "$1.part"
  done
  die "no control plane gave a snapshot"
{% else %}
  die "this cluster's etcd is external, and its backups are yours to take"
{% endif %}
}

# A part of the CA's signature.
authority={{ authority }}

# Reads the Nodes, once kubectl is known to reach this cluster.
connect() {
  local name time ready mark
  await "kubectl to reach the cluster" kubectl -n kube-system get configmap kube-root-ca.crt
  [[ $(kubectl -n kube-system get configmap kube-root-ca.crt -o 'jsonpath={.data.ca\.crt}' | tr -d ' \r\n') == *"$authority"* ]] ||
    die "kubectl reaches a cluster with another CA; set KUBECONFIG"
  kubectl get nodes -o 'jsonpath={range .items[*]}{.metadata.name},{.metadata.creationTimestamp},{.status.conditions[?(@.type=="Ready")].status},{.metadata.annotations.capiler\.dev/cordoned}{"\n"}{end}' >"$work/.nodes"
  while IFS=, read -r name time ready mark; do
    born[$name]=$time was_ready[$name]=$ready cordoned[$name]=$mark
  done <"$work/.nodes"
}

# The steps. Under "check" they only say what is pending.

pending() { status=$((status ? status : 10)) && echo "pending: $*"; }
has_pending() {
  local name
  for name; do [ "${found[$name]:-}" != pending ] || return 0; done
  return 1
}

before_updates() {
  [ "$mode" = check ] || ! has_pending "${planes[@]}" || timeout --foreground $((2 * patience)) bash -euo pipefail -c "$1" || die "this failed: $1"
}

back_up() {
  local file=$here/snapshot-${planned//:/}.db
  [[ $mode == check || -e $file ]] || ! has_pending "${planes[@]}" || { gate && snapshot "$file"; }
}

# patch KIND/NAME TYPE PATCH: in kube-system. Not as an argument, which any user can read.
patch() {
  local output dry=
  [ "$mode" != check ] || dry=--dry-run=server
  output=$(kubectl -n kube-system patch "$1" --type "$2" --patch-file /dev/stdin $dry <<<"$3") || die "could not patch $1"
  [[ $output == *'(no change)'* ]] || if [ "$mode" = check ]; then pending "$1"; else say "$output"; fi
}

roll_out() { [ "$mode" = check ] || command kubectl -n kube-system rollout status --timeout "${patience}s" "$1" >/dev/null; }

# taint NODE KEY=VALUE:EFFECT, or KEY:EFFECT- to remove one.
taint() {
  local all
  all=$(kubectl get node "$1" -o 'jsonpath={range .spec.taints[*]} {.key}={.value}:{.effect} {.key}:{.effect}- {end}')
  if [[ $2 == *- ]]; then [[ $all == *" $2 "* ]]; else [[ $all != *" $2 "* ]]; fi || return 0
  if [ "$mode" = check ]; then pending "node/$1, taint $2"; else kubectl taint node "$1" --overwrite "${2/=:/:}" >&2; fi
}

# manifest NAME text|base64 CONTENT
manifest() {
  local options=(--server-side --field-manager capiler -f "$work/.manifest")
  if [ "$2" = text ]; then printf %s "$3"; else base64 -d <<<"$3"; fi >"$work/.manifest"
  if [ "$mode" = check ]; then
    kubectl diff "${options[@]}" &>/dev/null || pending "the manifest $1"
  else
    await "the manifest $1 to be accepted" kubectl apply "${options[@]}"
  fi
}

# by_hand TEXT COMMAND...: stops unless the command says that it has been done.
by_hand() {
  ! "${@:2}" || return 0
  [ "$mode" != check ] || { pending "${1%%$'\n'*}" && return; }
  printf '%s\n' "capiler: this step is yours. Take it, and run this script again$([ "$2" != is_taken ] || echo " with --done $3")." "$1"
  exit 10
}
is_gone() { [[ -z ${born[$1]:-} || ! ${born[$1]} < $planned ]]; }
has_joined() { [[ -n ${born[$1]:-} && ! ${born[$1]} < $planned && ${was_ready[$1]} == True ]]; }
is_taken() { [ -n "${taken[$1]:-}" ]; }

drain() {
  say "draining $1"
  # A Node that someone else has cordoned stays so.
  [ -n "$(kubectl get node "$1" -o 'jsonpath={.spec.unschedulable}')" ] ||
    { kubectl annotate node "$1" --overwrite capiler.dev/cordoned=true >/dev/null && cordoned[$1]=true; }
  command kubectl drain "$1" --ignore-daemonsets --delete-emptydir-data --timeout "${patience}s" >&2
}
uncordon() { kubectl uncordon "$1" && kubectl annotate node "$1" capiler.dev/cordoned-; }

# finish NAME MODE: the machine asks for a new connection after a change of keys, and after a reboot.
finish() {
  local status=0 deadline
  send "$1" "$2" >"$work/$1.log" 2>&1 || status=$?
  deadline=$((SECONDS + 2 * patience))
  while [[ ($status == 11 || $status == 255) && $SECONDS -lt $deadline ]]; do
    sleep 1
    status=0
    send "$1" confirm >"$work/$1.last" 2>&1 || status=$?
    [[ $status == 11 || $status == 255 ]] || cat "$work/$1.last" >>"$work/$1.log"
  done
  [ "$status" != 0 ] || return 0
  [ "$status" != 12 ] || touch "$work/.half-way"
  sed "s/^/$1: /" "$work/$1.log" >&2
  die "$1 was not updated"
}

update_one() {
  local name=${node[$1]} gates=
  if has_pending "$1"; then
    # A key can be changed while a control plane that was named in --skip is down.
    [[ " ${planes[*]} " != *" $1 "* ]] || { [ "${#skipped[@]}" -gt 0 ] && ! needs "$1" health; } || gates=yes
    [ -z "$gates" ] || gate
    ! needs "$1" drain || drain "$name"
    say "updating $1"
    finish "$1" apply
    [ -z "$gates" ] || gate
    ! needs "$1" health || [ "${was_ready[$name]:-}" != True ] ||
      await "$name to be Ready" kubectl wait --for condition=Ready --timeout 10s node "$name"
  fi
  [[ -z ${cordoned[$name]:-} || -n ${skipped[$1]:-} ]] || await "$name to be uncordoned" uncordon "$name"
}

give_up() {
  local name
  [ ! -e "$work/.half-way" ] || die "stopped, with a machine half-way"
  for name in "${names[@]}"; do
    [[ ${found[$name]:-} != 'done' || ! ${class[$name]} =~ restart|pods|reboot ]] || die "stopped, with some machines updated"
  done
  old_settings
  die "stopped"
}

# update NAME...: at the same time.
update() {
  local name status
  [ "$mode" != check ] || return 0
  # Not in a condition, where bash would ignore the -e.
  set +e
  (
    set -e
    each update_one "$@"
  )
  status=$?
  set -e
  [ "$status" = 0 ] || give_up
  for name; do [ -n "${skipped[$name]:-}" ] || found[$name]='done'; done
}

# Neither of these can wait for the API.
recover() {
  local name again=
  for name in "${names[@]}"; do
    if has_pending "$name" && needs "$name" resume; then
      say "resuming $name"
      (finish "$name" apply) || give_up
      again=yes
    elif [[ " $lapsed " == *" $name "* ]]; then
      needs "$name" renew || die "$name has certificates that have expired; plan with --renew-certificates"
      say "renewing the expired certificates of $name"
      finish "$name" rescue
      again=yes
    fi
  done
  [ -z "$lapsed" ] || gate
  [ -z "$again" ] || survey quietly
}

machines
mode=apply file=
while [ $# -gt 0 ]; do
  case $1/${2:+more} in
    apply/* | check/*) mode=$1 ;;
    snapshot/more) mode=$1 file=$2 && shift ;;
    --done/more) taken[$2]=yes && shift ;;
    --skip/more)
      for name in "${names[@]}"; do [[ $name != "$2" && $name != "$2".* ]] || { skipped[$name]=yes && shift 2 && continue 2; }; done
      say "the plan has no machine $2" && exit 2
      ;;
    *) sed -n '3,8s/^# *//p' "$0" >&2 && exit 2 ;;
  esac
  shift
done
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

case $mode in
  snapshot) snapshot "$file" ;;
  check)
    survey aloud
    [ -z "$lapsed" ] || die "certificates have expired on$lapsed; plan with --renew-certificates"
    connect
    steps
    exit "$status"
    ;;
  apply)
    survey quietly
    [[ $status != 0 && $status != 10 ]] || recover
    [ "$status" != 1 ] || die "nothing more is changed; mend those machines, or leave each out with --skip NAME"
    [ "$status" != 3 ] || { say "nothing more is changed; put the edits in the manifests, or plan with --repair" && exit 3; }
    connect
    steps
    say "$cluster is up to date"
    ;;
esac
