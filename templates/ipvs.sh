#!/bin/bash
# Lets keepalived spread the VIP's connections. The other control planes are on the clients' own
# network, so their replies come back through this node only if it masquerades.
# shellcheck source=/dev/null
. /etc/capiler/lib.sh

modprobe -qa ip_vs ip_vs_rr nf_conntrack
sysctl -q net.ipv4.vs.conntrack=1 {{ forwarding }} || die "this kernel has no IPVS"
rule=(POSTROUTING -p tcp -m conntrack --ctdir ORIGINAL --ctorigdst {{ vip }} --ctorigdstport {{ port }} ! -d {{ vip }} -j MASQUERADE)
{{ iptables }} -w -t nat -C "${rule[@]}" 2>/dev/null || {{ iptables }} -w -t nat -A "${rule[@]}" ||
  die "could not add the masquerading rule for the VIP"
