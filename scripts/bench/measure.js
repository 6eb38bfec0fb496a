import { spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PEAK = ["--require", join(import.meta.dirname, "peak.cjs")];

/**
 * A Node program to time, or else a `binary`. `verify` gets its output, and throws if the work was not done.
 * `via` is a command that sets something up and then becomes the program.
 * Output goes to a file, since a program that calls `process.exit` may cut a pipe short.
 */
export function program({ binary, args, scratch, cwd = scratch, status = 0, verify, via = [] }) {
  // Extra certificates slow every start of Node, which would flatter each ratio.
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  const env = { ...inherited, XDG_STATE_HOME: scratch, FORCE_COLOR: "0" };
  const log = join(scratch, "output");

  return ({ withPeak }) => {
    const descriptor = openSync(log, "w");
    const stdio = ["ignore", descriptor, descriptor, withPeak ? "pipe" : "ignore"];
    const node = [process.execPath, ...(withPeak ? PEAK : [])];
    const [command, ...words] = [...via, ...(binary ? [binary] : node), ...args];
    const start = performance.now();
    const run = spawnSync(command, words, { cwd, env, stdio });
    const ms = performance.now() - start;
    closeSync(descriptor);
    const output = readFileSync(log, "utf8");
    if (run.status !== status) {
      const ending = run.status ?? run.signal;
      throw new Error(
        `${args.join(" ")} ended with ${ending}, not ${status}:\n${output.slice(0, 2000)}`,
      );
    }
    verify?.(output);
    return { ms, peakMiB: withPeak ? Number(run.output[3]) / 1024 : undefined };
  };
}

/** For work that takes too long to repeat. */
export const once = (run) => run({ withPeak: true });

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Runs the contenders in turn, so that a busy machine slows them alike, and gives each one's median.
 * A first round warms the disk cache and measures memory, and its times are dropped.
 */
export function race(rounds, contenders) {
  const peaks = contenders.map((run) => once(run).peakMiB);
  const times = Array.from({ length: rounds }, () => contenders.map((run) => run({}).ms));
  return peaks.map((peakMiB, lane) => ({ ms: median(times.map((round) => round[lane])), peakMiB }));
}
