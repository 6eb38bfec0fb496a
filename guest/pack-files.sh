#!/bin/sh
# TOP [all]: prints the files named on stdin, each ended by NUL, as one tar after another. With "all"
# it prints the whole tree, and needs only tar. Exits 123 if it missed something.
cd "$1" || exit
# GNU tar would read a backslash in a name as an escape.
export TAR_OPTIONS=--no-unquote

# To GNU tar, 1 means only that a file changed while it was read.
# shellcheck disable=SC2016
pack='
  for file; do [ -r "$file" ] || [ -h "$file" ] || chmod u+r "$file"; done
  tar -cf - "$@" && exit
  [ $? = 1 ] && case $(tar --version 2>/dev/null) in *GNU*) exit 0 ;; esac
  exit 123
'
[ -n "$2" ] || exec xargs -0 sh -c "$pack" sandpact
chmod -R u+r . 2>/dev/null
exec sh -c "$pack" sandpact .
