# shellcheck shell=bash
# Checks, their tally, and the assertions that they are made of.

say() {
  printf '[%4ds] %s\n' "$SECONDS" "$*" >&2
}

begin_checks() {
  passed=0 failed=0 skipped=0
  trap 'say "FAIL the scenario stopped early"; failed=$((failed + 1)); end_checks' EXIT
}

end_checks() {
  trap - EXIT
  ((failed == 0)) || save_node_logs
  if [[ ${CAPILER_LAB_HOLD:-} ]]; then
    say "holding the nodes until $RUN/hold is removed"
    touch "$RUN/hold"
    while [[ -e $RUN/hold ]]; do sleep 1; done
  fi
  echo "$passed passed, $failed failed$( ((skipped == 0)) || echo ", $skipped skipped")"
  exit $((failed > 0 || passed == 0))
}

# attempt COMMAND...: runs it, stopping at its first failing line, and sets STATUS.
# bash ignores `set -e` under `if`, `until`, `&&` and `||`, so never call this or its callers from there.
attempt() {
  set +e
  (
    set -e
    "$@"
  )
  STATUS=$?
  set -e
}

# check DESCRIPTION COMMAND...: one test. Its output is shown only if it fails.
check() {
  local description=$1
  shift
  : >"$RUN/check.note"
  attempt "$@" >"$RUN/check.log" 2>&1 </dev/null
  if ((STATUS == 0)); then
    passed=$((passed + 1))
    say "ok   $description$(<"$RUN/check.note")"
  else
    failed=$((failed + 1))
    say "FAIL $description$(<"$RUN/check.note")"
    tail -n 40 "$RUN/check.log" | sed 's/^/             /' >&2
  fi
}

# require DESCRIPTION COMMAND...: a check without which the rest makes no sense.
require() {
  check "$@"
  ((STATUS == 0)) || end_checks
}

# require_parts PART...: each is one of the scenario's PARTS.
# shellcheck disable=SC2153 # the scenario sets it
require_parts() {
  local part
  for part; do
    [[ " ${PARTS[*]} " == *" $part "* ]] || cannot_run "no part is called $part; there are: ${PARTS[*]}"
  done
}

skip() {
  skipped=$((skipped + 1))
  say "SKIP $*"
}

# note TEXT: a measurement to show beside the result of the current check.
note() {
  printf ' (%s)' "$*" >>"$RUN/check.note"
}

fail() {
  echo "$*" >&2
  return 1
}

# eventually SECONDS COMMAND...
eventually() {
  local limit=$1 deadline=$((SECONDS + $1)) log=$RUN/attempt.$BASHPID.log
  shift
  while true; do
    attempt "$@" >"$log" 2>&1
    ((STATUS != 0 && SECONDS < deadline)) || break
    sleep 1
  done
  cat "$log"
  ((STATUS == 0)) || fail "still failing after $limit s: $*"
}

# prints EXPECTED COMMAND...
prints() {
  local expected=$1 actual
  shift
  actual=$("$@")
  [[ $actual == "$expected" ]] || fail "$*: expected '$expected', got '$actual'"
}

# mentions REGEX COMMAND...
mentions() {
  local pattern=$1 actual
  shift
  actual=$("$@")
  grep -Eq -- "$pattern" <<<"$actual" || fail "$*: no /$pattern/ in: $actual"
}

# lacks REGEX COMMAND...: the command itself must succeed.
lacks() {
  local pattern=$1 actual
  shift
  actual=$("$@")
  ! grep -E -- "$pattern" <<<"$actual" || fail "$*: unexpected /$pattern/"
}

# silently COMMAND...: for programs that exit 0 after a warning.
silently() {
  local output
  output=$("$@" 2>&1) || fail "$*: $output"
  [[ -z $output ]] || fail "$*: $output"
}

# rejects REGEX COMMAND...: it fails, and for the reason given.
rejects() {
  local pattern=$1 log=$RUN/rejection.$BASHPID.log
  shift
  attempt "$@" >"$log" 2>&1
  ((STATUS != 0)) || fail "$*: succeeded"
  mentions "$pattern" cat "$log"
}
