# shellcheck shell=sh
# Runs search.sh with this shell's arguments. It needs $search_sh, $patterns and $sudo_uid.
# A workload with sudo can read what root can, so then the search is made as root too.
# shellcheck disable=SC2154
search() {
  who=$1
  shift
  printf '%s\n' "$patterns" | "$@" 2>/dev/null | while IFS= read -r line; do say "$who" "$line"; done
}
search own env SANDPACT_CONTROL=1 sh -c "$search_sh" sh "$@"
[ "$sudo_uid" != 0 ] ||
  search root sudo -n env SANDPACT_CONTROL=1 sh -c "$search_sh" sh "$@"
