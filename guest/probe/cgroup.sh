# shellcheck shell=sh
# Says the limits of cgroup v2 and v1.
for file in cpu.max cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us \
  memory.max memory/memory.limit_in_bytes pids.max pids/pids.max; do
  [ -r "/sys/fs/cgroup/$file" ] && read -r value <"/sys/fs/cgroup/$file" && say "$file" "$value"
done
