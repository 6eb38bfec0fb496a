# shellcheck shell=sh
# Searches processes and files for the patterns on stdin: [-o -path FOLDER]...
# SANDPACT_CONTROL is in this shell's environment, so a search that misses it is blind. Those folders are
# left out. It prints one line for each process that it can read and for each find, and then `done`.
patterns=$(cat)
small='-type f -size -2049'
recent='-mmin -10'

# shellcheck disable=SC2086
[ "$(find /proc/$$/environ $small $recent -exec grep -l SANDPACT_CONTROL {} +)" ] || exit
for process in /proc/[0-9]*; do
  true <"$process/environ" && echo read
done
grep -l -e "$patterns" /proc/[0-9]*/environ /proc/[0-9]*/cmdline
# shellcheck disable=SC2086
find / \( -path /proc -o -path /sys "$@" \) -prune -o $small \
  \( -path '/etc/*' -o -path '/run/*' -o $recent \) -exec grep -l -e "$patterns" {} +
# A folder that it may not read gives 1.
[ $? -le 1 ] && echo 'done'
