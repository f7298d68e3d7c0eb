# shellcheck shell=bash
# The controller under test: installed from deploy/, and run as its Deployment would run it.

# find_controller [CARGO_OPTION...]
find_controller() {
  local binary=${CAPILER_CONTROLLER:-}
  if [[ -z $binary ]]; then
    say 'building capiler-controller'
    binary=$(cd "$LAB/../.." && cargo build --quiet --features controller --bin capiler-controller "$@" \
      --message-format json-render-diagnostics | jq -r '.executable // empty')
  fi
  [[ -x $binary ]] || cannot_run "'$binary' is not a program"
  cp "$binary" "$RUN/capiler-controller"
}

# A warning would be the Deployment's breach of the restricted Pod Security Standard.
install_controller() {
  local token
  "$CLIENT_PROGRAMS/kubectl" --kubeconfig "$RUN/admin-$MANAGEMENT_PORT.kubeconfig" --cache-dir "$RUN/kubectl-cache" \
    --warnings-as-errors apply --filename "$LAB/../../deploy"
  token=$(NAMESPACE=capiler-system manage create token capiler-controller)
  kubeconfig "https://127.0.0.1:$MANAGEMENT_PORT" "$token" >"$RUN/controller.kubeconfig"
  mkdir "$RUN/controllers"
}

# start_controller PORT ARG...: the port, on which it serves its metrics, is its name here.
start_controller() {
  (
    set +e
    "$RUN/capiler-controller" --kubeconfig "$RUN/controller.kubeconfig" "${@:2}" &
    echo $! >"$RUN/controllers/$1.pid"
    wait $!
    echo $? >"$RUN/controllers/$1.status"
  ) &>>"$RUN/controllers/$1.log" &
  soon serves "$1" /readyz
}

# start_own_controller PORT ARG...: for the namespace of the current check only.
start_own_controller() {
  start_controller "$1" --listen "127.0.0.1:$1" --namespace "$NAMESPACE" --lease-name "$NAMESPACE" "${@:2}"
}

# start_shipped_controller ARG...: with the Deployment's own arguments, and so on port 8080.
start_shipped_controller() {
  local shipped
  shipped=$(api GET /apis/apps/v1/namespaces/capiler-system/deployments/capiler-controller)
  mapfile -t shipped < <(jq -r '.spec.template.spec.containers[0].args[]' <<<"$shipped")
  start_controller 8080 "${shipped[@]}" "$@"
}

# stop_controller PORT [SIGNAL]
stop_controller() {
  kill "-${2:-TERM}" "$(<"$RUN/controllers/$1.pid")"
  soon test -s "$RUN/controllers/$1.status"
  [[ ${2:-} ]] || prints 0 cat "$RUN/controllers/$1.status"
  rm "$RUN/controllers/$1.status"
}

# serves PORT PATH
serves() {
  curl --silent --show-error --fail --noproxy '*' --max-time 10 "http://127.0.0.1:$1$2"
}

# metric PORT REGEX: the sum of the samples that match.
metric() {
  serves "$1" /metrics | awk -v pattern="^capiler_$2" '$1 ~ pattern { sum += $2 } END { print sum + 0 }'
}

# memory PORT VmRSS|VmHWM: resident now or at its peak, in KiB.
memory() {
  awk -v field="$2:" '$1 == field { print $2 }' "/proc/$(<"$RUN/controllers/$1.pid")/status"
}

# has_said PORT REASON: of a config in the current namespace.
has_said() {
  grep "\"config\":\"$NAMESPACE/" "$RUN/controllers/$1.log" | grep "\"reason\":\"$2\""
}

# writes: `verb resource name` for each of the controller's writes in the current namespace that the server took.
writes() {
  sed -n "/\"namespace\":\"$NAMESPACE\"/p" "$RUN/audit.log" |
    jq -r 'select((.verb | IN("get", "list", "watch") | not) and .responseStatus.code < 300)
      | "\(.verb) \(.objectRef.resource) \(.objectRef.name)"'
}
