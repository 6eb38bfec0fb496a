import { FailureWithOutput } from "../../finding/error.js";
import type { SetupStage } from "../../sandbox/open.js";
import { MaskedStream } from "../runs/masked-stream.js";
import { Secrets } from "../runs/secrets.js";
import type { Exec } from "../transport.js";

const IN_FOLDER = 'cd "$1" && exec sh -c "$2" setup 2>&1';
/** Of its output's start, and again of its end. An installer may put its error in either. */
const [MOST_CHARACTERS, MOST_LINES] = [4096, 30];
/** So that a timeout is told as one, before the sandbox ends. */
const MARGIN_MS = 2000;

/** Runs `setup.run` with its hosts open. Unless it succeeds, this throws with its output. */
export function runScript(exec: Exec, stage: SetupStage, top: string): Promise<void> {
  // It is masked before it is cut, since a part of a value could not be.
  const masked = new MaskedStream(Secrets.of(stage.secrets));
  const output = new Excerpt();
  const keep = (chunk: Uint8Array) => output.add(masked.write(chunk));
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
    output.add(masked.end());
    const lines = output.lines();
    const printed = lines.length > 0 ? "it printed:" : "it printed nothing";
    throw new FailureWithOutput(
      `set-up ${ending}, so the command was not started; ${printed}`,
      lines,
    );
  });
}

const linesOf = (text: string) => text.split(/\r?\n|\r/);

/** The start and the end of a text. */
class Excerpt {
  #start = "";
  #end = "";
  #isCut = false;

  add(text: string): void {
    const room = MOST_CHARACTERS - this.#start.length;
    this.#start += text.slice(0, room);
    const rest = this.#end + text.slice(room);
    this.#isCut ||= rest.length > MOST_CHARACTERS;
    this.#end = rest.slice(-MOST_CHARACTERS);
  }

  lines(): string[] {
    const whole = (this.#start + this.#end).trimEnd();
    const all = whole ? linesOf(whole) : [];
    if (!this.#isCut && all.length <= 2 * MOST_LINES) return all;
    const [start, end] = this.#isCut
      ? [linesOf(this.#start), linesOf(this.#end.trimEnd())]
      : [all, all];
    return [...start.slice(0, MOST_LINES), "[more is left out here]", ...end.slice(-MOST_LINES)];
  }
}
