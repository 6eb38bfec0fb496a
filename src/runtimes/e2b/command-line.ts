import { quoted } from "../support/cloud/quote.js";

/**
 * envd kills only the process that it started, and reports any signal as exit code -1. So the
 * command runs as a process group under this script, which exits with 128+n after signal n. If the
 * script is killed, a watcher sees their pipe close with no second line, and kills the group.
 */
const SUPERVISOR = [
  // The shell's notices of ended jobs are not the command's output.
  "exec 8>&2 2>/dev/null",
  "set -m",
  'coproc { read -r group && ! read -r && kill -KILL -- "-$group"; } >/dev/null 8>&-',
  "exec 9>&$((COPROC[1]))",
  '(echo "$BASHPID" >&9; exec -- "$@" 2>&8 8>&- 9>&-) &',
  "set +m",
  "exec <&-",
  'wait "$!"',
  "code=$?",
  "echo >&9",
  'exit "$code"',
].join("\n");

/** The SDK hands a command to a login shell as text. That shell's profile overwrites PATH. */
export function commandLine(argv: readonly string[], path?: string): string {
  const words = ["/bin/bash", "-c", SUPERVISOR, "sandpact", ...argv].map(quoted);
  return `${path === undefined ? "" : `export PATH=${quoted(path)}; `}exec ${words.join(" ")}`;
}
