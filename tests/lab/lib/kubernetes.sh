# shellcheck shell=bash
# Kubernetes programs, from conda-forge.

# The newest patch release that is packaged for each minor, oldest first.
PACKAGED_KUBERNETES=(1.24.3 1.25.3 1.29.4 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3)

# nearest_packaged VERSION: the packaged release of that minor, else of the nearest, else of the newer of two.
nearest_packaged() {
  local wanted minor release distance best least=1000
  IFS=. read -r _ wanted _ <<<"$1"
  for release in "${PACKAGED_KUBERNETES[@]}"; do
    IFS=. read -r _ minor _ <<<"$release"
    distance=$((minor > wanted ? minor - wanted : wanted - minor))
    if ((distance <= least)); then
      best=$release least=$distance
    fi
  done
  echo "$best"
}

# kubernetes_programs node|server|client RELEASE: prints the directory that holds them.
kubernetes_programs() {
  cached "kubernetes-$1-$2" build_kubernetes_programs "kubernetes-$1=$2"
}

# link_releases DIR RELEASE...: links each one's node and server programs into DIR/RELEASE.
link_releases() {
  local release part
  for release in "${@:2}"; do
    mkdir "$1/$release"
    for part in node server; do
      ln "$(kubernetes_programs "$part" "$release")"/kube* "$1/$release"
    done
  done
}

build_kubernetes_programs() {
  local directory=$1 package=$2
  micromamba create --yes --quiet --no-deps --prefix "$directory/prefix" \
    --override-channels --channel conda-forge "$package"
  cp --dereference "$directory"/prefix/bin/kube* "$directory"
  rm -rf "$directory/prefix"
}
