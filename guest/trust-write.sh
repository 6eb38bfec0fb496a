# shellcheck shell=sh
# Writes the certificates that a sandbox is to trust: FOLDER
# Its input is the added ones, an empty line, and the image's roots.
command -v cat >/dev/null || PATH=$PATH:/usr/bin:/bin
umask 022
[ ! -e "$1" ] && [ ! -L "$1" ] || rm -rf "$1" || exit
mkdir -p "$1" && cd "$1" || exit
while IFS= read -r line && [ "$line" ]; do printf '%s\n' "$line"; done >added.pem || exit
cat added.pem - >bundle.pem
