# shellcheck shell=sh
# Prints what a sandbox trusts as it starts: VARIABLE...
# Each record is a NUL, a line that names it, and its text. src/sandbox/trust.ts reads them.
record() { printf '\0%s\n' "$1"; }
is_file() { [ -f "$1" ] && [ -r "$1" ] && [ -s "$1" ]; }
command -v cat >/dev/null || PATH=$PATH:/usr/bin:/bin

# Debian, Alpine and Arch; Fedora; SUSE; OpenSSL's own default.
for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
  is_file "$file" && record roots && cat "$file" && break
done

for name; do
  eval "file=\${$name-}"
  [ "$file" ] || continue
  record "$name"
  ! is_file "$file" || cat "$file"
done

if command -v java >/dev/null || [ "${JAVA_HOME-}" ]; then
  record java
  printf %s "${JAVA_TOOL_OPTIONS-}"
fi
exit 0
