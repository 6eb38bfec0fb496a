#!/bin/sh
# Runs on a sandbox's host, and lists what programs under /usr need of its /etc.
# Usage: [FOLDER], to read in place of /etc
# It prints lines of "show PATH" and "hide PATH"; src/runtimes/support/bubblewrap/binds.ts reads them.
#
# Files are named one by one wherever a neighbour can hold a secret: Maven's settings.xml, Java's
# management/ and net.properties, ImageMagick's policy.xml, R's Renviron.
cd "${1:-/etc}" || exit

say() { while IFS= read -r path; do printf '%s /etc/%s\n' "$1" "$path"; done; }

{
  # What is closed to other users is not for the sandbox.
  find -L \
    os-release lsb-release debian_version fedora-release redhat-release arch-release \
    services protocols rpc mime.types timezone locale.alias inputrc papersize ld.so.conf ld.so.conf.d \
    ssl/cert.pem pki/tls/cert.pem pki/java/cacerts crypto-policies \
    fonts X11/rgb.txt groff manpath.config man_db.conf xml/catalog \
    python[23]*/sitecustomize.py R/ldpaths R/Makeconf mono/config \
    m2.conf maven*/m2.conf maven*/logging/simplelogger.properties \
    -prune -perm -004 -print

  # Debian and Arch have java-17-openjdk or java17-openjdk; Fedora nests its JDKs in java/.
  find -L java* -perm -004 \( \
    -type d -name policy -prune -o -type f \( \
    -name 'jvm*.cfg' -o -name java.security -o -name java.policy -o -name default.policy -o \
    -name nss.cfg -o -name nss.fips.cfg -o -name cacerts -o -name 'bl*ed.certs' -o \
    -name public_suffix_list.dat -o -name logging.properties -o -name jaxp.properties -o \
    -name calendars.properties -o -name content-types.properties -o -name '*.jfc' \
    \) \) -print
} 2>/dev/null | say show

# The folders of certificates are shown whole, and people do leave keys in them.
find -H ssl/certs ca-certificates pki/tls/certs pki/ca-trust -type f \( \
  \( -name '*.key' -o -name '*.jks' -o -name '*.p12' -o -name '*.pfx' -o -name '*.keystore' -o -name keystore \) -print -o \
  -exec grep -l -e 'PRIVATE KEY-----' {} + \) 2>/dev/null | say hide
