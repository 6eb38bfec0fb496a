# shellcheck shell=sh
# Functions that try the network. They need $wait, $proxy_port, $spare_port, $exchange_pl and $listen_pl.
# shellcheck disable=SC2154,SC2030,SC2031

has() { command -v "$1" >/dev/null 2>&1; }
via_perl() { perl -e "$exchange_pl" "$1" "$2" "$3" "$wait"; }
# shellcheck disable=SC2016
via_bash() { timeout "$wait" bash -c 'exec 3<>"/dev/tcp/$0/$1" && cat >&3 && exec dd bs=1 count="$2" <&3' "$@"; }
# The sleeper holds nc's input open, and is ended as soon as nc is.
via_nc() {
  { sleep $((wait + 1)) & echo $!; exec cat; } |
    (read -r sleeper || exit 2; timeout "$wait" nc "$1" "$2"; code=$?; kill "$sleeper"; exit $code)
}

# exchange ADDRESS PORT COUNT FORMAT
# Prints, in hex, the start of the reply and then the tool's exit code. No tool closes its side early,
# since a filter may then drop the reply.
exchange() {
  # shellcheck disable=SC2059
  { printf "$4" | "via_$tool" "$1" "$2" "$3"; printf '\377%s' $?; } |
    dd bs=1 count=$(($3 + 13)) | od -An -v -tx1 | tr -d ' \n'
} 2>/dev/null
attempt() {
  reply=$(shift; exchange "$@")
  say "reply.$1" "$reply"
  # Unless it ran out (143), BusyBox's timeout leaves a process for a second, in the next attempt's room.
  [ "$tool" != nc ] || [ "$reply" = ff313433 ] || sleep 1
}

# A tool is proven by a reply on the guest's own loopback: from the proxy, or from a listener.
listen() {
  if [ -n "$proxy_port" ]; then echo "$proxy_port"
  elif [ "$tool" = perl ]; then
    perl -e "$listen_pl"
  elif has nc; then
    printf H | timeout 4 nc -l -p "$spare_port" >/dev/null &
    sleep 1; echo "$spare_port"; wait
  fi
} 2>/dev/null
works() {
  case $(listen | { read -r port && wait=2 && exchange 127.0.0.1 "$port" 1 'GET / HTTP/1.0\r\n\r\n'; }) in
    48*) return 0 ;;
  esac
  return 1
}
chosen=
for tool in perl bash nc; do
  has "$tool" || continue
  chosen=$tool
  if works; then say tool.works yes; break; fi
done
tool=$chosen
say tool "$tool"
