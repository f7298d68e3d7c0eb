# shellcheck shell=bash
# The compiler under test, and the lab's manifests.

# Takes a copy, so that a build during the run changes nothing.
find_capiler() {
  local binary=${CAPILER:-}
  if [[ -z $binary ]]; then
    say 'building capiler'
    binary=$(cd "$LAB/../.." && cargo build --quiet --bin capiler --message-format json-render-diagnostics |
      jq -r '.executable // empty')
  fi
  [[ -x $binary ]] || cannot_run "'$binary' is not a program"
  cp "$binary" "$RUN/capiler"
}

capiler() {
  "$RUN/capiler" "$@"
}

# use_manifests FILE...: makes these files of manifests/ the input of `render` and `secrets`.
# Only the run knows the values of their @NAME@ placeholders.
use_manifests() {
  local file
  rm -rf "$RUN/manifests"
  mkdir "$RUN/manifests"
  for file; do
    sed -e "s|@KUBERNETES_VERSION@|v$KUBERNETES_RELEASE|" \
      -e "s|@ETCD_TAG@|$(<"$IMAGES/etcd-tag")|" \
      -e "s|@USER_KEY@|${USER_KEY:-}|" \
      "$LAB/manifests/$file" >"$RUN/manifests/${file//\//-}"
  done
}

# render DIR [OPTION...]: bootable output. All renders of a run share their keys.
render() {
  capiler render "$RUN/manifests" --secrets "$RUN/secrets.yaml" --create-secrets --output-dir "$@"
}

render_preview() {
  capiler render "$RUN/manifests" --output-dir "$@"
}

secrets() {
  capiler secrets "$1" "$RUN/manifests" --secrets "$RUN/secrets.yaml"
}
