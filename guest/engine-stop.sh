# shellcheck shell=sh
# Kills every other process of this user. It fails unless all that they held is free again.
exec 2>/dev/null
kill -KILL -1

is_alone() {
  for process in /proc/[0-9]*; do
    # shellcheck disable=SC3067 # dash, bash and busybox all have -O.
    [ "$process" != /proc/$$ ] && [ -O "$process" ] && return 1
  done
  return 0
}
waits=0
until is_alone; do
  [ $((waits += 1)) -le 10 ] && sleep 0.05 || exit 1
done

# Shared memory and the files in /dev/shm outlive their processes.
for file in /sys/fs/cgroup/memory.stat /sys/fs/cgroup/memory/memory.stat; do
  [ -r "$file" ] || continue
  while read -r name bytes; do
    [ "$name" = shmem ] && [ "$bytes" -gt 1048576 ] && exit 1
  done <"$file"
done
exit 0
