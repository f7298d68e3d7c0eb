#!/bin/bash
# A mount that fails does not stop the boot, and its data would land on the system disk.
# shellcheck source=/dev/null
. /etc/capiler/lib.sh

for path in "$@"; do
  mountpoint -q -- "$path" || die "$path is not mounted, so kubeadm will not run"
done
