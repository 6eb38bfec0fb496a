# shellcheck shell=sh
# shellcheck disable=SC2154 # prelude.sh sets $workload_path.

# find_tool KEY NAME
# The PATH is searched by hand, since `command -v` also finds builtins, keywords and functions.
find_tool() {
  case $2 in
    */*) found=$2 ;;
    *) rest=$workload_path: found=''
      while [ -n "$rest" ] && ! { [ -f "$found" ] && [ -x "$found" ]; }; do
        found=${rest%%:*}/$2 rest=${rest#*:}
      done ;;
  esac
  [ -f "$found" ] && [ -x "$found" ] && say "$1" "$found"
}

# ask_tool KEY SECONDS COMMAND...
# The reader stops at a last line of ours, and not at the end of its input, because a child that the
# tool leaves behind may hold the pipe open.
ask_tool() {
  key=$1 seconds=$2
  shift 2
  limiter=$(command -v timeout) && set -- "$limiter" -s KILL "$seconds" "$@"
  { (PATH=$workload_path; "$@" 2>&1 3>&-); say "$key:exit" $? >&3; printf '\n%s\n' sandpact-tool-ended; } | {
    lines=0
    while IFS= read -r line && [ "$line" != sandpact-tool-ended ]; do
      [ $((lines += 1)) -gt 20 ] || [ ${#line} -gt 1000 ] || say "$key:line" "$line"
    done
  }
} 3>&1
