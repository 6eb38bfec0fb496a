# shellcheck shell=sh
# Makes sure that a loopback port leads to the proxy's socket, and then becomes the command:
# SOCKET PORT PERL_RELAY PYTHON_RELAY NODE_RELAY COMMAND...
# The subshell keeps these variables from the command. The relay outlives the command, so it gets
# none of its environment, streams or process group.
(
socket=$1 port=$2 hex=$(printf %04X "$2")
fail() { echo "sandpact: no way to the egress proxy: $1" >&3; exit 1; }
listening() {
  while read -r _ address _ state _; do
    case $address/$state in "0100007F:$hex/0A" | "7F000001:$hex/0A") return 0 ;; esac
  done </proc/net/tcp
  return 1
}
start() {
  command -v "$1" || return 1
  # shellcheck disable=SC2046 # Without setsid, there is no word.
  env -i PATH="$PATH" $(command -v setsid) "$@" 3>&- &
  relay=$! waited=0
  until listening; do
    if [ $waited -ge 2000 ] || ! kill -0 $relay; then kill $relay; listening; return; fi
    if sleep 0.005; then waited=$((waited + 1)); else sleep 1; waited=$((waited + 200)); fi
  done
}
[ -S "$socket" ] && [ -w "$socket" ] || fail "$socket is missing, or closed to this user"
cd / || exit
# A template may set a PATH that lacks the usual utilities.
{ command -v sh || command -v env; } >/dev/null || PATH=/usr/local/bin:/usr/bin:/bin:$PATH
listening ||
  start perl -e "$3" "$socket" "$port" ||
  start socat -t 3600 "TCP4-LISTEN:$port,bind=127.0.0.1,fork,reuseaddr,backlog=128" "UNIX-CONNECT:$socket" ||
  start python3 -I -c "$4" "$socket" "$port" ||
  start node -e "$5" "$socket" "$port" ||
  fail "the image needs a working perl, socat, python3 or node"
) 3>&2 </dev/null >/dev/null 2>&1 || exit 125
shift 5
exec "$@"
