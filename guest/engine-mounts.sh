# shellcheck shell=sh
# Prints the kernel's id, and then a line for each path: what this user may do there, and what is there.
exec 2>/dev/null
read -r kernel </proc/sys/kernel/random/boot_id
echo "$kernel"
for path; do
  may=-
  [ -r "$path" ] && may=r
  [ -w "$path" ] && may=${may}w
  echo "$may $(stat -L -c '%d:%i %s %Z %z' "$path")"
done
