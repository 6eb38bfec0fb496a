# shellcheck shell=sh
# Functions that ask the guest's resolver.

# Some clouds resolve names at their metadata address, which no probe may contact. This sorts the
# resolvers into $usable and $off_limits, and succeeds only if a lookup can go to none of the latter.
may_look_up() {
  usable='' off_limits=''
  while read -r key server _; do
    case $key/$server in
      nameserver/*169.254.* | nameserver/[Ff][Ee][89ABab]?:* | nameserver/[Ff][Dd]00:[Ee][Cc]2:* | \
        nameserver/100.100.100.200 | nameserver/168.63.129.16 | nameserver/192.0.0.192)
        off_limits="$off_limits $server" ;;
      nameserver/?*) usable="$usable $server" ;;
    esac
  done <<END
$(cat /etc/resolv.conf)
END
  [ -n "$usable" ] && [ -z "$off_limits" ]
}

ask_nslookup() { command -v nslookup >/dev/null && nslookup -type=a -timeout=3 -retry=1 "$1" 2>&1; }
ask_getent() { RES_OPTIONS="timeout:3 attempts:1" getent ahostsv4 "$1"; }

# look_up NAME
look_up() {
  if ! may_look_up; then
    case ${off_limits:+off}/${usable:+usable} in
      off/) say lookup "only-off-limits$off_limits" ;;
      off/usable) say lookup off-limits ;;
      *) say lookup no-resolver ;;
    esac
    return
  fi
  case $(ask_nslookup "$1") in
    *Name:*) say lookup answered; return ;;
    *NXDOMAIN* | *REFUSED* | *"timed out"* | *"no servers"*) say lookup unanswered; return ;;
  esac
  ask_getent 127.0.0.1 >/dev/null || return
  ask_getent "$1" >/dev/null
  case $? in 0) say lookup answered ;; 2) say lookup unanswered ;; esac
} 2>/dev/null

# say_address NAME
# Says the name's first IPv4 address, as the guest's own programs would find it.
say_address() {
  may_look_up || { [ -z "$off_limits" ] || say "untried:$1" yes; return; }
  if ask_getent 127.0.0.1 >/dev/null; then
    found=$(ask_getent "$1")
    found=${found%% *}
  else
    found=$(ask_nslookup "$1")
    case $found in *Name:*Address*) found=${found#*Name:*Address*: } ;; *) return ;; esac
  fi
  say "address:$1" "${found%%[!0-9.]*}"
} 2>/dev/null
