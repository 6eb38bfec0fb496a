import { randomBytes } from "node:crypto";
import type { ExecRequest, ExecResult } from "../driver.js";
import { hiddenArguments } from "../support/bubblewrap-start.js";
import { supervise } from "../support/child.js";
import { abandon, type Client, firstText } from "./client.js";
import type { Connection } from "./connection.js";
import { FAILED, HAS_OWN_CODE, RUN, STOP } from "./far-scripts.js";

const KILLED = 137;
/** How long a killed command's last output may take. */
const GRACE_MS = 2000;

export interface FarSandbox {
  readonly client: Client;
  readonly connection: Connection;
  readonly folder: string;
  readonly args: readonly string[];
  readonly fileSystem: readonly string[];
  /** By this machine's clock, and never later than the far host's own. */
  readonly deadline: number;
}

/** Runs one command in new namespaces on the far host. Throws if ssh or bwrap itself fails. */
export async function execFar(far: FarSandbox, request: ExecRequest): Promise<ExecResult> {
  const { client, connection, folder, deadline } = far;
  const failure = (complaint: string) => client.failure("run a command", complaint);
  if (!connection.isOpen() || Date.now() >= deadline) throw failure("the sandbox has ended");
  const hidden = hiddenArguments(request.env, far.fileSystem);
  const job = randomBytes(8).toString("hex");
  // The shell gives a missing program its usual 127.
  const command = ["/bin/sh", "-c", 'exec "$@"', "sh", ...request.argv];
  const child = client.start(RUN, [
    folder,
    job,
    ...far.args,
    "--args",
    "3",
    "--json-status-fd",
    "4",
    "--",
    ...command,
  ]);
  child.stdin.write(`${inOctal(hidden)}\n`);
  const complaint = firstText();
  child.stderr.on("data", complaint.add);

  let stopping: Promise<unknown> | undefined;
  const kill = () => {
    // Killing the client would leave the command running. Failing all else, the whole sandbox goes.
    stopping ??= client
      .call("stop a command", STOP, [folder, job])
      .catch(connection.close)
      .then(() => setTimeout(abandon, GRACE_MS, child).unref());
  };
  const timeoutMs = Math.min(request.timeoutMs, deadline - Date.now());
  const result = await supervise(child, { ...request, timeoutMs }, kill);
  await stopping;
  if (stopping !== undefined) return { exitCode: KILLED, timedOut: result.timedOut };
  if (result.exitCode !== FAILED) return result;
  if (Date.now() >= deadline) return { exitCode: KILLED, timedOut: true };

  const isOwnCode = await client.call("read an exit code", HAS_OWN_CODE, [folder, job]).then(
    () => true,
    () => false,
  );
  if (isOwnCode) return result;
  // The rest is the command's own output, which may hold a secret.
  throw failure(
    /^bwrap: .*/.exec(complaint.read())?.[0] ?? "the sandbox or its connection has ended",
  );
}

function inOctal(text: string): string {
  return Array.from(Buffer.from(text), (byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
}
