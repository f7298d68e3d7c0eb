#!/bin/bash
# Functions for capiler's scripts.

# On the system disk, so that it lasts through a reboot and not into the next VM.
# shellcheck disable=SC2034
state=/etc/capiler/state

say() {
  echo "capiler: $*" >&2
  { echo "capiler: $*" >/dev/console; } 2>/dev/null || true
}

die() {
  say "$@"
  exit 1
}

# interface_of ADDRESS: waits for a NIC to hold the address, and prints the NIC's name.
interface_of() {
  local found deadline=$((SECONDS + 120))
  until found=$(ip -o address show to "$1" | awk '{ print $2; exit }') && [ -n "$found" ]; do
    if [ "$SECONDS" -ge "$deadline" ]; then
      found=$(ip -o link | awk -F '[:@] *' '$2 != "lo" { printf " %s", $2 }')
      die "no NIC has the address $1; compare the manifest's NIC name with this image's:$found"
    fi
    sleep 1
  done
  echo "$found"
}
