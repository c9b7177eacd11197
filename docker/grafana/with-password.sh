#!/bin/sh
# Runs its arguments, which start Grafana, with a random password for admin. The first start makes it, in Grafana's volume.
set -eu
export GF_SECURITY_ADMIN_PASSWORD__FILE="$GF_PATHS_DATA/admin-password"
if [ ! -s "$GF_SECURITY_ADMIN_PASSWORD__FILE" ]; then
  (umask 077 && head -c 24 /dev/urandom | base64 >"$GF_SECURITY_ADMIN_PASSWORD__FILE")
fi
exec "$@"
