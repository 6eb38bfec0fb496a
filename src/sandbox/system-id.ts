import { createHash } from "node:crypto";
import script from "../../guest/system-id.sh?raw";
import type { Sandbox } from "../runtimes/driver.js";

const TIMEOUT_MS = 30_000;

/** In place of an image's id, for a sandbox that is made of a machine's own folders. */
export async function systemId(
  sandbox: Pick<Sandbox, "exec">,
  installations: readonly string[],
): Promise<string | undefined> {
  const hash = createHash("sha256");
  const { exitCode } = await sandbox.exec({
    argv: ["/bin/sh", "-c", script, "sh", ...installations],
    onStdout: (chunk) => void hash.update(chunk),
    timeoutMs: TIMEOUT_MS,
  });
  return exitCode === 0 ? `system:${hash.digest("hex")}` : undefined;
}
