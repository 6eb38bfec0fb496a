import { closeSync, fstatSync } from "node:fs";
import { codeOf, messageOf, SandpactError } from "../finding/error.js";
import { allowTuning } from "../host/optimiser.js";
import { fail } from "./report-command.js";
import { failureCodeOf, run } from "./run.js";

export async function main(): Promise<void> {
  const { env, stdout, stderr } = process;
  const args = process.argv.slice(2);
  const context = {
    cwd: process.cwd(),
    env,
    stdout,
    stderr,
    colorDepth: 8,
    // Lazy, since opening stdin costs time and no report needs it.
    get stdin() {
      return process.stdin;
    },
  };
  // A reader that has seen enough, such as `head` or a closed terminal, is no failure.
  // A report that is lost otherwise is.
  stdout.on("error", (error) => {
    if (codeOf(error) === "EPIPE" || (stdout.isTTY && codeOf(error) === "EIO")) return;
    fail(new SandpactError("usage", `stdout cannot be written: ${messageOf(error)}`), context);
    process.exitCode = failureCodeOf(args);
  });
  // After a hang-up there is no terminal to write to, and sandboxes must still be destroyed.
  stderr.on("error", () => {});
  if (env.SANDPACT_LOG) (await import("./log.js")).logOnExit(args, context);
  if (args[0] === "validate" || args[0] === "diff") allowTuning();
  const code = await run(args, context);
  process.exitCode ??= code;
  if (stdout.isTTY || stderr.isTTY) await dropClosedTerminalOnExit();
}

/** Node aborts as it exits if it cannot restore a terminal, and passes over one that it no longer has. */
async function dropClosedTerminalOnExit(): Promise<void> {
  const { isatty } = await import("node:tty");
  process.once("exit", () => {
    for (const fd of [0, 1, 2]) if (fstatSync(fd).isCharacterDevice() && !isatty(fd)) closeSync(fd);
  });
}
