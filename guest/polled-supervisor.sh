# shellcheck shell=sh
# Runs the job in the folder $1, as the script on its own stdin says. Other arguments go before the shell.
# It feeds the numbered input files to the command, which has a process group of its own, and records
# the exit code. Output passes through pipes, since opening /dev/stderr would empty a file. A daemon may
# hold them open, so the wait for them is bounded.
job=$1; shift
exec 3<&0
(n=0; while [ -d "$job" ] && [ ! -e "$job/end.$n" ]; do
  [ -e "$job/in.$n" ] || { sleep 0.05; continue; }
  cat "$job/in.$n" || exit
  echo $((n + 1)) >"$job/fed"; rm "$job/in.$n"; n=$((n + 1))
done) >"$job/in" 3<&- &
feeder=$!
for name in out err; do (cat "$job/$name.pipe" >>"$job/$name"; rm "$job/$name.pipe") 3<&- & done
setsid "$@" sh -s <&3 3<&- 4<"$job/in" >"$job/out.pipe" 2>"$job/err.pipe" &
echo $! >"$job/pid"
wait $!
code=$?
kill "$feeder"
n=40
while [ $n != 0 ] && { [ -e "$job/out.pipe" ] || [ -e "$job/err.pipe" ]; }; do sleep 0.05; n=$((n - 1)); done
echo "$code" >"$job/code"
