# shellcheck shell=bash
# Trees and images, kept outside the checkout and named after what went into them.

CACHE=$(realpath -m "${CAPILER_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/capiler-lab}")

# cached NAME BUILDER ARG...: prints the directory that `BUILDER DIR ARG...` filled.
# The key is the builder's code and its arguments: pass a `fingerprint` of whatever else it reads.
cached() {
  local name=$1 builder=$2 key entry
  shift 2
  key=$({ declare -f "$builder" && printf '%s\n' "$@"; } | sha256sum)
  entry=$CACHE/$name-${key:0:12}
  mkdir -p "$CACHE"
  (
    flock 9
    [[ ! -d $entry ]] || exit 0
    say "building $name"
    rm -rf --one-file-system "$entry.part"
    mkdir "$entry.part"
    trap 'tail -n 30 "$entry.log" >&2; echo "lab: could not build $name; see $entry.log" >&2' EXIT
    ("$builder" "$entry.part" "$@") >"$entry.log" 2>&1 9>&-
    trap - EXIT
    mv "$entry.part" "$entry"
    rm "$entry.log"
  ) 9>"$entry.lock"
  echo "$entry"
}

# fingerprint PATH...: a digest of the names and contents of files under tests/lab.
fingerprint() {
  (cd "$LAB" && find "$@" -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
}
