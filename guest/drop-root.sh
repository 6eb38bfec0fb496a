# shellcheck shell=sh
# Runs its arguments, as nobody and with no way back if it was started as root.
[ "$(id -u)" -gt 0 ] && exec "$@"
cd /tmp || exit 125
HOME=/tmp exec setpriv --reuid=65534 --regid=65534 --clear-groups --no-new-privs "$@"
