# shellcheck shell=bash
# Runs one command in a hosted sandbox: TOKEN
# Providers log arguments and variables, so the command comes as orders: the first bytes of stdin.
# Each field of them ends in a NUL:
#   FOLDER  NAME=VALUE...  (empty)  COUNT  WORD...
# A provider may kill only the process that it started, and hide which signal ended it. So the command
# runs as a process group under this script, which exits with 128+n after signal n. If the script is
# killed, a watcher sees their pipe close with no second line, and kills the group.
# Its own variables have a prefix, so that they replace none of the image's.

sandpact_field() { IFS= read -r -d '' sandpact_word || exit 125; }

sandpact_field
sandpact_folder=$sandpact_word sandpact_variables=() sandpact_argv=()
while sandpact_field && [[ -n $sandpact_word ]]; do sandpact_variables+=("$sandpact_word"); done
sandpact_field
for ((sandpact_left = sandpact_word; sandpact_left > 0; sandpact_left--)); do
  sandpact_field
  sandpact_argv+=("$sandpact_word")
done

# The shell's notices of ended jobs are not the command's output.
exec 8>&2 2>/dev/null
set -m
coproc { read -r group && ! read -r && kill -KILL -- "-$group"; } >/dev/null 8>&-
exec 9>&$((COPROC[1]))
(
  echo "$BASHPID" >&9
  exec 2>&8 8>&- 9>&-
  [[ -z $sandpact_folder ]] || cd -- "$sandpact_folder" || exit 125
  ((${#sandpact_variables[@]} == 0)) || export -- "${sandpact_variables[@]}" || exit 125
  exec -- "${sandpact_argv[@]}"
) &
set +m
exec <&-
wait "$!"
code=$?
echo >&9
# A provider may tell of the end only once nothing holds the output open, which a background process can.
printf '\036%s%03d' "$1" "$code"
printf '\036%s%03d' "$1" "$code" >&8
exit "$code"
