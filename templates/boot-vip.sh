#!/bin/bash
# Holds the VIP until the platform takes it over.
# shellcheck source=/dev/null
. /etc/capiler/lib.sh

bash /etc/capiler/guard.sh || exit 1
vip={{ vip }}
{% if address %}
interface=$(interface_of {{ address }}) || exit 1
{% if interface %}
[ "$interface" = {{ interface }} ] || die "the node's address is on $interface, not on the VIP's interface" {{ interface }}
{% endif %}
{% elif interface %}
interface={{ interface }}
{% else %}
until interface=$(ip -o -4 route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p') && [ -n "$interface" ]; do
  [ "$SECONDS" -lt 120 ] || die "there is no default route to put the VIP beside"
  sleep 1
done
{% endif %}
ip address replace "$vip/32" dev "$interface" || die "could not add $vip to $interface"
arping -q -c 3 -U -I "$interface" "$vip" 2>/dev/null || true
