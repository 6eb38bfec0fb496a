# shellcheck shell=sh
# Becomes the best relay that this image can run: PERL PYTHON NODE SHELL ADDRESS:PORT[:optional]...
# src/egress/channels.ts describes what they all speak.
perl=$1 python=$2 node=$3 shell=$4
shift 4
cd / || exit
# A template may set a PATH that lacks the usual utilities, or variables that change an interpreter.
command -v env >/dev/null || PATH=/usr/local/bin:/usr/bin:/bin:$PATH
works() { env -i PATH="$PATH" "$@" </dev/null >/dev/null 2>&1; }
become() { exec env -i PATH="$PATH" "$@"; }

works perl -MSocket -e 1 && become perl -e "$perl" "$@"
works python3 -I -c 'import asyncio' && become python3 -I -c "$python" "$@"
works node -e 0 && become node -e "$node" "$@"
works socat -V && become self="$shell" /bin/sh -c "$shell" sh socat "$@"
works busybox nc --help && become self="$shell" /bin/sh -c "$shell" sh busybox "$@"
echo "the image needs a working perl, python3, node, socat or busybox nc" >&2
exit 127
