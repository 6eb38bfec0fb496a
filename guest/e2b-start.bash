# shellcheck shell=bash
# Runs one command for E2B's envd: TOKEN FOLDER COMMAND...
# envd kills only the process that it started, and reports any signal as exit code -1. So the command
# runs as a process group under this script, which exits with 128+n after signal n. If the script is
# killed, a watcher sees their pipe close with no second line, and kills the group.

# The shell's notices of ended jobs are not the command's output.
exec 8>&2 2>/dev/null
set -m
coproc { read -r group && ! read -r && kill -KILL -- "-$group"; } >/dev/null 8>&-
exec 9>&$((COPROC[1]))
(
  echo "$BASHPID" >&9
  exec 2>&8 8>&- 9>&-
  [[ -z $2 ]] || cd "$2" || exit 125
  exec -- "${@:3}"
) &
set +m
exec <&-
wait "$!"
code=$?
echo >&9
# envd tells of the end only once nothing holds the output open, which a background process may.
printf '\036%s%03d' "$1" "$code"
printf '\036%s%03d' "$1" "$code" >&8
exit "$code"
