# shellcheck shell=bash
# Mutated flags, files and scripts, given to their real readers and to `capiler check`. Parts: [SEED [SIZE [READER...]]].

RELEASES=(1.30.3 1.32.3 1.34.3)

prepare() {
  local layer=$RUN/layer/opt/lab
  prepare_trees
  cached netplan-tree build_netplan "$NODE_TREE" >"$RUN/netplan-tree"
  mkdir -p "$layer" "$CACHE/contents-verdicts"
  cp -r "$LAB/contents/." "$LAB/../../data/releases/derive.py" "$layer"
  cp --dereference "$RUN/capiler" "$layer"
  link_releases "$layer" "${RELEASES[@]}"
}

# build_netplan DIR TREE: the generator alone, as a layer over TREE.
build_netplan() {
  mmdebstrap --variant=extract --include=netplan-generator "$DEBIAN_SUITE" "$1/all" \
    "deb $(debian_mirror) $DEBIAN_SUITE main"
  mv "$1/all/usr" "$1"
  rm -rf "$1/all"
}

scenario() {
  ip link set lo up
  check 'capiler reports 95% of what the programs refuse, and no error in what they accept' hold_mutants "$@"
  cat "$RUN/figures"
}

hold_mutants() {
  in_tree "$RUN/layer:$NODE_TREE:$TOOLS_TREE:$(<"$RUN/netplan-tree")" python3 -B /opt/lab/hold.py \
    --verdicts "$CACHE/contents-verdicts" --seed "${1:-1}" --size "${2:-1100}" --releases "${RELEASES[@]}" \
    --readers "${@:3}" >"$RUN/figures"
}
