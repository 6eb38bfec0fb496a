# shellcheck shell=sh
# Kills what has started in a hosted sandbox since a moment: SCRIPT [TICKS [PID]]
# It prints `done TICKS` if all went well. With no TICKS, it only tells the present one.
# The provider's agent and the image's services are older,
# and this command's own wrappers are spared, as is all below PID. SCRIPT is this text, to run with sudo.
script=$1 since=$2 spared=$3
PATH=/usr/bin:/bin:$PATH
exec 2>/dev/null

# A process chooses its name, which may hold brackets and line breaks.
look_at() {
  fields=''
  while read -r line; do fields=$line; done <"/proc/$1/stat" || return
  # shellcheck disable=SC2086
  set -- ${fields##*) }
  state=$1 parent=$2 flags=$7 started=${20}
  [ "$started" ]
}
# The oldest ancestor that is new: what the provider started for this command.
first_of() {
  first=$1
  while look_at "$first" && next=$parent && look_at "$next" && [ "$started" -ge "$since" ]; do
    first=$next
  done
}

if [ -z "$since" ]; then
  look_at $$ && echo "done $started"
  exit
fi
first_of $$
own=$first
if [ -z "$spared" ] && sudo -n true; then
  sudo -n /bin/sh -c "$script" sh '' "$since" "$own"
  exit
fi

is_ended=no rounds=0
while [ "$is_ended" = no ]; do
  [ $((rounds += 1)) -le 100 ] || exit 1
  is_ended=yes
  for process in /proc/[0-9]*; do
    pid=${process#/proc/}
    # The flag is that of the kernel's own threads.
    look_at "$pid" && [ "$started" -ge "$since" ] && [ $((flags & 0x200000)) = 0 ] || continue
    was=$state
    first_of "$pid"
    [ "$first" = "$own" ] || [ "$first" = "$spared" ] && continue
    # A zombie holds nothing, but may have threads that live.
    kill -KILL "$pid" && [ "$was" != Z ] && is_ended=no
  done
  [ "$is_ended" = yes ] || sleep 0.05
done
echo "done $since"
