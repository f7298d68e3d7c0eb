# shellcheck shell=bash
# capiler-controller against two real API servers, with the lab in the part of Cluster API.

for part in servers process stand-in bring-up life binding; do
  # shellcheck source=/dev/null
  source "$LAB/controller/$part.sh"
done

prepare() {
  prepare_api_servers
  find_controller
}

scenario() {
  require 'two API servers start' start_api_servers "$MANAGEMENT_PORT" "$WORKLOAD_PORT"
  require 'deploy/ applies with no warning' install_controller
  require 'CRDs at v1beta1 are served' install_crds
  check 'its RBAC cannot list, replace or delete Secrets' rbac_is_narrow
  check 'it refuses to start without a scope' \
    rejects 'required.*|--all-clusters' "$RUN/capiler-controller" --kubeconfig "$RUN/controller.kubeconfig"
  require "it starts with the Deployment's arguments" \
    start_shipped_controller --binding VSphereMachine=two-phase,DCSMachine=claimed

  check 'three control planes at once give one init, and workers wait' undisturbed
  check 'so it ends when the controller is killed at every write' killed_at_every_write
  check 'so it ends when every write meets a conflict' conflict_at_every_write
  check 'so it ends when two replicas race with no Lease' two_replicas_race
  check 'so it ends when the leader of two is killed; a clean stop frees the Lease' lease_passes_on

  check 'a paused Cluster or config gets no data until it is resumed' pause_holds
  check 'a move loses the status, and brings neither new data nor a second init' move_keeps_the_data
  check 'a bad config, a missing Secret and an invalid one are told apart, and mended' bad_config_is_mended
  check 'so are a missing CA and an invalid one' bad_authority_is_told_apart
  check 'drift is reported, and published data is never changed or made anew' drift_is_reported
  check "a token is refreshed and recreated until the node joins; a MachinePool's stays" tokens_last_until_the_join
  check 'no data is published while its token cannot be registered' unusable_workload_cluster_holds_data_back
  check "a takeover changes no spec and no Secret, and a stranger's Secret is left alone" takes_over
  check 'a standby management cluster gets no write until it is promoted' standby_is_idle
  check "Cluster API's own bootstrap controller is noticed if it is not idle" rival_is_noticed
  check 'deferred, on HCS: the bytes of "render --binding"' deferred_mode
  check 'claimed, on DCS, as Ignition 3: the same' claimed_mode
  check 'two-phase, on vSphere: the same' two_phase_mode
  check '15 MB of unrelated Secrets cost it no memory' ignores_unrelated_secrets
  check 'the shipped RBAC refused it nothing' rbac_was_enough
  check 'a restart of the API server ends as an undisturbed bring-up does' api_server_restarts
  check 'no data is published while the server does not list ClusterSettings' unlisted_kind_holds_data_back
  check 'no token or secret is in a log, a spec, a condition, an Event or a metric' nothing_leaks
  check 'its logs are JSON, and its metrics count' logs_are_structured

  # shellcheck disable=SC2034 # stand-in.sh reads it
  API_VERSION=v1beta2
  require 'the CRDs are replaced by those at v1beta2' replace_crds
  check 'the same process follows, and gives one init there too' undisturbed '{}'
  check 'it stops cleanly' stop_controller 8080
  # shellcheck disable=SC2154 # checks.sh counts
  ((failed == 0)) || save_controller_logs
}

replace_crds() {
  local name
  for name in $(jq -r 'select(.spec.group | startswith("infrastructure") | not).metadata.name' "$RUN/crds.json"); do
    api DELETE "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/$name" >/dev/null
  done
  soon lacks '"name": *"[a-z]+\.(bootstrap\.|controlplane\.)?cluster\.x-k8s\.io"' \
    api GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  install_crds '"name":"v1beta2"'
}

save_controller_logs() {
  rm -rf "$CACHE/failed-$SCENARIO"
  cp -r "$RUN/controllers" "$CACHE/failed-$SCENARIO"
  say "the controllers' logs are in $CACHE/failed-$SCENARIO"
}
