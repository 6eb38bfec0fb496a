# shellcheck shell=bash
# Runs a command whose output must stay out of Vercel's logs: FOLDER COMMAND...
# Its streams 1 and 2 go to the files FOLDER/1.N and FOLDER/2.N, piece by piece. This script prints only
# a stream's number when its next piece is ready, or ! when one cannot be written. The host answers each
# by making FOLDER/STREAM.N.read, and until then the command is held back.
# SIGTERM kills the command if it still runs, and removes the folder.

readonly MOST_READS=64

# One read of the pipe, added to the piece. It fails at the end of the stream.
take() {
  local said
  said=$(LC_ALL=C dd bs=65536 count=1 2>&1 >>"$1") || { [[ -d ${1%/*} ]] && printf '!'; return 1; }
  [[ $said != 0+0* ]]
}

# carry PIPE: while the host reads one piece, the next one grows.
carry() {
  local n=0 reads is_open=1
  exec <"$1"
  while ((is_open)) && take "$1.$n"; do
    reads=1
    while [[ -d ${1%/*} ]]; do
      if ((is_open && reads < MOST_READS)) && read -r -t 0; then
        take "$1.$n" || is_open=0
        ((reads++))
      elif ((n == 0)) || [[ -e $1.$((n - 1)).read ]]; then break
      else sleep 0.02; fi
    done
    ((n == 0)) || rm -rf -- "$1.$((n - 1))"{,.read}
    printf %s "${1##*/}"
    ((n++))
  done
  while ((n > 0)) && [[ -d ${1%/*} && ! -e $1.$((n - 1)).read ]]; do sleep 0.05; done
  # A background process may print on, and must neither block nor die of it.
  exec cat >/dev/null
}

# These names have a prefix, so that they replace none of the image's variables.
sandpact_folder=$1 sandpact_carriers=()
chmod 700 "$sandpact_folder" && mkfifo "$sandpact_folder"/{1,2} || exit 125
exec 2>/dev/null
trap 'kill -KILL -- $sandpact_command "-$sandpact_pulse"; rm -rf -- "$sandpact_folder"' EXIT
trap 'exit 137' TERM

# Each job has its own process group, which a signal to this one's spares.
set -m
# Node's fetch drops an answer that is silent for five minutes.
while sleep 30 && printf .; do :; done <&- &
sandpact_pulse=$!
for sandpact_stream in "$sandpact_folder"/{1,2}; do
  (trap '' PIPE && umask 022 && carry "$sandpact_stream") &
  sandpact_carriers+=("$!")
done
"${@:2}" >"$sandpact_folder/1" 2>"$sandpact_folder/2" &
sandpact_command=$!
set +m
exec <&-

wait "$sandpact_command"
sandpact_code=$? sandpact_command=
wait "${sandpact_carriers[@]}"
exit "$sandpact_code"
