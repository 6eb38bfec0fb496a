import { SandpactError } from "../../finding/error.js";
import type { ExecRequest, Sandbox } from "../driver.js";

export const START_TIMEOUT_MS = 30_000;

/** What bwrap reads from `--args`, and so does not show in its command line. */
export function hiddenArguments(env: ExecRequest["env"], fileSystem: readonly string[]): string {
  const words = [
    ...Object.entries(env ?? {}).flatMap((pair) => ["--setenv", ...pair]),
    ...fileSystem,
  ];
  if (words.some((word) => word.includes("\0")))
    throw new SandpactError("usage", "a variable holds a NUL character");
  return `${words.join("\0")}\0`;
}

/** Runs a command that does nothing, so that a sandbox or a relay that cannot start fails here. */
export async function requireStart(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  let complaint = "";
  const onStderr = (chunk: Uint8Array) => {
    complaint = (complaint + Buffer.from(chunk)).slice(0, 1000);
  };
  const { exitCode } = await sandbox.exec({
    argv: ["/bin/sh", "-c", ":"],
    onStderr,
    timeoutMs: START_TIMEOUT_MS,
    signal,
  });
  if (exitCode !== 0)
    throw new SandpactError(
      "provider",
      `the sandbox does not start (exit ${exitCode}): ${complaint.trim()}`,
    );
}
