# shellcheck shell=bash
# Two bridges in the scenario's own network namespace. Nothing leads out of it.

create_network() {
  ip link set lo up
  # A fixed address: a bridge otherwise takes that of its lowest port, and changes it when a node goes.
  ip link add br0 address 02:00:00:00:00:01 up type bridge
  ip link add br1 address 02:00:00:00:01:01 up type bridge
  ip address add 192.0.2.1/24 dev br0
  ip address add 2001:db8::1/64 dev br0 nodad
  ip address add 2001:db8:1::1/64 dev br1 nodad
  ip address add 198.51.100.1/24 dev br1
  # Pass every frame unfiltered, as a switch would.
  if [[ -d /proc/sys/net/bridge ]]; then
    echo 0 | tee /proc/sys/net/bridge/bridge-nf-call-{ip,ip6,arp}tables >/dev/null
  fi
}

# mac_address NIC_NUMBER ADDRESS: of the VM at that address.
mac_address() {
  printf '52:54:00:00:%02x:%02x' "$1" "${2##*.}"
}

# serve_dhcp LEASE [VM_ADDRESS]: has one address, reserved for one VM. It takes the place of an earlier server.
serve_dhcp() {
  [[ ! -s $RUN/udhcpd.pid ]] || { kill "$(<"$RUN/udhcpd.pid")" && eventually 10 test ! -e "$RUN/udhcpd.pid"; }
  printf '%s\n' 'interface br0' "start $1" "end $1" 'max_leases 1' "lease_file $RUN/leases" \
    "pidfile $RUN/udhcpd.pid" "static_lease $(mac_address 0 "${2:-$1}") $1" \
    'option subnet 255.255.255.0' 'option router 192.0.2.1' 'option dns 192.0.2.1' >"$RUN/udhcpd.conf"
  touch "$RUN/leases"
  in_tree "$TOOLS_TREE" busybox udhcpd "$RUN/udhcpd.conf"
}
