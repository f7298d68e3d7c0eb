# shellcheck shell=bash
# The archives, each in a root file system that holds nothing else.

prepare_archive() {
  prepare_dist
  install_packages groff-base
}

prepare_arm64() {
  prepare_dist
  install_packages qemu-user-static
}

try_archive() {
  check 'archive: SHA256SUMS covers every file of the release' sums_hold
  require 'archive: it unpacks' unpack_archive x86_64 archive
  does_the_main_job archive alone_in archive /bin/capiler
  check 'archive: the controller starts there too' \
    prints "capiler-controller $(version)" alone_in archive /bin/capiler-controller --version
  check 'archive: bash completes a command' prints render complete_word rend
  check "archive: zsh's and fish's completions are there" others_complete
  check 'archive: groff takes the manual page' mentions 'from-rev' read_manual
  check "archive: it has the linked crates' licences" mentions 'Permission is hereby granted' cat archive/share/doc/capiler/THIRD-PARTY
}

try_arm64() {
  require 'arm64: it unpacks' unpack_archive aarch64 arm64
  cp /usr/bin/qemu-aarch64-static arm64/qemu
  does_the_main_job arm64 alone_in arm64 /qemu /bin/capiler
  check 'arm64: the controller starts there too' \
    prints "capiler-controller $(version)" alone_in arm64 /qemu /bin/capiler-controller --version
}

archive_name() {
  echo "capiler-$(version)-Linux-$1.tar.gz"
}

# unpack_archive MACHINE DIRECTORY
unpack_archive() {
  mkdir "$2"
  tar --extract --strip-components 1 --directory "$2" --file "dist/$(archive_name "$1")"
}

# alone_in ROOT COMMAND...: with no /proc, /dev, /tmp or environment either.
alone_in() {
  env -i "$(command -v chroot)" "$@"
}

sums_hold() {
  cd dist || return
  sha256sum --check --strict SHA256SUMS
  prints SHA256SUMS grep -vxFf <(cut -c 67- SHA256SUMS) <(ls)
}

complete_word() {
  # shellcheck disable=SC2016 # the inner shell expands it
  bash -c 'source "$0"; COMP_WORDS=(capiler "$1") COMP_CWORD=1; _capiler capiler "$1" capiler; echo "${COMPREPLY[*]}"' \
    archive/share/bash-completion/completions/capiler "$1"
}

others_complete() {
  mentions '^#compdef capiler' cat archive/share/zsh/site-functions/_capiler
  mentions '^complete -c capiler' cat archive/share/fish/vendor_completions.d/capiler.fish
}

read_manual() {
  groff -k -man -T ascii -P -cbou archive/share/man/man1/capiler.1
}
