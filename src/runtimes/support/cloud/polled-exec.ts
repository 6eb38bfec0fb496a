import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import jobScript from "../../../../guest/polled-job.sh?raw";
import supervisorScript from "../../../../guest/polled-supervisor.sh?raw";
import { shellQuoted } from "../../../finding/words.js";
import type { Command, Spawned } from "../../driver.js";
import { isShellName, withOddVariables } from "../odd-variables.js";
import { failure, type Provider, retry } from "./failure.js";
import { type Pipes, spawnRemote } from "./spawn.js";

/** How long a killed command may take to end. */
const GRACE_MS = 10_000;
/** Encoded, it fits with its script in one environment variable, of at most 128 KiB. */
const INLINE_BYTES = 64 * 1024;
const UPLOAD_BYTES = 8 * 2 ** 20;
/** Input that stops for this long is sent without waiting for more. */
const PAUSE_MS = 5;
/** The most that one answer holds of each stream. */
const OUTPUT_PIECE_BYTES = 2 ** 20;
/** A poll waits for news this many times, which is about a second. */
const WAITS = 20;
/** The exit code, how many pieces of input the command has taken, stdout and stderr. */
const ANSWER = /<(\d{0,3}):(\d*):([\w+/=\s]*):([\w+/=\s]*)>/;

/** How long a provider should let one script run. */
export const SCRIPT_SECONDS = 20;

interface Guest {
  readonly id: string;
  readonly env: Readonly<Record<string, string>>;
  /** Whether a command that would start as root runs as nobody, with no way back. */
  readonly dropsRoot: boolean;
  /** Runs `sh -s` and gives all that it printed. The script may hold secrets, so it is never an argument. */
  run(script: string): Promise<string>;
  /** Writes a file. Without it, all input travels in scripts, in small pieces. */
  upload?(path: string, bytes: Buffer): Promise<void>;
}

/**
 * Gives stdin, streaming, separate streams and a kill to a provider whose exec is one request and
 * one answer. The command runs detached with its streams in files, which short scripts fill and read.
 */
export function polledSpawn(provider: Provider, guest: Guest, command: Command): Spawned {
  const folder = `/tmp/.sandpact-${randomBytes(8).toString("hex")}`;
  const action = `run a command in the sandbox ${guest.id}`;
  // A server may echo the script, in which a quote has another spelling.
  const secrets = Object.values(command.env ?? {}).flatMap((value) => [
    value,
    ...value.split("'").filter((part) => part.length > 3),
  ]);
  const send = (calls: readonly string[]) =>
    guest.run(`{\n${jobScript}\nsandpact_job=${folder}\n${calls.join("\n")}\n} </dev/null\n`);
  const script = scriptOf({ ...command, env: { ...guest.env, ...command.env } });
  const { upload } = guest;
  const job: Job = {
    start: `start_job ${shellQuoted(supervisorScript)} ${shellQuoted(script)} ${guest.dropsRoot}`,
    mostInputBytes: upload ? UPLOAD_BYTES : INLINE_BYTES,
    send: (calls) => retry(provider, action, () => send(calls), secrets),
    async stage(index, bytes) {
      if (!upload || bytes.length <= INLINE_BYTES)
        return `add_input ${index} ${bytes.toString("base64")}`;
      await retry(provider, action, () => upload(`${folder}/next.${index}`, bytes));
      return `take_input ${index}`;
    },
  };
  return spawnRemote(async (pipes) => {
    try {
      return await follow(job, pipes);
    } catch (error) {
      throw failure(provider, action, error, secrets);
    } finally {
      // Whatever this leaves goes with the sandbox.
      await send(["remove_job"]).catch(() => {});
    }
  });
}

function scriptOf({ argv, env = {}, cwd }: Command): string {
  const lines = [
    ...(cwd === undefined ? [] : [`cd ${shellQuoted(cwd)} || exit 125`]),
    ...Object.entries(env).flatMap(([name, value]) =>
      isShellName(name) ? `export ${shellQuoted(`${name}=${value}`)}` : [],
    ),
    `exec ${withOddVariables(env, argv).map(shellQuoted).join(" ")} <&4 4<&-`,
  ];
  return `{\n${lines.join("\n")}\n}\n`;
}

/** One command's folder in the guest. */
interface Job {
  /** The call that starts it. */
  readonly start: string;
  readonly mostInputBytes: number;
  send(calls: readonly string[]): Promise<string>;
  /** Gives the call that adds these bytes to its input. */
  stage(index: number, bytes: Buffer): Promise<string>;
}

async function follow(job: Job, { stdin, stdout, stderr, killed }: Pipes): Spawned["exited"] {
  const outputs = [stdout, stderr].map((stream) => ({ stream, seen: 0 }));
  let [isKilled, sent, fed] = [false, 0, 0];
  void killed.then(() => {
    isKilled = true;
  });
  // Input that the command does not read must not fill the guest's disk.
  const isBacklogged = () => sent > fed + 1;

  /** Gives the exit code, once all the output has come. */
  async function poll(calls: readonly string[], waits: number) {
    const offsets = outputs.map(({ seen }) => seen).join(" ");
    const asked = `poll ${offsets} ${OUTPUT_PIECE_BYTES} ${waits} ${isBacklogged() ? fed : -1}`;
    const text = await job.send([...calls, asked]);
    const [, code, count, ...pieces] = ANSWER.exec(text) ?? [];
    if (code === undefined) throw new Error(text.trim() || "the guest gave no answer");
    fed = Math.max(fed, Number(count));
    const sizes = outputs.map((output, index) => {
      const piece = Buffer.from(pieces[index] ?? "", "base64");
      output.seen += piece.length;
      if (piece.length > 0) output.stream.write(piece);
      return piece.length;
    });
    return { code, isDrained: Math.max(...sizes) < OUTPUT_PIECE_BYTES };
  }

  /** Sends the next piece of input, and gives what the poll after it does. */
  async function exchange(calls: string[], room: number) {
    const bytes = await gather(stdin, isBacklogged() ? 0 : room);
    if (bytes.length > 0) calls.push(await job.stage(sent++, bytes));
    const hasMore = stdin.readableLength + stdin.writableLength > 0;
    if (stdin.writableEnded && !hasMore) calls.push(`end_input ${sent}`);
    return poll(calls, hasMore && !isBacklogged() ? 0 : WAITS);
  }

  // A file can be uploaded only once the job's folder exists.
  let news = await exchange([job.start], INLINE_BYTES - Buffer.byteLength(job.start));
  while (!(news.code && news.isDrained)) {
    const behind = [stdout, stderr].filter((stream) => stream.writableNeedDrain);
    await Promise.race([Promise.all(behind.map((stream) => once(stream, "drain"))), killed]);
    if (isKilled) return kill(() => poll(["kill_job"], WAITS));
    news = await exchange([], job.mostInputBytes);
  }
  return Number(news.code);
}

async function kill(attempt: () => Promise<{ code: string }>): Promise<"SIGKILL"> {
  const giveUpAt = performance.now() + GRACE_MS;
  while (!(await attempt()).code) {
    if (performance.now() > giveUpAt) throw new Error("it could not be killed");
  }
  return "SIGKILL";
}

/** Takes input until there is `most` of it, or it pauses. */
async function gather(stdin: PassThrough, most: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for (let room = most; room > 0; ) {
    if (stdin.readableLength === 0) await sleep(PAUSE_MS);
    const chunk: Buffer | null = stdin.read(Math.min(stdin.readableLength, room));
    if (!chunk) break;
    chunks.push(chunk);
    room -= chunk.length;
  }
  return Buffer.concat(chunks);
}
