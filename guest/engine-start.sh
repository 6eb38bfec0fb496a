# shellcheck shell=sh
# Runs one command for `docker exec` and its like: TOKEN FOLDER HAS_SECRETS COMMAND...
# The greeting tells the engine's failure from the command's, and names the process to kill.
# Its own variables have a prefix, so that they replace none of the image's.
sandpact_token=$1 sandpact_folder=$2 sandpact_secrets=$3 sandpact_nl='
'
shift 3
exec 3>&1 4>&2 2>/dev/null

if [ "$sandpact_secrets" ]; then
  # A terminal would echo its input, so a second exec writes them to a pipe that the greeting names.
  sandpact_secrets=$(: | {
    exec 5<>/proc/self/fd/0
    read -r sandpact_self _ </proc/self/stat
    echo "sandpact $$ /proc/$sandpact_self/fd/5" >&3
    IFS= read -r sandpact_line <&5 && printf %s "$sandpact_line"
  }) || exit
else
  echo "sandpact $$"
fi
# The plain variables are also the go-ahead: a command that was called off gets no line.
IFS= read -r sandpact_plain || exit 0

# The image's USER names a user that may not be this one. The template's variables come later, and win.
name_user() {
  while read -r sandpact_key sandpact_uid _ && [ "$sandpact_key" != Uid: ]; do :; done </proc/self/status
  while IFS=: read -r sandpact_name _ sandpact_id _ || [ "$sandpact_name" ]; do
    [ "$sandpact_id" = "$sandpact_uid" ] && export USER="$sandpact_name" LOGNAME="$sandpact_name" && return
  done </etc/passwd
}
[ -r /etc/passwd ] && name_user
export LANG="${LANG:-C.UTF-8}"

# A command may signal its whole group. `kill -9 -1` ends this shell too, which gives 137.
trap : HUP INT QUIT TERM USR1 USR2
(
  # When memory runs out, the kernel takes the workload before the container's first process.
  echo 1000 >/proc/self/oom_score_adj
  exec 2>&4 3>&- 4>&-
  [ -z "$sandpact_folder" ] || cd "$sandpact_folder" || exit 125
  eval "$sandpact_plain${sandpact_nl}$sandpact_secrets"
  exec "$@"
)
sandpact_code=$?
printf '\036%s%03d' "$sandpact_token" $sandpact_code &&
  printf '\036%s%03d' "$sandpact_token" $sandpact_code >&4 || exit $sandpact_code

# The engine closes the output when this process ends, and a background process would get SIGPIPE.
is_output_shared() {
  for sandpact_fd in /proc/[0-9]*/fd/[12]; do
    case $sandpact_fd in /proc/$$/*) continue ;; esac
    # shellcheck disable=SC3013 # dash, bash and busybox all have -ef.
    [ "$sandpact_fd" -ef /proc/$$/fd/3 ] || [ "$sandpact_fd" -ef /proc/$$/fd/4 ] && return
  done
  return 1
}
while is_output_shared && sleep 1; do :; done
