#!/bin/bash
# shellcheck source=/dev/null
. /etc/capiler/lib.sh

die "refusing to run: this userdata is a preview and has no keys; render it with --secrets"
