#!/bin/sh
# Starts the sandpact that this plugin came with or, in a copy of the plugin, the one on PATH.
# It downloads nothing: a name in a registry may be anyone's.
own="$(dirname -- "$0")/../../bin/sandpact-node.js"
if [ -f "$own" ]; then exec node -- "$own" "$@"; fi
# Version 0.1.0 has only the second name.
for name in sandpact-node sandpact; do
  if command -v "$name" >/dev/null; then exec "$name" "$@"; fi
done
echo "sandpact is not on PATH, so no template is checked. Install it, or disable its plugin." >&2
# Not 2, which would block every shell command, the one that installs it included.
exit 127
