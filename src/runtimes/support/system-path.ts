/** POSIX sh for our own scripts in a guest, since a template may set a PATH that lacks their utilities. */
export const WITH_SYSTEM_PATH =
  "{ command -v sh || command -v env; } >/dev/null || PATH=/usr/local/bin:/usr/bin:/bin:$PATH";
