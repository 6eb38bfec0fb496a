# shellcheck shell=sh
# Prints each limit that the container has hit. The arguments are the folders that diskMb bounds.
# It looks through the first process, so it works from any container that shares the PID namespace.
root=/proc/1/root
[ -d $root/sys ] || exit

# counted FIELD COUNTER FILE...: the files are those of cgroup v2 and v1.
counted() {
  field=$1 counter=$2
  shift 2
  for file; do
    [ -r "$root/sys/fs/cgroup/$file" ] || continue
    while read -r name count; do
      [ "$name" = "$counter" ] && [ "$count" -gt 0 ] && echo "$field"
    done <"$root/sys/fs/cgroup/$file"
  done
}
counted memoryMb oom_kill memory.events memory/memory.oom_control
counted maxProcesses max pids.events pids/pids.events
for folder; do
  [ "$(stat -f -c %a "$root$folder")" = 0 ] && echo diskMb
done
exit 0
