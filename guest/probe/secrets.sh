# shellcheck shell=sh
# Says the names in the environments of this shell and of PID 1. It needs $marker, $dummy_prefix and
# $placeholder_prefix.
# Values are compared here, so that only names leave the guest. Splitting on NUL keeps a line of a value
# from passing for a name. A workload with sudo can read PID 1's environment, so this does too.
# shellcheck disable=SC2154
say_names() {
  say "$1-read" yes
  IFS='
'
  set -f
  for entry in $entries; do
    case $entry in *=*) name=${entry%%=*} ;; *) continue ;; esac
    say "$1" "$name"
    case $entry in
      *"$marker"*) say "$1-marked" "$name" ;;
      "$name=$dummy_prefix$name") say "$1-dummy" "$name" ;;
      "$name=$placeholder_prefix$name") say "$1-placeholder" "$name" ;;
    esac
  done
  set +f
  unset IFS
}
entries=$(tr '\n\0' ' \n' </proc/$$/environ) && say_names env
if entries=$(tr '\n\0' ' \n' </proc/1/environ); then say_names init
elif [ "$sudo_uid" = 0 ]; then
  entries=$(sudo -n sh -c "tr '\n\0' ' \n' </proc/1/environ") && say_names init
fi
