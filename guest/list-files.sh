#!/bin/sh
# TOP DEPTH [now]: lists what the folders on stdin hold, to that depth. Each name there ends in NUL,
# and each entry in "//" and a line feed, which no path can hold. Exits 123 if it missed something.
# With "now" it ends with TOP itself, freshly changed, which tells the file system's time.
[ -r "$1" ] && [ -x "$1" ] || chmod u+rx "$1"
cd "$1" || exit
for tool in find stat xargs; do command -v "$tool" >/dev/null || exit 127; done

export LC_ALL=C TZ=UTC0 depth="$2" format='%f %s %i %z %n//'
# On tmpfs, a write through mmap can leave every time alone but that of access.
[ "$(stat -f -c %T .)" != tmpfs ] || format='%f %s %i %z %x %n//'

# shellcheck disable=SC2016
xargs -0 -n 500 sh -c '
  count=$#
  for folder; do
    [ -d "$folder" ] && [ ! -h "$folder" ] || continue
    [ -r "$folder" ] && [ -x "$folder" ] || chmod u+rx "$folder"
    set -- "$@" "$folder"
  done
  shift "$count"
  [ $# = 0 ] || exec find "$@" -mindepth 1 -maxdepth "$depth" -exec stat -c "$format" {} + \
    "(" -name .git -prune -o -type d ! -perm -500 -exec chmod u+rx {} ";" ")"
' sandpact || exit
[ -z "$3" ] || { chmod u+rx . && stat -c "$format" .; }
