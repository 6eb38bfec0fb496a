# shellcheck shell=sh
# Says the guest's routes, with shell built-ins only. /proc/net/route shows just the main table, so any
# other address that fib_trie knows counts as a route too.
report_routes() {
  route4='' route6='' link6=''
  while read -r device _; do
    case $device in Iface | lo) ;; *) route4=$device; break ;; esac
  done </proc/net/route || return
  if [ -z "$route4" ] && [ -r /proc/net/fib_trie ]; then
    while read -r mark address _; do
      case $mark$address in '|--127.'*) ;; '|--'*) route4=$address; break ;; esac
    done </proc/net/fib_trie || return
  fi
  if [ -e /proc/net/ipv6_route ] || [ -e /proc/net/if_inet6 ]; then
    while read -r address _ _ _ _ _ _ _ _ device; do
      case $device/$address in
        lo/*) ;;
        */fe[89ab]* | */ff*) link6=$device ;;
        *) route6=$device; break ;;
      esac
    done </proc/net/ipv6_route || return
  fi
  say routes "4=$route4 6=$route6 link=$link6"
}
report_routes 2>/dev/null || :
