# shellcheck shell=sh
# Joins its input and output to a port of the guest's loopback, until the input ends: PORT CARRY_PL
PATH=$PATH:/usr/local/bin:/usr/bin:/bin
perl -MSocket -e 1 && exec perl -e "$2" "$1"
# shellcheck disable=SC2016
bash -c : && exec bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" || exit; cat <&3 & cat >&3; kill $!' "$1"
exec nc 127.0.0.1 "$1"
