#!/bin/sh
# STEP TOP ...: handles what a set-up made. It waits in a folder beside the workspace, TOP, while the
# commit goes in. The first two steps remove TOP, and print that folder as their first line.
#   unpack TOP              fills it from a tar on stdin
#   gather TOP PATH...      moves these there, and prints the number of each that is missing
#   place TOP FROM PATH...  moves them into the workspace, over what it holds
set -e
step=$1 top=$2
shift 2

is_folder() { [ -d "$1" ] && [ ! -h "$1" ]; }
remove() { rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; }; }

# Whether folder $1 holds path $2 with no link on the way. Only a writable folder can be moved.
holds() {
  at=$1 rest=$2/
  while [ -n "$rest" ]; do
    is_folder "$at" || return 1
    [ -w "$at" ] || chmod u+rwx "$at"
    at=$at/${rest%%/*} rest=${rest#*/}
  done
  if is_folder "$at" && [ ! -w "$at" ]; then chmod u+rwx "$at"; fi
  [ -e "$at" ] || [ -h "$at" ]
}

move() {
  mkdir -p "${2%/*}"
  mv "$1" "$2"
}

case $step in
  unpack)
    aside=$(mktemp -d "$top.XXXXXX")
    tar -xpof - -C "$aside" || { remove "$aside" && exit 1; }
    rmdir "$top"
    echo "$aside"
    ;;
  gather)
    aside=$(mktemp -d "$top.XXXXXX")
    echo "$aside"
    number=0
    for path; do
      if holds "$top" "$path"; then move "$top/$path" "$aside/$path"; else echo "$number"; fi
      number=$((number + 1))
    done
    # BusyBox's tar cannot fill a read-only folder, such as those of Go's modules.
    find "$aside" -type d ! -perm -200 -exec chmod u+w {} + || :
    remove "$top"
    ;;
  place)
    aside=$1
    shift
    for path; do
      holds "$aside" "$path" || continue
      if is_folder "$aside/$path" && is_folder "$top/$path"; then
        tar -cf - -C "$aside/$path" . | tar -xpof - -C "$top/$path"
      else
        remove "$top/$path"
        move "$aside/$path" "$top/$path"
      fi
    done
    remove "$aside"
    ;;
esac
