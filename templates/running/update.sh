#!/bin/bash
# Written by capiler plan, for {{ name }} of {{ cluster }}. It may hold secrets. run.sh sends it, or run it there as root:
#   update.sh [apply]  0 done, 1 failed and rolled back, 3 drift, 11 run "confirm" over a new connection,
#                      12 failed half-way, past what can be undone
#   update.sh check    changes nothing: 0 done, 10 pending, 3 drift
#   update.sh undo     rolls back an update that was cut off
# It is one function, so that a cut transfer runs nothing.
# shellcheck disable=SC1003,SC1090,SC1091,SC1112,SC2016,SC2034,SC2088,SC2317,SC2329
update() {
  # item KIND NAME OLD NEW ACTIONS [CONTENT] changes, and same KIND NAME STATE... must be so already.
  items() {
{% for line in items %}
    {{ line | safe }}
{% endfor %}
  }
{% if hooks %}

  on_change() {
{% for hook in hooks %}
    if needs {{ hook.word }}; then timeout "$patience" sh -ec {{ hook.run }}; fi
{% endfor %}
  }
{% endif %}
{% if pods %}

  # What kubeadm makes the control plane from.
  new_settings={{ pods.new }}
  old_settings={% if pods.old %}{{ pods.old }}{% else %}$new_settings{% endif +%}
{% endif %}

  id={{ id }} state=/etc/capiler/state patience=${CAPILER_TIMEOUT:-300}
  journal=$state/update journal_version=1
  export LC_ALL=C PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  umask 022
  set -o pipefail

  say() { echo "capiler: $*"; }
  fail() { say "$@" && return 1; }

  # await WHAT COMMAND...
  await() {
    local deadline=$((SECONDS + patience))
    until "${@:2}" &>/dev/null; do
      [ "$SECONDS" -lt "$deadline" ] || fail "after $patience s, still waiting for $1" || return
      sleep 1
    done
  }

  identify() {
    local name authority
    name=$(uname -n)
    [ "${name%%.*}" = {{ hostname }} ] || fail "this is $name, not" {{ hostname }} || return
    authority=$(sed -n '/BEGIN CERT/,/END CERT/p; /END CERT/q' {{ authority_path }} | grep -v -- - | tr -d ' \r\n' | sha256sum)
    [ "${authority:0:64}" = {{ authority }} ] || fail "this machine is not under the CA of" {{ cluster }} || return
    [[ ! -d $journal || $(cat "$journal/version" "$journal/id") == "$journal_version"$'\n'"$id" ]] ||
      fail "another update was cut off here; first run $journal/update.sh, to finish it, or the same with undo"
  }

  # Sets `actions`, and returns 0, 3 or 10.
  verify() {
    local status=0 kept
    actions=
    drift() {
      status=3
      case $1 in
        generated) echo "drift: $2, which capiler generates; an older release may have written it. --repair overwrites it" ;;
        secret) echo "drift: $2, which is key material; give --from-secrets the keys that run" ;;
        *) echo "drift: $1 $2" ;;
      esac
    }
    same() { "is_$1" "$2" "$3" || "is_$1" "$2" "${4:-$3}" || drift "$@"; }
    item() {
      ! "is_$1" "$2" "$4" || return 0
      [[ $3 == any || $3 == image ]] || "is_$1" "$2" "$3" || { drift "$@" && return; }
{% if deletes %}
      ! is_lost "$@" || { status=3 && return; }
{% endif %}
      echo "pending: $1 $2"
      actions+=" $5"
      [ "$status" = 3 ] || status=10
    }
    items
    if kept=$(cat "$journal/actions" 2>/dev/null); then
      actions="resume $kept"
      [ "$status" = 3 ] || status=10
    fi
    return "$status"
  }

  is_kubelet() {
    [[ $(kubelet --version 2>/dev/null)+ == *" $2"[.+-]* || ($2 == {{ version }} && -e $journal/acting) ]]
  }

  is_file() {
    local sum mode user group
    read -r sum mode user group <<<"$2"
    if [ "$sum" = absent ]; then
      [[ ! -e $1 && ! -L $1 ]] || cmp -s -- "$1" "$state/image$1"
    else
      [[ -f $1 && $(sha256sum <"$1") == "$sum  -" ]] &&
        [ -n "$(find -H "$1" -maxdepth 0 -perm "$mode" -user "$user" -group "$group" 2>/dev/null)" ]
    fi
  }
  is_generated() { is_file "$@"; }
  is_secret() { is_file "$@"; }

  flags() { sed -n 's/^KUBELET_KUBEADM_ARGS="\(.*\)"$/\1/p' /var/lib/kubelet/kubeadm-flags.env | tr -s ' ' '\n'; }
  is_flag() { [ "$(flags | grep -- "^--$1=" | paste -sd ' ')" = "${2#absent}" ]; }
{% if has_accounts %}
{% include "running/accounts.sh" %}
{% endif %}
{% if pods %}
{% include "running/pods.sh" %}
{% endif %}
{% if changes %}
{% include "running/change.sh" %}
{% endif %}

  mode=${1:-apply}
  work=$(mktemp -d /run/capiler-update.XXXXXX) || exit 1
  trap 'rm -rf -- "$work"' EXIT
  exec </dev/null
{% if changes %}
  if [ "$mode" = locked ]; then
    install -m 600 /dev/null /run/capiler-update.log
    touch "${0%/*}/started"
    transact "$2" 2>&1 | tee /run/capiler-update.log
    exit
  fi
{% endif %}
  is_idle() { [[ ! $(systemctl is-active capiler-update.service) =~ ^(active|activating|deactivating)$ ]]; }
  patience=$((12 * patience)) await "the update that is running" is_idle || exit 1
  identify || exit 1
  case $mode in
    check)
      verify
      status=$?
      echo "actions: $actions"
      exit "$status"
      ;;
{% if changes %}
    apply | confirm | undo | rescue)
      # The unit's name is the lock, and the unit outlives this connection.
      { declare -f update && echo 'update "$@"'; } >"$work/update.sh"
      start() {
        systemctl reset-failed capiler-update.service
        systemd-run --quiet --wait --collect --unit capiler-update --property IgnoreSIGPIPE=no \
          --setenv "CAPILER_TIMEOUT=$patience" /bin/bash "$work/update.sh" locked "$mode"
        status=$?
        [ -e "$work/started" ]
      }
      await "systemd to start capiler-update.service" start || exit 1
      cat /run/capiler-update.log
      exit "$status"
      ;;
{% else %}
    apply | confirm) verify ;;
{% endif %}
    *) fail "there is no command $mode" ;;
  esac
}
update "$@"
