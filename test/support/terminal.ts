import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, vi } from "vitest";

export const TERMINAL_LACK =
  spawnSync("python3", ["-c", "import termios"]).status === 0 ? undefined : "it needs python3";

interface Left {
  /** Negative after a signal. */
  readonly code: number;
  /** Whether the terminal's settings are as they were. */
  readonly isRestored?: boolean;
  /** What a shell would read next. */
  readonly unread?: string;
}

/** Starts a program on a real pseudo-terminal of 100 by 30, and plays the person at it. */
export function onTerminal(
  argv: readonly string[],
  { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv },
) {
  const driver = join(import.meta.dirname, "terminal.py");
  const child = spawn("python3", [driver, ...argv], { cwd, env });
  onTestFinished(() => void child.stdin.end());
  const order = (...words: unknown[]) => void child.stdin.write(`${JSON.stringify(words)}\n`);
  let [screen, seen] = ["", 0];
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    screen += chunk;
  });
  const ending = Promise.all([text(child.stderr), once(child, "close")]);
  return {
    screen: () => screen,
    type: (keys: string) => order("type", Buffer.from(keys).toString("hex")),
    resize: (columns: number, rows: number) => order("resize", columns, rows),
    signal: (name: NodeJS.Signals) => order("signal", constants.signals[name]),
    close: () => order("close"),
    /** Waits for this, after what was last waited for. */
    async sees(wanted: string) {
      const patiently = { timeout: 60_000, interval: 10 };
      await vi.waitFor(() => expect(screen.slice(seen)).toContain(wanted), patiently);
      seen = screen.indexOf(wanted, seen) + wanted.length;
    },
    ended: async (): Promise<Left> => JSON.parse((await ending)[0]),
  };
}
