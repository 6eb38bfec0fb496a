# shellcheck shell=sh
# Runs a command on a new terminal, with the best that this image has:
#   PERL PYTHON SHELL TERM TOKEN COLUMNS ROWS COMMAND...
# src/sandbox/terminal.ts describes what they all speak. With no arguments, each only tries to open one.
# Its own variables have a prefix, so that they replace none of the image's.
sandpact_perl=$1 sandpact_python=$2 sandpact_shell=$3
export TERM="$4"
shift 4

# A template may set a PATH that lacks the usual utilities.
locate() { sandpact_program=$(PATH=$PATH:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin command -v "$1"); }
works() { "$@" </dev/null >/dev/null 2>&1; }

locate perl && works "$sandpact_program" -e "$sandpact_perl" &&
  exec "$sandpact_program" -e "$sandpact_perl" -- "$@"
locate python3 && works "$sandpact_program" -I -c "$sandpact_python" &&
  exec "$sandpact_program" -I -c "$sandpact_python" "$@"
locate script && SHELL=/bin/sh works "$sandpact_program" -q -c : /dev/null &&
  exec /bin/sh -c "$sandpact_shell" sh "$sandpact_shell" script "$sandpact_program" "$@"
locate busybox && works "$sandpact_program" telnetd --help &&
  exec /bin/sh -c "$sandpact_shell" sh "$sandpact_shell" telnetd "$sandpact_program" "$@"
echo "it needs /dev/ptmx, and one of perl, python3 and script (from util-linux); add one to the image" >&2
exit 127
