#!/bin/sh
# Run by root in a private mount namespace: binds each source to its target, then becomes the user.
# Usage: UID GID [SOURCE TARGET]... -- COMMAND...
PATH=/usr/sbin:/usr/bin:/sbin:/bin
uid=$1 gid=$2
shift 2
while [ "$1" != -- ]; do
  mount --rbind "$1" "$2" || exit
  shift 2
done
shift
exec setpriv --reuid "$uid" --regid "$gid" --clear-groups env -i "$@"
