# shellcheck shell=sh
# Says the sockets in the usual places and at each mount. None is connected to.
say_sockets() { for path; do [ -S "$path" ] && say socket "$path"; done; }
say_sockets /run/*.sock /run/*/*.sock /run/k3s/*/*.sock /run/user/*/*.sock /run/user/*/*/*.sock
[ -L /var/run ] || say_sockets /var/run/*.sock /var/run/*/*.sock
say_sockets_in() { say_sockets "$1" "$1"/*.sock "$1"/*/*.sock; }
while read -r _ _ _ _ point _; do
  say_sockets "$point" "$point/docker.sock" "$point/podman.sock"
done </proc/self/mountinfo
for path in "${DOCKER_HOST#unix://}" "${CONTAINER_HOST#unix://}"; do
  [ -S "$path" ] && say engine-socket "$path"
done
