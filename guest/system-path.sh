# shellcheck shell=sh
# Runs a command with no folder on its PATH that the sandbox could have filled: FOLDER... -- COMMAND...
# Those are the relative ones, and all within its home and the given folders.
kept='' rest=$PATH:
while [ "$rest" ]; do
  entry=${rest%%:*} rest=${rest#*:}
  case $entry/ in */../* | "${HOME:-/root}"/*) continue ;; /?*) ;; *) continue ;; esac
  for folder; do
    [ "$folder" != -- ] || break
    case $entry/ in "${folder%/}"/*) continue 2 ;; esac
  done
  kept=$kept$entry:
done
while [ "$1" != -- ]; do shift; done
shift
export PATH="$kept/usr/bin:/bin"
exec "$@"
