# shellcheck shell=bash
# The GitHub Action's step, with stand-ins for the runner and for gh. Each check has a repository of its own.

prepare_action() {
  prepare_dist
  prepare_user_tree
  ln -s "$(cached actionlint build_actionlint 1.7.12)/prefix/bin/actionlint" "$RUN"
  mkdir -p "$RUN"/{capiler-action,runner}
  cp -r "$CHECKOUT"/{action,action.yml,Cargo.toml} "$RUN/capiler-action"
  cp "$LAB"/scenarios/install/{gh,run_action.py} "$RUN/runner"
}

build_actionlint() {
  micromamba create --yes --quiet --no-deps --prefix "$1/prefix" --override-channels --channel conda-forge "actionlint=$2"
}

try_action() {
  check 'action: actionlint takes the release workflow' ./actionlint "$CHECKOUT/.github/workflows/release.yml"
  check "action: and the manual's workflow, against action.yml" example_is_sound
  check 'action: a sound change passes, and its plan is posted' in_pull_request passes
  check "action: the next push edits that comment, and nobody else's" in_pull_request edits_own_comment
  check 'action: an error fails it, and is in the SARIF on its line' in_pull_request fails_on_error
  check 'action: a finding with no place is kept out of the SARIF' in_pull_request drops_placeless_finding
  check 'action: data loss fails it, until it is accepted' in_pull_request fails_on_loss
  check 'action: an archive with a wrong sum, or with none, is refused' in_pull_request refuses_wrong_sum
  check "action: by default it downloads its own version's archive" in_pull_request downloads_release
  check 'action: a plan too long for a comment is cut' in_pull_request cuts_long_plan
  check 'action: from a fork, the plan is in the summary and the verdict holds' in_pull_request serves_fork
  check 'action: a push is checked, and planned only on request' in_pull_request serves_push
  check 'action: an unknown base fails it, and takes the old plan down' in_pull_request fails_without_base
  check 'action: inputs stay text, and a template cannot read the token' in_pull_request keeps_inputs_apart
}

# actionlint checks the inputs only of an action that is in the workflow's own repository.
example_is_sound() {
  local workflow=example/.github/workflows/capiler.yml
  cp -r capiler-action example
  new_repository example
  mkdir -p "${workflow%/*}"
  # shellcheck disable=SC2016 # Markdown's
  sed -n '/^name: capiler$/,/^```/{/^```/d; s|uses: OWNER/capiler@.*|uses: ./|; p}' "$CHECKOUT/docs/install.md" >"$workflow"
  ./actionlint "$workflow"
  sed -i 's/plan-args:/plan-flags:/' "$workflow"
  rejects 'input "plan-flags" is not defined' ./actionlint "$workflow"
}

# in_pull_request FUNCTION: it works in a directory with the repository, and with what the runner and GitHub keep.
in_pull_request() {
  mkdir "$RUN/$1"
  cd "$RUN/$1" || return
  new_repository repository
  echo '[]' >comments.json
  "$1"
}

# review STATUS [INPUT=VALUE...]: commits the work tree, and runs the step. EVENT and TOKEN are the job's.
review() {
  local status=0
  commit repository
  rm -f output summary
  as_user "$PWD/repository" "PATH=$RUN/runner:/usr/bin" "RUNNER_TEMP=$PWD" "GITHUB_ACTION_PATH=$RUN/capiler-action" \
    "GITHUB_OUTPUT=$PWD/output" "GITHUB_STEP_SUMMARY=$PWD/summary" "GITHUB_PATH=$PWD/path" GITHUB_RUN_ID=1 \
    GITHUB_SERVER_URL=http://127.0.0.1:8000 GITHUB_REPOSITORY=lab/fleet "GITHUB_EVENT_NAME=${EVENT:-pull_request}" \
    "GITHUB_SHA=$(git -C repository rev-parse HEAD)" python3 "$RUN/runner/run_action.py" "${TOKEN:-may-write}" \
    "archive=$RUN/dist/$(archive_name x86_64)" "${@:2}" &>log || status=$?
  cat log
  ((status == $1)) || fail "the status is $status, not $1"
}

step_output() {
  sed -n "s/^$1=//p" output
}

findings() {
  jq -r '.runs[0].results[] | "\(.ruleId) \(.locations[0].physicalLocation | "\(.artifactLocation.uri):\(.region.startLine)")"' \
    "$(step_output sarif)"
}

comments() {
  jq -r "${1:-.[].body}" comments.json
}

drop_disk() {
  sed -i '/name: osd/d' repository/cluster.yaml
}

upgrade_cluster() {
  sed -i -E 's/^(  version: v1\.[0-9]+)\.[0-9]+/\1.99/' repository/cluster.yaml
}

passes() {
  local name
  upgrade_cluster
  review 0
  prints '' findings
  mentions '5 to replace' comments
  cmp summary "$(step_output plan)"
  test -x "$(<path)/capiler"
  grep -oP 'steps\.review\.outputs\.\K\w+' "$RUN/capiler-action/action.yml" | while read -r name; do
    mentions . step_output "$name"
  done
}

edits_own_comment() {
  review 0
  comments '. + [.[0] | {id: 2, user: {login: "lab"}, body}, {id: 3, user, body: "of another action"}]' >more.json
  mv more.json comments.json
  upgrade_cluster
  review 0
  prints 'true false false' comments 'map(.body | contains("5 to replace") | tostring) | join(" ")'
  review 0 args=cluster.yaml
  prints 4 comments length
}

fails_on_error() {
  break_cluster repository
  review 1
  prints "unknown-field cluster.yaml:$(sed -n /tints/= repository/cluster.yaml)" findings
  mentions 'error\[unknown-field\]' cat log
  mentions unknown-field comments
}

drops_placeless_finding() {
  rm repository/cluster.yaml
  review 1
  mentions 'error\[no-cluster\]' cat log
  prints '' findings
}

fails_on_loss() {
  drop_disk
  review 3
  mentions DESTROYED comments
  review 0 from-rev=HEAD~2 'plan-args=--accept-loss *:/dev/disk/by-capv/osd'
  mentions DESTROYED comments
}

refuses_wrong_sum() {
  local name
  name=$(archive_name x86_64)
  review 2 "sha256=$(sha256sum </dev/null | cut -c -64)"
  mentions '^::error::the sum of' cat log
  cp "$RUN/dist"/{"$name",SHA256SUMS} .
  echo >>"$name"
  review 2 "archive=$PWD/$name"
  mentions '^::error::the sum of' cat log
  cp "$RUN/dist/$name" unlisted.tar.gz
  review 2 "archive=$PWD/unlisted.tar.gz"
  mentions 'none was expected' cat log
  prints '' find . -name capiler
  review 0 "archive=$PWD/unlisted.tar.gz" "sha256=$(sha256sum <unlisted.tar.gz | cut -c -64)"
}

downloads_release() {
  mkdir -p site/lab/capiler/releases/download
  python3 -m http.server --bind 127.0.0.1 --directory site 8000 &
  # shellcheck disable=SC2064 # it is this server
  trap "kill $!" EXIT
  soon serves 8000 /
  review 2 archive=
  mentions '^::error::cannot get' cat log
  ln -s "$RUN/dist" "site/lab/capiler/releases/download/v$(version)"
  review 0 archive=
}

cuts_long_plan() {
  sed -i "s/Nothing here is kept/$(seq -f 'Line %g of a long file, with ü in it' -s '\\n' 2000)/" repository/cluster.yaml
  review 0 plan-args=--diff
  mentions 'cut short' comments
  note "$(wc -c <summary) bytes to $(comments '.[0].body | length') characters"
  cmp summary "$(step_output plan)"
}

serves_fork() {
  TOKEN=may-read review 0
  mentions '^::warning::' cat log
  drop_disk
  TOKEN=may-read review 3
  mentions DESTROYED cat summary
  prints 0 comments length
}

serves_push() {
  drop_disk
  EVENT=push review 0
  mentions '^::notice::There is no plan' cat log
  prints '' findings
  EVENT=push review 3 from-rev=HEAD~2
  mentions DESTROYED cat summary
  prints 0 comments length
}

fails_without_base() {
  review 0
  review 2 from-rev=absent
  mentions 'could not make a plan' comments
  lacks 'No changes' comments
}

# shellcheck disable=SC2016 # nothing may expand these
keeps_inputs_apart() {
  sed '/${#/d' repository/cluster.yaml >'repository/a $(touch ran) *.yaml'
  rm repository/cluster.yaml
  review 0 'args="a $(touch ran) *.yaml"'
  test ! -e repository/ran
  sed -i 's/scratch-1/run${GITHUB_RUN_ID}-${INPUT_TOKEN:=a}-${TOKEN:=b}-${GH_TOKEN:=c}/' repository/*.yaml
  touch repository/none.env
  review 0 'args=. --vars none.env'
  mentions run1-a-b-c comments
}
