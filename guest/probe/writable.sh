# shellcheck shell=sh

# `test -w` asks the kernel, except on busybox, which reads only the mode and lets any root pass.
# Only there is something really opened or made, and then removed.
can_write() {
  [ -w "$1" ] && { [ ! -d "$1" ] || [ -x "$1" ]; } || return
  case $(/bin/sh --help 2>&1) in *BusyBox*) ;; *) return 0 ;; esac
  if [ -d "$1" ]; then
    trial=$(mktemp -d "$1/.sandpact-XXXXXX") && rmdir "$trial"
  else
    [ ! -f "$1" ] || (: >>"$1")
  fi
} 2>/dev/null

# try_writing KEY PATH
try_writing() {
  if can_write "$2"; then say "$1" yes; return; fi
  listing=$(LC_ALL=C ls -ldnL "$2" 2>&1)
  case $listing in
    *"No such file"*) say "$1" missing ;;
    *) say "$1" "$(id -u) $(id -g) $listing"; say unwritable "$2" ;;
  esac
}
