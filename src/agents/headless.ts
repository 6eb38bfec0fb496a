import type { ExecResult } from "../runtimes/driver.js";
import type { Usage } from "../work.js";
import type { Scene } from "../workspace/job.js";
import type { Agent, Turn } from "./agent.js";
import { parseLine } from "./json.js";

const LONGEST_LINE_MIB = 16;
const LONGEST_REASON = 500;
const [FAILED, NOT_FOUND] = [1, 127];

class Hopeless extends Error {}

/** What the agent's stream has told so far. */
export interface Told {
  session?: string;
  usage?: Usage;
  failure?: string;
  isFinal?: boolean;
}

/** Gives the agent its prompt, and logs each step as it comes. It fills in `told`. */
export async function runHeadless(
  agent: Agent,
  turn: Turn,
  scene: Scene,
  told: Told,
): Promise<ExecResult> {
  const { account, journal, options } = scene;
  const hear = agent.listener(turn);
  const printed = (stream: "stdout" | "stderr") => (line: string) =>
    account.add({ type: "output", text: `${line}\n`, stream });
  const stdout = lineReader((line) => {
    const fields = parseLine(line);
    const heard = fields && hear(fields);
    if (!heard) return line.trim() && printed("stdout")(line);
    for (const event of heard.events ?? []) account.add(event);
    told.session = heard.session ?? told.session;
    told.usage = heard.usage ?? told.usage;
    told.failure ??= heard.failure;
    told.isFinal ||= heard.isFinal;
    if (heard.isHopeless) throw new Hopeless();
  });
  const stderr = lineReader(printed("stderr"));

  let ended = { exitCode: FAILED, timedOut: false };
  try {
    const streams = { stdin: options.prompt, onStdout: stdout.take, onStderr: stderr.take };
    ended = await scene.exec(agent.headless(turn), streams);
    stderr.end();
    stdout.end();
  } catch (error) {
    if (!(error instanceof Hopeless)) throw error;
  }
  const wasStopped = ended.timedOut || options.signal?.aborted;
  const why = told.failure ?? (wasStopped ? undefined : faultOf(ended, told, agent, turn));
  if (why === undefined) return ended;
  // A value that is cut could no longer be masked.
  const reason = journal.secrets.mask(why).trim();
  const cut = reason.length > LONGEST_REASON ? `${reason.slice(0, LONGEST_REASON)}…` : reason;
  journal.note(`${agent.preset.title} failed: ${cut}`);
  return { ...ended, exitCode: ended.exitCode || FAILED };
}

function faultOf(
  { exitCode }: ExecResult,
  { isFinal }: Told,
  { preset }: Agent,
  { template }: Turn,
) {
  if (isFinal) return exitCode === 0 ? undefined : `it exited with ${exitCode}`;
  if (exitCode !== NOT_FOUND) return `it exited with ${exitCode} before it gave a result`;
  return `it was not found; put ${preset.npmPackage} in the image, or on bubblewrap add { name: ${preset.tool}, fromHost: true } to preinstalledTools of ${template.id}`;
}

/** A line past the limit is left out whole, since a part of it could end in a part of a secret. */
function lineReader(onLine: (line: string) => unknown) {
  let [parts, size] = [[] as Uint8Array[], 0];
  const fits = () => size <= LONGEST_LINE_MIB * 2 ** 20;
  const add = (part: Uint8Array) => {
    size += part.length;
    if (fits()) parts.push(Buffer.from(part));
  };
  const flush = () => {
    const line = fits()
      ? Buffer.concat(parts).toString()
      : `[a line of over ${LONGEST_LINE_MIB} MiB is left out]`;
    [parts, size] = [[], 0];
    onLine(line);
  };
  return {
    take(chunk: Uint8Array): void {
      let start = 0;
      for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
        add(chunk.subarray(start, end));
        start = end + 1;
        flush();
      }
      add(chunk.subarray(start));
    },
    end: () => void (size > 0 && flush()),
  };
}
