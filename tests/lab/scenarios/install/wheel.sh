# shellcheck shell=bash
# The wheel, under pip and pre-commit.

prepare_wheel() {
  prepare_dist
  prepare_user_tree
  export PRE_COMMIT
  PRE_COMMIT=$(cached pre-commit build_pre_commit 4.7.0)
}

# Debian's package would bring a C compiler into the tree.
build_pre_commit() {
  python3 -m pip install --quiet --no-compile --target "$1" "pre-commit==$2"
}

try_wheel() {
  mkdir wheel
  require 'wheel: pip installs it where there is no Rust' pip_installs
  check 'wheel: it brings the command, and not the controller' prints capiler find wheel/venv/bin -name 'capiler*' -printf %f
  check "wheel: it has the linked crates' licences" mentions 'Permission is hereby granted' \
    cat wheel/venv/lib/*/site-packages/capiler-*/licenses/THIRD-PARTY
  does_the_main_job wheel as_user "$RUN/wheel" venv/bin/capiler
  check 'wheel: pip takes one for arm64, and each for musl too' suits_other_platforms
  check 'wheel: the hook capiler-check runs what pip installed' hook_runs_installed_command
  check 'wheel: pre-commit installs it for a local hook' hook_installs_wheel
}

wheel_file() {
  echo "$RUN"/dist/*x86_64.whl
}

pip_installs() {
  lacks . as_user / find /usr -name cargo -o -name rustc
  as_user "$RUN/wheel" python3 -m venv venv
  as_user "$RUN/wheel" venv/bin/pip install --no-index --find-links "$RUN/dist" capiler
}

suits_other_platforms() {
  local platform
  for platform in manylinux2014_aarch64 musllinux_1_1_{x86_64,aarch64}; do
    as_user "$RUN/wheel" venv/bin/pip download --no-index --find-links "$RUN/dist" --no-deps --platform "$platform" capiler
  done
}

hook_runs_installed_command() {
  new_repository hooks
  cp "$CHECKOUT/.pre-commit-hooks.yaml" hooks
  commit hooks
  hook_guards system "PATH=$RUN/wheel/venv/bin:/usr/bin" <<END
repos:
  - repo: $RUN/hooks
    rev: $(git -C hooks rev-parse HEAD)
    hooks:
      - {id: capiler-check, language: system}
END
}

# pre-commit has pip build an empty package beside the wheel, which takes Debian's copy of setuptools.
hook_installs_wheel() {
  hook_guards local PIP_NO_INDEX=1 PIP_FIND_LINKS=/usr/share/python-wheels <<END
repos:
  - repo: local
    hooks:
      - id: capiler-check
        name: capiler check
        language: python
        additional_dependencies: [$(wheel_file)]
        entry: capiler check .
        pass_filenames: false
END
}

# hook_guards DIRECTORY NAME=VALUE... <CONFIGURATION
hook_guards() {
  local run=(as_user "$RUN/$1" "${@:2}" "PYTHONPATH=$PRE_COMMIT" "PRE_COMMIT_HOME=$RUN/pre-commit"
    python3 -m pre_commit run --all-files)
  new_repository "$1"
  cat >"$1/.pre-commit-config.yaml"
  commit "$1"
  mentions 'capiler check\.+Passed' "${run[@]}"
  break_cluster "$1"
  rejects 'error\[unknown-field\]' "${run[@]}"
}
