#!/bin/bash
# A second init would start a rival cluster under the same CA. Runs before any disk or VIP step.
# shellcheck source=/dev/null disable=SC2154
. /etc/capiler/lib.sh

refuse() {
  touch "$state/guard-refused"
  die "refusing to run kubeadm init: the cluster already exists ($1); render this machine with --initialized"
}

# answers HOST:PORT: whether a server there has a certificate from this cluster's CA.
answers() {
  if command -v curl >/dev/null; then
    curl -s -o /dev/null --noproxy '*' -g --connect-timeout 2 -m 8 \
      --cacert /etc/capiler/ca.crt --capath /etc/capiler "https://$1/livez"
  else
    timeout 8 openssl s_client -connect "$1" -CAfile /etc/capiler/ca.crt -no-CApath -verify_return_error </dev/null &>/dev/null
  fi
}

mkdir -p "$state"
[ ! -e "$state/guard-passed" ] || exit 0
[ ! -e "$state/guard-refused" ] || refuse "seen in an earlier boot"
command -v curl >/dev/null || command -v openssl >/dev/null || die "cannot look for an existing cluster without curl or openssl"
{% if address %}
interface_of {{ address }} >/dev/null
{% endif %}

# The endpoint may be between two holders, so it is asked again after the other control planes.
servers=({{ endpoint }}{% for peer in peers %} {{ peer }}{% endfor %} {{ endpoint }})
for server in "${servers[@]}"; do
  ! answers "$server" || refuse "$server answers"
done
touch "$state/guard-passed"
