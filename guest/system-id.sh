# shellcheck shell=sh
# Prints what differs once a program or a library of a sandbox's system has changed: PATH...
# The paths are installations beside the system's own.
folders=$PATH:/usr/bin:/usr/local/bin:/bin
PATH=/usr/bin:/bin:$PATH
export LC_ALL=C
describe() { stat -L -c '%n %s %y %z' -- "$@" 2>/dev/null; }

uname -m && describe /bin/sh || exit
# ldconfig writes its cache anew whenever a library is installed.
describe /etc/ld.so.cache /usr/lib/os-release /usr/lib/* /usr/local/lib/*/*
for folder; do
  find "$folder" \( -name .git -o -name __pycache__ \) -prune -o ! -type d -exec stat -c '%n %s %y %z' {} + 2>/dev/null
  describe "$folder"/bin/*
done
set -f
IFS=: seen=
for folder in $folders; do
  set +f
  case $folder in "$HOME" | /tmp | [!/]* | "") continue ;; esac
  cd -P -- "$folder" 2>/dev/null || continue
  pwd
  # Most are listed twice, since /bin is a link to /usr/bin.
  case $seen: in *:"$PWD":*) continue ;; esac
  seen=$seen:$PWD
  describe ./*
done
exit 0
