#!/bin/sh
# Works in a coding agent's own folder, which is where VARIABLE says, or else NAME in HOME.
#   list VARIABLE NAME PATTERN...  makes it, and prints its path and then the plain files that match
#   answer VARIABLE FILE           writes stdin where VARIABLE says or else in HOME, unless FILE is there
eval "given=\${$2:-}"
if [ "$1" = answer ]; then
  file=${given:-$HOME}/$3
  [ -e "$file" ] || cat >"$file"
  exit
fi
home=${given:-$HOME/$3}
shift 3
mkdir -p "$home" && cd "$home" && pwd || exit
# shellcheck disable=SC2048
for file in $*; do
  case $file in *[!A-Za-z0-9_./-]*) continue ;; esac
  if [ -f "$file" ] && [ ! -h "$file" ]; then echo "$file"; fi
done
