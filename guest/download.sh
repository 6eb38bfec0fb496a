#!/bin/sh
# Carries a script's output to the host.
#   bytes SCRIPT ARG...     prints it
#   text MIB SCRIPT ARG...  prints its first MIB in base64
#   spool SCRIPT ARG...     saves it, and prints the file's name

# The exit code follows the output, so that the host can tell that all of it came.
run() {
  script=$1
  shift
  (eval "$script")
  printf 'exit %03d' "$?"
}

mode=$1
shift
case $mode in
  bytes) run "$@" ;;
  text)
    size=$(($1 * 1048576))
    shift
    command -v base64 >/dev/null || { echo "there is no base64" >&2 && exit 127; }
    run "$@" | head -c "$size" | base64
    ;;
  spool) spool=$(mktemp) && run "$@" >"$spool" && echo "$spool" ;;
esac
