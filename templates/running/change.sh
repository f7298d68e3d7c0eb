
  needs() { [[ " $(tr '\n' ' ' <"$journal/actions") " == *" $1 "* ]]; }
  note() { echo "$*" >>"$journal/actions" && sync "$journal/actions"; }
  mark() { touch "$journal/$1" && sync "$journal"; }

  # keep PATH: puts a copy in the journal, once.
  keep() {
    ! grep -qxF -- "$1" "$journal/paths" || return 0
    if [[ -e $1 || -L $1 ]]; then
      mkdir -p -- "$journal/old${1%/*}"
      cp -aT -- "$1" "$journal/old$1"
      [ -L "$1" ] || sync -- "$journal/old$1"
    fi
    echo "$1" >>"$journal/paths"
    sync "$journal/paths"
  }

  # put PATH MODE USER GROUP <CONTENT. The kubelet would take a name without a dot for a static pod.
  put() {
    local next=${1%/*}/.capiler-next
    keep "$1"
    make_directory "${1%/*}"{% if is_cloud_init %} "$3:$4"{% else %} root:root{% endif +%}
    rm -f -- "$next"
    (umask 077 && set -C && cat >"$next")
    chown -h -- "$3:$4" "$next"
    chmod "$2" -- "$next"
    if [[ $1 == /etc/sudoers* ]] && command -v visudo >/dev/null && ! visudo -cqf "$next"; then
      rm -f -- "$next"
      fail "sudo would not accept $1"
    fi
    sync -- "$next"
    mv -TZ -- "$next" "$1"
  }
  make_directory() { [ -d "${1:-/}" ] || { make_directory "${1%/*}" "$2" && mkdir -Z -- "$1" && chown -h -- "$2" "$1"; }; }

  # copy FROM TO: with its owner, mode and label, in one step.
  copy() { cp -aT --remove-destination -- "$1" "${2%/*}/.capiler-next" && mv -T -- "${2%/*}/.capiler-next" "$2"; }

  set_file() {
    local path=$1 mode user group
    read -r _ mode user group <<<"$3"
{% if is_cloud_init %}
    # cloud-init writes through the image's links.
    [[ ! -L $1 || $1 == /etc/resolv.conf || $3 == absent || $(stat -c %u -- "$1") != 0 ]] || path=$(realpath -m -- "$1")
{% endif %}
    if [[ $2 == image && -f $path ]]; then
      mkdir -p -- "$state/image${1%/*}"
      chmod 700 "$state/image"
      cp -aT -- "$path" "$state/image$1"
    fi
    keep "$path"
    if [ "$3" != absent ]; then
      case $5 in
        text) printf %s "$6" ;;
        base64) base64 -d <<<"$6" ;;
      esac | put "$path" "$mode" "$user" "$group"
    elif [ -e "$state/image$1" ]; then
      copy "$state/image$1" "$1"
    else
      rm -f -- "$1"
    fi
  }
  set_generated() { set_file "$@"; }
  set_secret() { set_file "$@"; }
{% if deletes %}

  # A new node would have the image's own file there, which the first boot overwrote.
  is_lost() {
    [[ $1 == file && $4 == absent && ! -e $state/image$2 ]] && { dpkg-query -S -- "$2" || rpm -qf -- "$2"; } &>/dev/null &&
      echo "drift: file $2 belongs to a package, whose copy is gone; keep it in the manifests, or use --replace"
  }
{% endif %}

  set_flag() {
    local words
    words=$({ flags | grep -v -- "^--$1=" || true; tr ' ' '\n' <<<"${3#absent}"; } | sed '/^$/d' | sort -st = -k 1,1 | paste -sd ' ')
    echo "KUBELET_KUBEADM_ARGS=\"$words\"" | put /var/lib/kubelet/kubeadm-flags.env 0644 root root
  }
{% if "access" in actions %}

  # Rolls back, also after a reboot, unless a new connection shows that the operator can still get in.
  arm() {
    printf '%s\n' '[Service]' "Environment=CAPILER_TIMEOUT=$patience" \
      "ExecStart=/bin/sh -c 'sleep $((patience < 120 ? patience : 120)); exec /bin/bash $journal/update.sh undo'" \
      '[Install]' WantedBy=multi-user.target >/etc/systemd/system/capiler-undo.service
    systemctl daemon-reload
    systemctl enable -q capiler-undo.service
    systemctl restart capiler-undo.service
  }
  disarm() {
    [ -e /etc/systemd/system/capiler-undo.service ] || return 0
    systemctl disable -q --now capiler-undo.service
    rm /etc/systemd/system/capiler-undo.service
    systemctl daemon-reload
  }
{% endif %}
{% if "sshd" in actions %}
  reload_sshd() {
    local unit
    for unit in ssh.service sshd.service; do
      if systemctl is-active -q "$unit"; then sshd -t && systemctl reload "$unit" && return || return; fi
    done
  }
{% endif %}
{% if resolver %}

  # use_resolver NETWORK_CONFIG SERVERS DOMAINS: in the files that cloud-init made of it, and in systemd-resolved.
  use_resolver() {
{% if is_cloud_init %}
    local known path
    printf %s "$1" >"$work/network.yaml"
    [ -z "$1" ] || for known in netplan:netplan/50-cloud-init.yaml networkd:systemd/network/10-cloud-init-\* \
      network-manager:NetworkManager/system-connections/cloud-init-\* eni:network/interfaces.d/50-cloud-init\* \
      sysconfig:sysconfig/network\*/ifcfg-\*; do
      for path in /etc/${known#*:}; do
        [ -e "$path" ] || continue
        [ -e "$work/network$path" ] || cloud-init devel net-convert --network-data "$work/network.yaml" --kind yaml \
          --directory "$work/network" --distro "$(. /etc/os-release && echo "$ID")" --output-kind "${known%%:*}"
        [ ! -e "$work/network$path" ] || put "$path" "$(stat -c %a -- "$path")" "$(stat -c %u -- "$path")" \
          "$(stat -c %g -- "$path")" <"$work/network$path"
      done
    done
{% endif %}
    if systemctl is-active -q NetworkManager.service; then nmcli connection reload; fi
    if systemctl is-active -q systemd-resolved.service; then
      systemctl restart systemd-resolved.service
      # shellcheck disable=SC2086 # they are lists of words
      { resolvectl dns {{ resolver.interface }} ${2:-""} && resolvectl domain {{ resolver.interface }} ${3:-""}; } ||
        say "systemd-resolved takes the new servers at the next boot"
    fi
  }
{% endif %}
{% if "time" in actions %}

{% if is_cloud_init %}
  is_time() {
    if grep -qrswF -- "$1" /etc/chrony* /etc/ntp.conf /etc/ntpsec /etc/systemd/timesyncd.conf.d; then [ "$2" = present ]; else [ "$2" = absent ]; fi
  }
  # Only cloud-init knows which daemon it chose. Its configuration in CLOUD_CFG wins over the userdata.
  use_time_servers() {
    echo "$1" >"$work/time.yaml"
    [ -z "$1" ] || CLOUD_CFG=$work/time.yaml timeout "$patience" cloud-init single --name ntp --frequency always
  }
{% else %}
  use_time_servers() {
    local unit
    if systemctl cat ntpd.service &>/dev/null; then systemctl enable -q --now ntpd.service; fi
    for unit in ntpd chronyd chrony systemd-timesyncd; do
      if systemctl is-active -q "$unit.service"; then systemctl restart "$unit.service"; fi
    done
  }
{% endif %}
{% endif %}
{% if upgrade %}

  upgrade() {
    bash /etc/capiler/install.sh kubeadm
{% if upgrade.settings %}
    printf %s {{ upgrade.settings }} >"$work/upgrade.yaml"
{% endif %}
{% if pods %}
    yield_address
{% endif %}
    mark upgrading
    timeout $((6 * patience)){% for word in upgrade.command %} {{ word }}{% endfor %}{% if upgrade.settings %} --config "$work/upgrade.yaml"{% endif +%}
    # It leaves a copy of etcd's data there.
    find /etc/kubernetes/tmp -mindepth 1 -maxdepth 1 -newer "$journal/id" -exec rm -rf {} +
  }
{% endif %}
{% if waits %}

  has_runtime() { timeout 20 ctr plugins ls >"$work/plugins" && ! grep -E ' cri .* error' "$work/plugins"; }
  has_kubelet() {
    local port
    port=$(sed -n 's/^healthzPort: //p' /var/lib/kubelet/config.yaml)
    systemctl is-active -q kubelet.service &&
      { [ "$port" = 0 ] || curl -sf --noproxy '*' -m 5 "http://localhost:${port:-10248}/healthz"; }
  }
  # A kubelet may answer, and give up a moment later.
  keeps_kubelet() { has_kubelet && sleep 4 && has_kubelet; }
  await_health() {
    await containerd has_runtime && await "the kubelet" keeps_kubelet{% for pod in (pods.names if pods else []) %} &&
      await {{ pod }} probe {{ pod }} "$manifests"/{{ pod }}.yaml{% endfor +%}
  }
{% endif %}

  # act old|new
  act() {
    mark acting
{% if "reload" in actions %}
    if needs reload; then systemctl daemon-reload; fi
{% endif %}
{% if "modules" in actions %}
    if needs modules; then systemctl restart systemd-modules-load.service; fi
{% endif %}
{% for file in sysctls %}
    if needs sysctl && [ -e {{ file }} ]; then sysctl -qe -p {{ file }}; fi
{% endfor %}
{% if resolver %}
    if needs resolver && [ "$1" = new ]; then use_resolver {{ resolver.network }} {{ resolver.new[0] }} {{ resolver.new[1] }}; fi
    if needs resolver && [ "$1" = old ]; then use_resolver '' {{ resolver.old[0] }} {{ resolver.old[1] }}; fi
{% endif %}
{% if "time" in actions %}
    if needs time && [ "$1" = new ]; then use_time_servers {{ time[1] }}; fi
    if needs time && [ "$1" = old ]; then use_time_servers {{ time[0] }}; fi
{% endif %}
{% if "trust" in actions %}
    if needs trust; then bash -c {{ trust }}; fi
{% endif %}
{% if "containerd" in actions %}
    if needs containerd; then systemctl restart containerd.service && await containerd has_runtime || return; fi
{% endif %}
{% if "renew" in actions %}
    if needs renew && [ "$1" = new ]; then renew; fi
{% endif %}
{% if upgrade %}
    if needs upgrade && [ "$1" = new ]; then upgrade; fi
{% endif %}
{% if "install" in actions %}
    if needs install && [ "$1" = new ]; then
      bash /etc/capiler/install.sh
      systemctl restart containerd.service
    fi
{% endif %}
{% if "kubelet-config" in actions %}
    if needs kubelet-config && [ "$1" = new ]; then
      keep /var/lib/kubelet/config.yaml
      timeout "$patience" kubeadm upgrade node phase kubelet-config{% if patches %} --patches {{ patches }}{% endif +%}
      [ ! -d /etc/kubernetes/tmp ] || find /etc/kubernetes/tmp -mindepth 1 -maxdepth 1 -newer "$journal/id" -exec rm -rf {} +
    fi
{% endif %}
{% if "managers" in actions %}
    if needs managers; then systemctl stop kubelet.service && rm -f /var/lib/kubelet/{cpu,memory}_manager_state || return; fi
{% endif %}
{% if "kubelet" in actions %}
    if needs kubelet; then systemctl restart kubelet.service && await "the kubelet" has_kubelet || return; fi
{% endif %}
{% if pods and pods.restarts %}
    if needs pods && [ "$1" = new ]; then update_pods; fi
    # A kubelet that starts anew forgets that a pod kept failing.
    if needs pods && [ "$1" = old ]; then systemctl restart kubelet.service && restart_pods; fi
{% endif %}
{% if hooks %}
    on_change
{% endif %}
  }

  advance() {
    if [ ! -d "$journal" ]; then
      rm -rf "$journal.new"
      mkdir -p "$state"
      mkdir -m 700 "$journal.new"
      (cd "$journal.new" && echo "$journal_version" >version && echo "$id" >id && echo "$actions" >actions && touch paths && sync -- *)
      { declare -f update && echo 'update "$@"'; } >"$journal.new/update.sh"
      sync "$journal.new/update.sh"
      mv -T "$journal.new" "$journal"
    fi
{% if "renew" in actions %}
    # No member is healthy until a majority has new certificates, so nothing is waited for.
    if needs lapsed; then
      renew
      restart_pods
      return
    fi
{% endif %}
    if [ ! -e "$journal/written" ]; then
{% if "access" in actions %}
      if needs access; then arm; fi
{% endif %}
      same() { :; }
      item() { ! declare -F "set_$1" >/dev/null || "is_$1" "$2" "$4" || "set_$1" "${@:2}"; }
      items
{% if "sshd" in actions %}
      if needs sshd; then reload_sshd; fi
{% endif %}
      mark written
{% if "access" in actions %}
      if needs access; then exit 11; fi
{% endif %}
    fi
{% if "access" in actions %}
    disarm
{% endif %}
    if [ ! -e "$journal/acted" ]; then
      act new
{% if "reboot" in actions %}
      cp /proc/sys/kernel/random/boot_id "$journal"
{% endif %}
      mark acted
    fi
{% if "reboot" in actions %}
    if needs reboot && [ "$(<"$journal/boot_id")" = "$(</proc/sys/kernel/random/boot_id)" ]; then
      await_health
      reboot_soon
      exit 11
    fi
{% endif %}
{% if waits %}
    if needs health; then await_health; fi
{% endif %}
  }
{% if "reboot" in actions %}
  reboot_soon() { systemctl is-active -q capiler-reboot.timer || systemd-run --quiet --unit capiler-reboot --on-active 2 --timer-property AccuracySec=1 systemctl reboot; }
{% endif %}

  roll_back() {
    local path status=0
    rm -f "$journal"/{written,acted,*.yaml}
    while IFS= read -r path; do
      rm -f -- "${path%/*}/.capiler-next"
      if [[ -e $journal/old$path || -L $journal/old$path ]]; then copy "$journal/old$path" "$path"; else rm -f -- "$path"; fi || status=1
    done <"$journal/paths"
{% if "sshd" in actions %}
    if needs sshd; then reload_sshd || status=1; fi
{% endif %}
    if [ -e "$journal/acting" ]; then
      act old || status=1
{% if waits %}
      if needs health; then await_health || status=1; fi
{% endif %}
    fi
{% if "reboot" in actions %}
    [[ ! -e $journal/boot_id || $(<"$journal/boot_id") == "$(</proc/sys/kernel/random/boot_id)" ]] || reboot_soon
{% endif %}
{% if "access" in actions %}
    disarm
{% endif %}
    close
    if [ "$status" = 0 ]; then say "rolled back"; else say "rolled back, but not all of it worked: look at this machine"; fi
  }
  close() { rm -rf "$journal.new" && mv -T "$journal" "$journal.new" && rm -rf "$journal.new"; }

  transact() {
    local status
    identify || exit 1
    if [ "$1" != undo ]; then
      verify >"$work/found"
      status=$?
      [ "$status" = 10 ] || { cat "$work/found" && exit "$status"; }
      [[ $1 != confirm || -d $journal ]] || fail "the update was rolled back, or never began" || exit
      [ "$1" != rescue ] || actions=lapsed
      # Not in a condition, where bash would ignore the -e.
      (
        set -e
        advance
      )
      status=$?
      [ "$status" != 0 ] || { close && say "updated" && exit; }
      [ "$status" != 11 ] || { say 'run "update.sh confirm" over a new connection' && exit 11; }
    fi
    [ -d "$journal" ] || { say "there is nothing to undo" && exit; }
    if [ -e "$journal/upgrading" ] || needs lapsed; then fail "this cannot be undone; mend the cause, and run it again" || exit 12; fi
    roll_back
    [ "$1" = undo ]
  }
