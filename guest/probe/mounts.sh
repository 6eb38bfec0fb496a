# shellcheck shell=sh
# Says the mount table, and has functions for what else the mounts probe asks.
while IFS= read -r line; do say mountinfo "$line"; done </proc/self/mountinfo

# say_real_path INDEX PATH PARENT NAME
# The mount table has real paths, and a guest path may lead through a link, as /var/run does.
say_real_path() (
  if cd -P "$2"; then say "real-path:$1" "$PWD"; else cd -P "$3" && say "real-path:$1" "$PWD/$4"; fi
)

say_writable_system() {
  for path in /usr /usr/bin /usr/lib /bin /sbin /lib /etc; do
    [ -w "$path" ] && [ ! -L "$path" ] && say may-write "$path"
  done
  # Whoever can write core_pattern can have the host's kernel run a program. Only the host's root
  # owns it, whereas busybox's -w is true for the root of any user namespace.
  path=/proc/sys/kernel/core_pattern
  # shellcheck disable=SC3067 # dash, bash and busybox all have -O.
  [ -O $path ] && [ -w $path ] && say may-write $path
}
