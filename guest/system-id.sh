# shellcheck shell=sh
# Prints what differs once a program or a library of a sandbox's system has changed: FOLDER...
# The folders are installations beside the system's own.
folders=$PATH:/usr/bin:/usr/local/bin:/bin
PATH=/usr/bin:/bin:$PATH
export LC_ALL=C
describe() { stat -L -c '%n %s %y %z' -- "$@" 2>/dev/null; }

uname -m && describe /bin/sh || exit
# ldconfig writes its cache anew whenever a library is installed.
describe /etc/ld.so.cache /usr/lib/os-release /usr/lib/* /usr/local/lib/*/*
for folder; do describe "$folder"/* "$folder"/*/*; done
set -f
IFS=:
for folder in $folders; do
  set +f
  case $folder in "$HOME" | /tmp) ;; /*) describe "$folder"/* ;; esac
done
exit 0
