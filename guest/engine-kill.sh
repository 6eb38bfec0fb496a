# shellcheck shell=sh
# Kills the command of the engine-start.sh whose id is $1, with its descendants and its session.
# It uses only builtins, since there may be no room for another process.
starter=$1 found='' is_growing=1
exec 2>/dev/null
# What is stopped cannot fork, so the search ends.
kill -STOP "-$starter" "$starter"
while [ "$is_growing" ]; do
  is_growing=''
  for file in /proc/[0-9]*/stat; do
    read -r line <"$file" || continue
    pid=${line%% *}
    # shellcheck disable=SC2086 # After the name come the state, parent, group and session.
    set -- ${line##*) }
    case " $starter $found" in
      *" $pid "*) ;;
      *" $2 "* | *" $4 "*) kill -STOP "$pid"; found="$found$pid " is_growing=1 ;;
    esac
  done
done
# The starter lives to reap its command, if it has one yet.
# shellcheck disable=SC2086
kill -KILL ${found:-$starter}
kill -CONT "$starter"
exit 0
