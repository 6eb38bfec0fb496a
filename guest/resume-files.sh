#!/bin/sh
# TOP START: unpacks an earlier run's changed files from stdin. Their paths are in the tar's
# .git/sandpact-carried, each ended by a NUL.
set -e
cd "$1"
tar -xmof -
mkdir -p "$2"
# What that run added by force must stay in the patch, though it is ignored.
if command -v git >/dev/null; then
  git check-ignore -z --stdin <.git/sandpact-carried | git update-index --add -z --stdin
fi
rm .git/sandpact-carried
