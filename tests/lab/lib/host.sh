# shellcheck shell=bash
# What the lab needs from the machine that runs it.

# Ends the run with status 2: a scenario that cannot run has not passed.
cannot_run() {
  echo "lab: this host cannot run the scenario: $*" >&2
  exit 2
}

require_host() {
  [[ $(uname -sm) == 'Linux x86_64' ]] || cannot_run 'it is not Linux on x86-64'
  ((EUID == 0)) || cannot_run 'namespaces and mounts need root'
  command -v apt-get >/dev/null || cannot_run 'it has no apt-get'
  command -v micromamba >/dev/null || cannot_run 'micromamba, which installs Kubernetes, is not on PATH'
  unshare --mount --net --pid --fork true || cannot_run 'it does not let root create namespaces'
  grep -qw overlay /proc/filesystems || cannot_run 'its kernel has no overlayfs'
  mkdir -p "$CACHE"
  install_packages mmdebstrap debian-archive-keyring iproute2 jq openssl
}

# install_packages NAME...: those that are missing.
install_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  flock "$CACHE/apt.lock" apt-get update -qq
  DEBIAN_FRONTEND=noninteractive flock "$CACHE/apt.lock" \
    apt-get install -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

debian_mirror() {
  local mirror
  flock "$CACHE/apt.lock" apt-get update -qq >&2
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || cannot_run 'apt knows no Debian mirror'
  echo "$mirror"
}
