import { randomBytes } from "node:crypto";
import type { Writable } from "node:stream";
import startScript from "../../../../guest/hosted-start.bash?raw";
import { SandpactError } from "../../../finding/error.js";
import type { Command } from "../../driver.js";
import { MarkedOutput } from "../marked-output.js";
import { isShellName, withOddVariables } from "../odd-variables.js";
import type { Pipes } from "./spawn.js";

export interface HostedStart {
  /** What the provider is to run. It holds nothing of the command, so it may be logged. */
  readonly argv: readonly string[];
  /** The command with its secrets. Send it, by a way that is not logged, ahead of stdin or as the file. */
  readonly orders: Buffer;
  /** Take what the provider says that `argv` printed. */
  readonly stdout: Writable;
  readonly stderr: Writable;
  /** The exit code, after the command's last output. It never comes if `argv` is killed or cannot start. */
  readonly exited: Promise<number>;
}

/**
 * Starts a command so that its provider's log learns nothing of it, and so that it reports its own exit
 * though a background process holds its pipes. To kill `argv` kills its whole group. It needs bash 4.
 */
export function hostedStart(
  command: Command,
  pipes: Pick<Pipes, "stdout" | "stderr">,
): HostedStart {
  const token = randomBytes(12).toString("hex");
  const unmarked = (to: Writable) =>
    // A background process may print on after the command's streams have ended.
    new MarkedOutput(token).on("data", (chunk) => to.writable && to.write(chunk));
  const [stdout, stderr] = [unmarked(pipes.stdout), unmarked(pipes.stderr)];
  return {
    argv: ["/bin/bash", "-c", startScript, "sandpact", token],
    orders: ordersFor(command),
    stdout,
    stderr,
    exited: Promise.all([stdout.marked, stderr.marked]).then(([code]) => code),
  };
}

function ordersFor({ argv, env = {}, cwd = "" }: Command): Buffer {
  const variables = Object.entries(env).filter(([name]) => isShellName(name));
  const words = withOddVariables(env, argv);
  const fields = [cwd, ...variables.map((pair) => pair.join("=")), "", `${words.length}`, ...words];
  if (fields.some((field) => field.includes("\0"))) {
    throw new SandpactError("usage", "a command's words, folder and variables cannot hold a NUL");
  }
  return Buffer.from(`${fields.join("\0")}\0`);
}
