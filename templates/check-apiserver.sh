#!/bin/sh
# Runs in keepalived's container. Asks this node's own API server, never the VIP.
url=https://127.0.0.1:{{ port }}/readyz
if command -v curl >/dev/null; then
  exec curl -sfk --noproxy '*' -m 2 -o /dev/null "$url"
fi
exec wget -q -T 2 -O /dev/null --no-check-certificate "$url"
