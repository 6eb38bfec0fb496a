# shellcheck shell=sh
# Comes before the other pieces of this folder, in one shell. It needs $sandpact_nonce.
# shellcheck disable=SC2154,SC2034

# printf joins the marks, so a guest that echoes the script has not said them.
say() { printf '<%s>%s %s</%s>\n' "$sandpact_nonce" "$1" "$2" "$sandpact_nonce"; }
say_end() { printf '<%s/>\n' "$sandpact_nonce"; }
workload_path=$PATH
# A template may set a PATH that lacks the usual utilities.
{ command -v sh || command -v env; } >/dev/null || PATH=/usr/local/bin:/usr/bin:/bin:$PATH
