# shellcheck shell=sh
# Says a VM's size. Not with nproc, which believes OMP_NUM_THREADS and the affinity mask.
say processors "$(grep -c '^processor' /proc/cpuinfo)"
read -r key value _ </proc/meminfo && say "${key%:}" "$value"
