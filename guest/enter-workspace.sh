#!/bin/sh
# Makes the workspace, and prints its path and a byte that is not text. With an argument, it unpacks
# a tar from stdin there, and makes that subfolder.
set -e
cd "${HOME:-/tmp}"
# A folder that is already there may be a mount, or the image's own.
name=workspace
while [ -e "$name" ]; do name=${name}_; done
mkdir "$name"
cd "$name"
if [ $# -gt 0 ]; then
  tar -xmof -
  mkdir -p .git/objects .git/refs "./$1"
fi
pwd
printf '\377'
