#!/bin/sh
# What runs on the remote host of an ssh sandbox, outside the sandbox.
# Usage: ACTION FOLDER [ARGUMENT]...
action=$1 folder=$2
shift 2

fail() {
  echo "$1" >&2
  exit 1
}

# POSIX lacks -O, but every shell on Linux has it.
# shellcheck disable=SC3067
is_ours() { [ ! -L "$1" ] && [ -d "$1" ] && [ -O "$1" ]; }

# Kills each bwrap that has the run's name among its arguments, and its child, the sandbox's PID 1.
stop() {
  named=$(grep -lzx "sandpact-ini[t]-${folder#*-ssh-}" /proc/[0-9]*/cmdline | cut -d/ -f3)
  children=$(for pid in $named; do grep -lx "PPid:.$pid" /proc/[0-9]*/status; done | cut -d/ -f3)
  for pid in $children $named; do kill -9 "$pid"; done
  return 0
} 2>/dev/null

# The labels go last, so that a removal that fails half way can still be listed.
remove() {
  stop
  for _ in 1 2 3; do
    is_ours "$folder" || return 0
    chmod -R u+rwX "$folder" 2>/dev/null
    rm -rf "${folder:?}/home" "$folder/tmp" && rm -rf "$folder" && return 0
    sleep 1
  done
  return 1
}

# hold SECONDS SCRIPT
# Runs the script that lists /etc, and keeps the connection up until its input ends, or for SECONDS.
hold() {
  /bin/sh -c "$2" </dev/null
  echo ready
  timeout "$1" cat >/dev/null
}

# create SECONDS SCRIPT [FILE TEXT]...
create() {
  [ "$(id -u)" != 0 ] || fail "the account is root there; log in as an ordinary user"
  command -v bwrap >/dev/null || fail "bwrap is not installed there; install the bubblewrap package"
  command -v timeout >/dev/null || fail "timeout is not installed there; install coreutils"
  command -v perl >/dev/null || fail "perl is not installed there; install perl"
  # Until a sandbox has started, the folder holds no work.
  trap '[ -e "$folder/lifetime" ] || remove' EXIT
  trap exit HUP TERM PIPE
  mkdir -m 700 "$folder" "$folder/home" "$folder/tmp" || exit
  seconds=$1 script=$2
  shift 2
  while [ $# -gt 0 ]; do
    printf %s "$2" >"$folder/$1" || exit
    shift 2
  done
  hold "$seconds" "$script"
}

# reopen SECONDS SCRIPT
reopen() {
  is_ours "$folder/home" || fail "its files are gone"
  stop
  hold "$@"
}

# start SECONDS MACHINES FILTER COVERS OPENER BWRAP_ARGUMENT...
# The filter is in printf's octal, for machines that match the pattern. Covers are lines.
# The opener, unless it is empty, is a perl program that starts bwrap.
start() {
  seconds=$1 machines=$2 filter=$3 covers=$4 opener=$5
  shift 5
  is_ours "$folder" || fail "its files are gone"
  chmod u+rwx "$folder/home" "$folder/tmp"
  [ -e "$folder/lifetime" ] || echo "$seconds" >"$folder/lifetime" || exit
  # What depends on this host goes before the -- that ends bwrap's options.
  for word; do
    shift
    if [ "$word" = -- ]; then
      while IFS= read -r path; do
        if [ -d "$path" ]; then set -- "$@" --tmpfs "$path" --remount-ro "$path"; fi
      done <<END
$covers
END
      if uname -m | grep -Eq "$machines"; then set -- "$@" --seccomp 3; fi
    fi
    set -- "$@" "$word"
  done
  set -- "$(command -v bwrap)" "$@"
  [ -z "$opener" ] || set -- "$(command -v perl)" -e "$opener" "$@"
  exec 4<&0
  # shellcheck disable=SC2059
  printf "$filter" | timeout -s KILL "$seconds" env -i "$@" 3<&0 <&4 4<&-
}

case $action in
  create) create "$@" ;;
  reopen) reopen "$@" ;;
  start) start "$@" ;;
  stop) stop ;;
  remove) remove ;;
  lifetime) cat "$folder/lifetime" ;;
  list)
    for each in "$folder"*; do
      echo
      if is_ours "$each"; then cat "$each/labels" 2>/dev/null; fi
    done
    echo
    ;;
esac
