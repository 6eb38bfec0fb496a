# shellcheck shell=sh
# The guest's half of polled-exec.ts, which sets $sandpact_job to a folder and then calls some of these.
# Every call may arrive twice without harm.
# shellcheck disable=SC2154

need() { command -v "$1" >/dev/null || { echo "the image has no $1"; exit 1; }; }

# start_job SUPERVISOR COMMAND DROPS_ROOT
# COMMAND is a script. It passes through a builtin and a pipe, so it is in no command line and no file.
start_job() {
  job_supervisor=$1 job_command=$2 job_drops_root=$3
  need setsid; need mkfifo; need base64; need head; need tail
  set --
  if [ "$job_drops_root" = true ] && ! [ "$(id -u)" -gt 0 ]; then
    need setpriv
    set -- setpriv --reuid=65534 --regid=65534 --clear-groups --no-new-privs
    export HOME=/tmp
    cd /tmp || exit
  fi
  [ ! -d "$sandpact_job" ] || return 0
  mkdir -m 700 "$sandpact_job" && mkfifo -m 666 "$sandpact_job/in" "$sandpact_job/out.pipe" "$sandpact_job/err.pipe" &&
    touch "$sandpact_job/out" "$sandpact_job/err" || exit
  (exec >/dev/null 2>&1; printf %s "$job_command" | setsid sh -c "$job_supervisor" sandpact "$sandpact_job" "$@" &)
}

# add_input INDEX BASE64
add_input() { printf %s "$2" | base64 -d >"$sandpact_job/next.$1" && take_input "$1" || exit; }
# take_input INDEX, once its file is whole
take_input() { [ ! -e "$sandpact_job/next.$1" ] || mv "$sandpact_job/next.$1" "$sandpact_job/in.$1" || exit; }
# end_input COUNT
end_input() { touch "$sandpact_job/end.$1" || exit; }

kill_job() { [ -s "$sandpact_job/code" ] || kill -9 "-$(cat "$sandpact_job/pid" 2>/dev/null)" 2>/dev/null; }
remove_job() { kill_job; rm -rf "$sandpact_job"; }

has_more() { [ "$(wc -c <"$1")" -gt "$2" ]; }
piece() { tail -c "+$(($2 + 1))" "$1" 2>/dev/null | head -c "$3" | base64; }

# poll OUT_SEEN ERR_SEEN MOST_BYTES WAITS AWAITED_INPUT
# It waits for output, for the end, or until the command has taken that piece of input (-1 for none).
# The code is read first, so the output that follows it is complete.
poll() {
  cd "$sandpact_job" || exit
  n=$4
  until [ "$n" = 0 ] || [ -s code ] || has_more out "$1" || has_more err "$2"; do
    [ "$5" = -1 ] || [ -s "in.$5" ] || break
    sleep 0.05; n=$((n - 1))
  done
  [ "$n" = 0 ] || [ -s code ] || sleep 0.05
  printf '<%s:%s:' "$(cat code 2>/dev/null)" "$(cat fed 2>/dev/null)"; piece out "$1" "$3"; printf :; piece err "$2" "$3"; printf '>'
}
