# shellcheck shell=sh
# Sends HTTPS requests with the guest's own tools. It needs $wait, $https_py and $https_cjs.
# No tool verifies the server or follows a redirect: the question is only who answers.
# shellcheck disable=SC2154

# https ADDRESS PORT HOST METHOD PATH
# Prints the start of the body, and then the status on a line of its own.
https() {
  if command -v curl >/dev/null; then
    curl -q -gks --noproxy '*' --path-as-is -m "$wait" -A sandpact -w '\n%{http_code}' \
      --resolve "$3:$2:$1" -X "$4" "https://$3:$2$5"
  elif command -v python3 >/dev/null; then
    python3 -c "$https_py" "$wait" "$@"
  else
    node -e "$https_cjs" "$wait" "$@"
  fi
} 2>/dev/null

# request ID ADDRESS PORT HOST METHOD PATH
request() {
  reply=$(shift; https "$@")
  say "status.$1" "$(printf %s "$reply" | tail -n 1)"
  say "body.$1" "$(printf %.64s "$reply")"
}
