# shellcheck shell=sh
# Says the memory limit of the shell's cgroup and of each one above it. A VM shows its whole hierarchy.
while IFS=: read -r _ controllers group; do
  case ,$controllers, in
    ,,) top=/sys/fs/cgroup file=memory.max ;;
    *,memory,*) top=/sys/fs/cgroup/memory file=memory.limit_in_bytes ;;
    *) continue ;;
  esac
  group=$group/
  while [ "$group" != "${group%/*}" ]; do
    group=${group%/*}
    [ -r "$top$group/$file" ] && read -r value <"$top$group/$file" && say memory-above "$value"
  done
done </proc/self/cgroup
