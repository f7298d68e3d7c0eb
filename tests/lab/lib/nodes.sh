# shellcheck shell=bash
# What container nodes and VMs have in common. A node's state is in $RUN/nodes/NAME.

SUCCESS_FILE=/run/cluster-api/bootstrap-success.complete

node_kind() {
  cat "$RUN/nodes/$1/kind"
}

# on NODE COMMAND...: as root.
on() {
  "$(node_kind "$1")_exec" "$@"
}

console() {
  tr -d '\r' <"$RUN/nodes/$1/console.log"
}

# The link goes first: a machine without power closes no connection and says no goodbye.
cut_power() {
  local pid
  pid=$(<"$RUN/nodes/$1/pid")
  ip link delete "$1-0"
  kill -KILL "$pid"
  rm "$RUN/nodes/$1/pid"
  eventually 60 test ! -e "/proc/$pid"
  ip link delete "$1-1" 2>/dev/null || true
}

# await_boot NODE SECONDS: until systemd has no start job left, and so the bootstrap is over.
await_boot() {
  eventually "$2" boot_is_over "$1" "$2"
}

boot_is_over() {
  mentions '^(running|degraded)$' on "$1" sh -c "timeout $2 systemctl is-system-running --wait || true"
}

# bootstraps NODE SECONDS
bootstraps() {
  await_boot "$1" "$2"
  on "$1" test -e "$SUCCESS_FILE" || fail "$1 has no $SUCCESS_FILE: $(console "$1" | tail -n 30)"
}

# refuses_to_bootstrap NODE SECONDS REGEX: the console says why, and kubeadm never ran.
refuses_to_bootstrap() {
  await_boot "$1" "$2"
  mentions "capiler: .*$3" console "$1"
  on "$1" test ! -e "$SUCCESS_FILE"
  on "$1" test ! -e /var/lib/kubelet/config.yaml
  lacks '\[preflight\]' console "$1"
}

save_node_logs() {
  local logs=$CACHE/failed-$SCENARIO directory node
  [[ -d $RUN/nodes ]] || return 0
  rm -rf "$logs"
  mkdir "$logs"
  for directory in "$RUN"/nodes/*; do
    node=${directory##*/}
    console "$node" >"$logs/$node.console" || true
    [[ -e $directory/pid ]] || continue
    on "$node" journalctl --no-pager >"$logs/$node.journal" 2>&1 || true
    on "$node" sh -c 'tail -n 200 /var/log/pods/*/*/*.log' >"$logs/$node.pods" 2>&1 || true
  done
  say "the nodes' logs are in $logs"
}
