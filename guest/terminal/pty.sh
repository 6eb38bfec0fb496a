# shellcheck shell=sh
# The terminal for an image with no interpreter: SELF script|telnetd PROGRAM TOKEN COLUMNS ROWS COMMAND...
# SELF is this text. A shell cannot open a terminal, so PROGRAM does. telnetd talks on its standard streams,
# and listens nowhere. Neither passes on arguments or an exit code, so this text runs again on the terminal.
# Its own variables have a prefix, so that they replace none of the image's.

utility() { PATH=$PATH:/usr/local/bin:/usr/bin:/bin "$@"; }

# FOLDER DIALECT TOKEN COLUMNS ROWS COMMAND...
lead_session() {
  sandpact_folder=$1 sandpact_token=$3
  echo $$ >"$1/leader"
  # telnetd would turn tabs into spaces.
  utility stty cols "$4" rows "$5" iutf8 tab0
  echo "$3 $2"
  shift 5
  exec 3>&2 2>/dev/null
  trap : INT
  set -m
  (exec "$@" 2>&3 3>&-)
  sandpact_code=$?
  # A program that suspends itself waits to be brought back.
  while [ $sandpact_code -gt 128 ] && kill -0 %%; do
    fg >/dev/null
    sandpact_code=$?
  done
  set +m
  printf '\036%s%03d' "$sandpact_token" $sandpact_code
  # Its end would cut off what is still on the way.
  while utility sleep 1 || [ $? -gt 128 ]; do :; done
}

feed() {
  while IFS= read -r sandpact_line; do
    read -r sandpact_leader <"$sandpact_folder/leader"
    sandpact_rest=${sandpact_line#?}
    # shellcheck disable=SC2059 # The keys come as a format.
    case $sandpact_line in
      S*) utility stty -F "/proc/$sandpact_leader/fd/0" cols "${sandpact_rest% *}" rows "${sandpact_rest#* }" >&2 ;;
      *) printf "$sandpact_rest" ;;
    esac
  done
  read -r sandpact_leader <"$sandpact_folder/leader" && kill -HUP "-$sandpact_leader"
}

# Prints a script that gives these variables their present values again.
remember() {
  for sandpact_name; do
    eval "sandpact_isset=\${$sandpact_name+yes}"
    [ "$sandpact_isset" ] || { echo "unset $sandpact_name" && continue; }
    eval "export sandpact_was_$sandpact_name=\"\$$sandpact_name\""
    echo "export $sandpact_name=\"\$sandpact_was_$sandpact_name\"; unset sandpact_was_$sandpact_name"
  done
}

# Prints a script that runs a shell with these arguments. They travel in variables, which need no quoting.
pass_on() {
  sandpact_count=0
  echo 'set --'
  for sandpact_word; do
    sandpact_name=sandpact_word_$((sandpact_count += 1))
    export "$sandpact_name=$sandpact_word"
    echo "set -- \"\$@\" \"\$$sandpact_name\"; unset $sandpact_name"
  done
  echo 'exec /bin/sh "$@"'
}

if [ "$1" = lead ]; then
  shift
  lead_session "$@"
  exit
fi

sandpact_self=$1 sandpact_dialect=$2 sandpact_program=$3
shift 3
sandpact_folder=$(utility mktemp -d /dev/shm/sandpact-terminal.XXXXXX) && utility mkfifo "$sandpact_folder/keys" || exit
{
  remember ENV SHELL
  pass_on -c "$sandpact_self" sh lead "$sandpact_folder" "$sandpact_dialect" "$@"
} >"$sandpact_folder/start" || exit

exec 3<&0
feed <&3 2>/dev/null >"$sandpact_folder/keys" &
exec 3<&- <"$sandpact_folder/keys"
if [ "$sandpact_dialect" = script ]; then
  SHELL=/bin/sh "$sandpact_program" -q -c ". $sandpact_folder/start" /dev/null
else
  ENV=$sandpact_folder/start "$sandpact_program" telnetd -i -K -f /dev/null -l /bin/sh
fi
kill $! 2>/dev/null
utility rm -rf "$sandpact_folder"
# It counts only if the leader was killed before it could tell the command's code.
exit 137
