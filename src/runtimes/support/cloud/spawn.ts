import { PassThrough, type Writable } from "node:stream";
import type { Spawned } from "../../driver.js";

/** The driver's ends of a command's streams. */
export interface Pipes {
  readonly stdin: PassThrough;
  readonly stdout: Writable;
  readonly stderr: Writable;
  /** Resolves when the command is to be killed. */
  readonly killed: Promise<undefined>;
}

/** A command that is no child of ours, and which `follow` starts and sees to its end through an API. */
export function spawnRemote(follow: (pipes: Pipes) => Spawned["exited"]): Spawned {
  const [stdin, stdout, stderr] = [
    new PassThrough({ highWaterMark: 64 * 1024 }),
    new PassThrough(),
    new PassThrough(),
  ];
  let kill = () => {};
  const killed = new Promise<undefined>((resolve) => {
    kill = () => resolve(undefined);
  });
  const exited = follow({ stdin, stdout, stderr, killed }).finally(() => {
    stdout.end();
    stderr.end();
  });
  return { stdin, stdout, stderr, exited, kill };
}
