import { FailureWithOutput } from "../../finding/error.js";
import { maskSecrets } from "../../finding/secrets.js";
import type { SetupStage } from "../../sandbox/open.js";
import type { Exec } from "../transport.js";

const IN_FOLDER = 'cd "$1" && exec sh -c "$2" setup 2>&1';
const [MOST_BYTES, MOST_LINES] = [8192, 60];
/** So that a timeout is told as one, before the sandbox ends. */
const MARGIN_MS = 2000;

/** Runs `setup.run` with its hosts open. Unless it succeeds, this throws with the end of its output. */
export function runScript(exec: Exec, stage: SetupStage, top: string): Promise<void> {
  let tail = Buffer.alloc(0);
  let size = 0;
  const keep = (chunk: Uint8Array) => {
    size += chunk.length;
    tail = Buffer.concat([tail, chunk]).subarray(-MOST_BYTES);
  };
  return stage.withHosts(async () => {
    const left = stage.deadline - Date.now();
    const { exitCode, timedOut } = await exec({
      argv: ["sh", "-c", IN_FOLDER, "sandpact", top, stage.setup.run],
      timeoutMs: Math.max(left - Math.min(MARGIN_MS, left / 4), 1),
      onStdout: keep,
      onStderr: keep,
    });
    if (exitCode === 0 && !timedOut) return;
    const ending = timedOut
      ? "ran out of time (compute.timeoutSeconds counts it too)"
      : `exited with ${exitCode}`;
    throw failure(`set-up ${ending}, so the command was not started`, tail, size > tail.length);
  });
}

function failure(cause: string, tail: Buffer, isCut: boolean): FailureWithOutput {
  const text = maskSecrets(tail.toString()).trimEnd();
  if (!text) return new FailureWithOutput(`${cause}; it printed nothing`, []);
  const lines = text.split(/\r?\n|\r/);
  const heading = isCut || lines.length > MOST_LINES ? "its output ends with" : "it printed";
  return new FailureWithOutput(`${cause}; ${heading}:`, lines.slice(-MOST_LINES));
}
