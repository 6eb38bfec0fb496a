# shellcheck shell=sh
# The relay for an image with no interpreter: socat|busybox ADDRESS:PORT[:optional]...
# $self holds this text. It is slower than the others, and takes three processes for a connection.
# Each channel has a folder with two pipes: `orders` names what to write, and `acks` allows a read.
# Descriptor 3 takes lines for `send_frames`, so that no two frames mix.

open_channel() { mkdir "$folder/$1" && mkfifo "$folder/$1/orders" "$folder/$1/acks"; }

read_chunks() {
  exec >/dev/null
  trap 'kill $!; exit' TERM
  while dd bs=65536 count=1 of="$folder/$id/chunk" <&6 & wait $! && [ -s "$folder/$id/chunk" ]; do
    echo "D $id" >&3
    read -r ack <&5 && [ "$ack" = A ] || return
  done
  echo "E $id 0" >&3
}

# Carries its standard streams. Only pipes can be closed one at a time, which $1 says that they are.
carry() {
  exec 6<&0
  read_chunks &
  while read -r order file <&4 && [ "$order" = D ] && cat "$file"; do
    rm "$file"
    echo "A $id 0" >&3
  done
  exec >&-
  [ "$1$order" = pipesE ] || kill $!
  wait
  echo "C $id 0" >&3
}

dial() {
  mkfifo "$folder/$id/back"
  # shellcheck disable=SC2094
  if [ "$tool" = socat ]; then socat -t 3600 - "TCP4:127.0.0.1:$1,shut-down"; else busybox nc 127.0.0.1 "$1"; fi \
    <"$folder/$id/back" | { exec >"$folder/$id/back" && carry pipes; }
}

listen() {
  if [ "$tool" = socat ]; then
    socat "TCP4-LISTEN:${1#*:},bind=${1%:*},fork,reuseaddr,backlog=512" "EXEC:/bin/sh $folder/self accept $2,nofork" &
  else
    busybox nc -ll -p "${1#*:}" -e /bin/sh "$folder/self" accept "$2" &
  fi
  until grep -qs ":$(printf %04X "${1#*:}") [0:]* 0A" /proc/net/tcp /proc/net/tcp6; do
    kill -0 $! && sleep 0.01 || return
  done
}

send_frames() {
  while read -r kind id number; do
    [ "$kind" != D ] || number=$(($(wc -c <"$folder/$id/chunk")))
    echo "$kind $id $number"
    # Not `cat`, which would read on once the acknowledgement has let the next chunk in.
    [ "$kind" != D ] || dd bs="$number" count=1 if="$folder/$id/chunk"
    [ "$kind" != C ] || rm -rf "${folder:?}/$id" "$folder/$id".*
  done
}

serve() {
  index=0 count=0
  for place; do
    case $place in
      # Each would take a process, and BusyBox's nc would listen on every address.
      *:optional) echo "U 0 $index" >&3 ;;
      *) listen "$place" $index || { echo "cannot listen on $place" >&7; return; } ;;
    esac
    index=$((index + 1))
  done
  echo "R 0 0" >&3
  while read -r kind id number; do
    case $kind in
      O) open_channel "$id" && { dial "$number" & } 4<>"$folder/$id/orders" 5<>"$folder/$id/acks" ;;
      D)
        file=$folder/$id.$((count += 1))
        dd bs="$number" count=1 iflag=fullblock of="$file" || return
        echo "D $file" 1<>"$folder/$id/orders" || rm "$file"
        ;;
      A) echo A 1<>"$folder/$id/acks" ;;
      E) echo E 1<>"$folder/$id/orders" ;;
      C) echo C 1<>"$folder/$id/orders" && echo C 1<>"$folder/$id/acks" ;;
    esac
  done
}

if [ "$1" = accept ]; then
  id=$$
  open_channel $id && exec 4<>"$folder/$id/orders" 5<>"$folder/$id/acks" 2>/dev/null || exit
  echo "O $id $2" >&3
  carry socket
  exit
fi

tool=$1
shift
folder=$(mktemp -d /dev/shm/sandpact-relay.XXXXXX) && export folder && printf %s "${self:?}" >"$folder/self" || exit
exec 7>&2 2>/dev/null
{
  serve "$@" 3>&1 >/dev/null
  rm -rf "$folder"
  kill 0
} | send_frames
