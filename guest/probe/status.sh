# shellcheck shell=sh
# Says the shell's own ids and capability sets, and whether sudo gives root. Later pieces may read
# $sudo_uid. Under no_new_privs sudo cannot work, so it is not started.
no_new_privs='' sudo_uid=''
while read -r key value; do
  case $key in
    Uid:|CapEff:|CapPrm:|CapBnd:) say "${key%:}" "$value" ;;
    NoNewPrivs:) say NoNewPrivs "$value"; no_new_privs=$value ;;
  esac
done </proc/self/status
if [ "$no_new_privs" != 1 ] && command -v sudo >/dev/null; then
  sudo_uid=$(sudo -n id -u 2>/dev/null)
  say sudo-uid "$sudo_uid"
fi
