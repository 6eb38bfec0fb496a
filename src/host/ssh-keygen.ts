import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SandpactError } from "../finding/error.js";
import { findProgram } from "./child.js";

const NEEDED = "install the client of OpenSSH 8.7 or later";
const CHECK_TIMEOUT_MS = 30_000;

export interface Said {
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

/** Whether ssh-keygen can prompt for a passphrase, a PIN or a touch is left to it and the terminal. */
export function askKeygen(args: readonly string[], input = ""): Said {
  // With a terminal, it says "Confirm user presence" on stderr while it waits.
  const stdio = ["pipe", "pipe", process.stderr.isTTY ? "inherit" : "pipe"] as const;
  return keygen(args, { input, stdio: [...stdio] });
}

/** Runs it beside some files, since it takes signers and signatures only by name. */
export function checkWithKeygen(
  args: readonly string[],
  files: Readonly<Record<string, string>>,
  input = "",
): Said {
  const cwd = mkdtempSync(join(tmpdir(), "sandpact-gate-"));
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
    // A signers file's times are local ones, and a verdict must not depend on the machine's zone.
    return keygen(args, {
      input,
      cwd,
      env: { ...process.env, TZ: "UTC" },
      timeout: CHECK_TIMEOUT_MS,
    });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Throws if it gives no answer at all. */
function keygen(args: readonly string[], options: SpawnSyncOptions): Said {
  const program = findProgram("ssh-keygen", process);
  if (!program)
    throw new SandpactError(
      "usage",
      `signed gates need ssh-keygen, which is not on the PATH; ${NEEDED}`,
    );
  const { status, error, ...output } = spawnSync(program, args, options);
  const [stdout, stderr] = [String(output.stdout ?? ""), String(output.stderr ?? "")];
  if (/^usage: ssh-keygen|^Unsupported operation for -Y/im.test(stderr))
    throw new SandpactError("usage", `this ssh-keygen is too old for signed gates; ${NEEDED}`);
  if (status === null)
    throw new SandpactError(
      "usage",
      `ssh-keygen did not finish: ${error?.message ?? output.signal}`,
    );
  return { ok: status === 0, stdout, stderr };
}
