import type { ExecRequest, ExecResult } from "../driver.js";
import { execThrough } from "../support/engine/door.js";
import type { Cluster } from "./cluster.js";
import { deletePod } from "./fleet.js";
import { CONTAINER } from "./manifests.js";

/** What kubectl adds to a command's stderr, in one write, when the command fails. */
const NOTICE = /command terminated with exit code \d+\n$/;
const TAIL_LENGTH = 64;
const KILLED = 137;

export async function execInPod(
  cluster: Cluster,
  id: string,
  request: ExecRequest,
): Promise<ExecResult> {
  const { cli, args } = cluster;
  const execArgs = args("exec", "--stdin", `--container=${CONTAINER}`, `pod/${id}`, "--");
  const killAll = (timeoutMs: number) => deletePod(cluster, id, timeoutMs);
  let [notice, tail] = ["", ""];
  // Latin-1 keeps every byte. What looks like the notice is passed on after all if more follows.
  const onStderr = (chunk: Uint8Array) => {
    const fresh = Buffer.from(chunk).toString("latin1");
    const text = notice + fresh;
    tail = (tail + fresh).slice(-TAIL_LENGTH);
    notice = NOTICE.exec(text)?.[0] ?? "";
    pass(text.slice(0, text.length - notice.length));
  };
  const pass = (text: string) => text && request.onStderr?.(Buffer.from(text, "latin1"));

  const result = await execThrough(
    { cli, id, execArgs, env: {}, killAll },
    { ...request, onStderr },
  );
  if (result.exitCode === 0) pass(notice);
  else if (!NOTICE.test(tail) && result.exitCode !== KILLED) {
    // Its reason has gone out on stderr. It is not repeated, as the guest may have put a secret there.
    throw cli.failure(execArgs, `the connection to ${id} ended before the command did`);
  }
  return result;
}
