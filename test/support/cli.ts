import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PassThrough, type Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";

export const CHECKOUT = join(import.meta.dirname, "../..");
export const BIN = join(CHECKOUT, "bin/sandpact.js");

const built = (): typeof import("../../src/bundle.js") =>
  createRequire(import.meta.url)("../../dist/sandpact.cjs");

export interface Outcome {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a command of the built program, in this process. */
export async function sandpact(
  cwd: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
  stdin: Readable = new PassThrough(),
): Promise<Outcome> {
  const output = { stdout: "", stderr: "" };
  const into = (name: keyof typeof output) =>
    new Writable({
      write(chunk, _encoding, done) {
        output[name] += chunk;
        done();
      },
    });
  const streams = { stdin, stdout: into("stdout"), stderr: into("stderr") };
  const code = await built().run(args, { cwd, env, colorDepth: 1, ...streams });
  return { code, ...output };
}

/** What a terminal shows of a command: both of its streams, in order. */
export async function onTerminal(
  cwd: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Promise<string> {
  const screen = Object.assign(new PassThrough(), { isTTY: true });
  const shown = text(screen);
  const streams = { stdin: new PassThrough(), stdout: screen, stderr: screen };
  await built().run([...args, "--no-color"], { cwd, env, colorDepth: 1, ...streams });
  screen.end();
  return shown;
}

/** Runs a command with --json, and parses its report. */
export async function reportOf<Report>(
  cwd: string,
  args: readonly string[],
): Promise<Outcome & { report: Report }> {
  const outcome = await sandpact(cwd, [...args, "--json"]);
  if (outcome.stdout === "") throw new Error(`no report, exit ${outcome.code}: ${outcome.stderr}`);
  return { ...outcome, report: JSON.parse(outcome.stdout) };
}

/** Runs any program to its end, whatever its exit code. */
export function execute(
  command: string,
  args: readonly string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<Outcome> {
  return new Promise((resolve) => {
    execFile(command, args, { ...options, maxBuffer: Infinity }, (error, stdout, stderr) => {
      const failure = typeof error?.code === "number" ? error.code : -1;
      resolve({ code: error ? failure : 0, stdout, stderr });
    });
  });
}
