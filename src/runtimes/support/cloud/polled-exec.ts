import { randomBytes } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import jobScript from "../../../../guest/polled-job.sh?raw";
import supervisorScript from "../../../../guest/polled-supervisor.sh?raw";
import type { Command, Spawned } from "../../driver.js";
import { isShellName, withOddVariables } from "../odd-variables.js";
import { failure, type Provider, retry } from "./failure.js";
import { quoted } from "./quote.js";
import { type Pipes, spawnRemote } from "./spawn.js";

/** How long a killed command may take to end. */
const GRACE_MS = 10_000;
/** Encoded, it fits with its script in one environment variable, of at most 128 KiB. */
const INPUT_PIECE_BYTES = 64 * 1024;
/** The most that one answer holds of each stream. */
const OUTPUT_PIECE_BYTES = 256 * 1024;
/** A poll waits for news this many times, which is about a second. */
const WAITS = 20;

/** How long a provider should let one script run. */
export const SCRIPT_SECONDS = 20;

interface Guest {
  readonly id: string;
  readonly env: Readonly<Record<string, string>>;
  /** Whether a command that would start as root runs as nobody, with no way back. */
  readonly dropsRoot: boolean;
  /** Runs `sh -s` and gives all that it printed. The script may hold secrets, so it is never an argument. */
  run(script: string): Promise<string>;
}

/**
 * Gives stdin, streaming, separate streams and a kill to a provider whose exec is one request and
 * one answer. The command runs detached with its streams in files, which short scripts fill and read.
 */
export function polledSpawn(provider: Provider, guest: Guest, command: Command): Spawned {
  const job = `/tmp/.sandpact-${randomBytes(8).toString("hex")}`;
  const action = `run a command in the sandbox ${guest.id}`;
  // A server may echo the script, in which a quote has another spelling.
  const secrets = Object.values(command.env ?? {}).flatMap((value) => [
    value,
    ...value.split("'").filter((part) => part.length > 3),
  ]);
  const send = (calls: readonly string[]) =>
    guest.run(`{\n${jobScript}\nsandpact_job=${job}\n${calls.join("\n")}\n} </dev/null\n`);
  const script = scriptOf({ ...command, env: { ...guest.env, ...command.env } });
  const start = `start_job ${quoted(supervisorScript)} ${quoted(script)} ${guest.dropsRoot}`;
  return spawnRemote(async (pipes) => {
    try {
      return await follow(start, pipes, (calls) =>
        retry(provider, action, () => send(calls), secrets),
      );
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
    ...(cwd === undefined ? [] : [`cd ${quoted(cwd)} || exit 125`]),
    ...Object.entries(env).flatMap(([name, value]) =>
      isShellName(name) ? `export ${quoted(`${name}=${value}`)}` : [],
    ),
    `exec ${withOddVariables(env, argv).map(quoted).join(" ")} <&4 4<&-`,
  ];
  return `{\n${lines.join("\n")}\n}\n`;
}

async function follow(
  start: string,
  { stdin, stdout, stderr, killed }: Pipes,
  send: (calls: readonly string[]) => Promise<string>,
): Spawned["exited"] {
  const outputs = [stdout, stderr].map((stream) => ({ stream, seen: 0 }));
  /** Gives the exit code, once all the output has come. */
  async function poll(calls: readonly string[], waits: number) {
    const offsets = outputs.map(({ seen }) => seen).join(" ");
    const text = await send([...calls, `poll ${offsets} ${OUTPUT_PIECE_BYTES} ${waits}`]);
    const [, code, ...pieces] = /<(\d{0,3}):([\w+/=\s]*):([\w+/=\s]*)>/.exec(text) ?? [];
    if (code === undefined) throw new Error(text.trim() || "the guest gave no answer");
    const sizes = outputs.map((output, index) => {
      const piece = Buffer.from(pieces[index] ?? "", "base64");
      output.seen += piece.length;
      if (piece.length > 0) output.stream.write(piece);
      return piece.length;
    });
    return { code, isDrained: Math.max(...sizes) < OUTPUT_PIECE_BYTES };
  }

  let [isKilled, sent] = [false, 0];
  void killed.then(() => {
    isKilled = true;
  });
  const calls = [start];
  do {
    await nextTurn();
    const bytes: Buffer | null = stdin.read(Math.min(stdin.readableLength, INPUT_PIECE_BYTES));
    if (bytes) calls.push(`add_input ${sent++} ${bytes.toString("base64")}`);
    const hasMore = stdin.readableLength + stdin.writableLength > 0;
    if (stdin.writableEnded && !hasMore) calls.push(`end_input ${sent}`);
    const { code, isDrained } = await poll(calls.splice(0), hasMore ? 0 : WAITS);
    if (code && isDrained) return Number(code);
  } while (!isKilled);

  const giveUpAt = performance.now() + GRACE_MS;
  while (!(await poll(["kill_job"], WAITS)).code) {
    if (performance.now() > giveUpAt) throw new Error("it could not be killed");
  }
  return "SIGKILL";
}
