# shellcheck shell=bash
# `cargo install`, from the packaged crate and from a git URL. Cargo needs its registry, so `prepare` installs.

INSTALL_TARGET=${CARGO_TARGET_DIR:-$CACHE/install-target}

prepare_crate() {
  say 'installing from the crate'
  cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$INSTALL_TARGET" --manifest-path "$CHECKOUT/Cargo.toml"
  mkdir "$RUN/unpacked"
  tar --extract --strip-components 1 --directory "$RUN/unpacked" --file "$INSTALL_TARGET/package/capiler-$(version).crate"
  cargo_install crate --path "$RUN/unpacked"
  rm -r "$RUN/unpacked"
}

# It gets the last commit, and not the work tree.
prepare_git() {
  say 'installing from git'
  cargo_install git --git "file://$CHECKOUT" --rev "$(git -C "$CHECKOUT" rev-parse HEAD)" capiler
}

# cargo_install PART ARG...
cargo_install() {
  prepare_user_tree
  cargo install --quiet --locked --debug --target-dir "$INSTALL_TARGET" --root "$RUN/$1" "${@:2}"
}

try_crate() {
  try_installed crate
}

try_git() {
  try_installed git
}

try_installed() {
  check "$1: only capiler is installed" prints capiler ls "$RUN/$1/bin"
  does_the_main_job "$1" as_user "$RUN/$1" bin/capiler
}
