# shellcheck shell=sh
# Readies a sandbox's volumes, as root in a container that has none of the host's files: UID GID STEP...
# A step is a word, a colon and a value. Its /etc is a copy of the image's, which the workload gets read-only.
uid=$1 gid=$2 nl='
'
shift 2

# rewrite FILE TEXT: a link would lead back into the image.
rewrite() {
  [ ! -L "$1" ] || rm "$1" || return
  printf %s "$2" >"$1"
}

# add_entry FILE ID REST: gives the id a name, unless the image does.
add_entry() {
  entries='' name=sandbox
  [ "$2" != 0 ] || name=root
  if [ -e "$1" ]; then
    while IFS= read -r line || [ "$line" ]; do
      case ${line#*:*:} in "$2":*) return ;; esac
      [ "${line%%:*}" != "$name" ] || name=$name$2
      entries=$entries$line$nl
    done <"$1"
  fi
  rewrite "$1" "$entries$name:x:$2:$3$nl"
}

umask 022
for step; do
  value=${step#*:}
  case $step in
    scratch:*) chmod 1777 "$value" ;;
    owned:*) mkdir -p "$value" && chown "$uid:$gid" "$value" ;;
    folder:*) [ -e "$value" ] || [ -L "$value" ] || mkdir -p "$value" ;;
    file:*) [ -e "$value" ] || [ -L "$value" ] || { mkdir -p "${value%/*}" && : >"$value"; } ;;
    user:*) add_entry /etc/passwd "$uid" "$gid::$value:/bin/sh" && add_entry /etc/group "$gid" '' ;;
    hosts:*) rewrite /etc/hosts "127.0.0.1 localhost${nl}::1 localhost${nl}127.0.0.1 $value" ;;
  esac || exit
done
