# shellcheck shell=bash
# Gives a command streams of its own under E2B's envd: FOLDER TOKEN COMMAND...
# envd logs what is sent to a process's stdin, and not what is written to a file. So the input comes
# through a named pipe in a private folder, which also keeps it off the disk. The token is printed once
# that pipe exists, and a line on the real stdin says that the input is complete.

mkdir -m 700 "$1" && mkfifo -m 600 "$1/in" || exit 125
# shellcheck disable=SC2094 # The first is the writer that keeps the pipe open between two requests.
exec 3<>"$1/in" 4<"$1/in"
{
  read -r
  exec rm -rf "$1" 3>&-
} <&0 >/dev/null 2>&1 4<&- &
exec 3>&-

# envd's own pipes are root's, so its user could not open /dev/stdout or /dev/stderr.
exec < <(exec cat <&4 2>/dev/null) 4<&-
exec > >(exec cat 2>/dev/null)
exec 2> >(exec cat >&2)
printf '\036%s000' "$2" >&2
exec "${@:3}"
