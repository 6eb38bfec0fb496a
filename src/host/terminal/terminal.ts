import { spawnSync } from "node:child_process";
import { PassThrough } from "node:stream";
import { ReadStream, WriteStream } from "node:tty";
import type { Terminal } from "../../work.js";
import { exitCodeOf, findProgram } from "../child.js";
import { ENDING_SIGNALS } from "../signals.js";
import { Screen } from "./screen.js";
import { wayOut } from "./way-out.js";

export const DEFAULT_TERM = "xterm-256color";
export const isTermName = (name: unknown): name is string =>
  typeof name === "string" && /^[A-Za-z0-9][\w.+-]{0,63}$/.test(name);

/** Every terminal answers this, and in order, so its answer is the last of the replies. */
const STATUS = { query: "\x1b[5n", answer: "\x1b[0n" };
const ANSWER_WITHIN_MS = 1000;

export interface HeldTerminal extends Terminal {
  /** Called as the command starts. What it gives is called, and awaited, after its last output. */
  hold?(): () => unknown;
}

/** The user's own terminal, while a command in a sandbox has its keys and its screen. */
export class HostTerminal implements HeldTerminal {
  readonly keys = new PassThrough();
  readonly #stop = new AbortController();
  /** Aborts when the user takes the way out, or the terminal has closed. Its reason is an exit code. */
  readonly signal = this.#stop.signal;
  readonly name: string;
  readonly #screen = new Screen();
  /** What waits until the screen is free again. Undefined while it is. */
  #waiting?: (() => unknown)[];

  /** Undefined unless both are terminals. */
  static of(stdin: object, stdout: object, env: NodeJS.ProcessEnv): HostTerminal | undefined {
    const isTerminal = stdin instanceof ReadStream && stdout instanceof WriteStream;
    return isTerminal ? new HostTerminal(stdin, stdout, env) : undefined;
  }

  private constructor(
    private readonly stdin: ReadStream,
    private readonly stdout: WriteStream,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.name = isTermName(env.TERM) ? env.TERM : DEFAULT_TERM;
  }

  // A serial line, or a terminal that nobody has sized, says 0.
  get columns(): number {
    return this.stdout.columns || 80;
  }

  get rows(): number {
    return this.stdout.rows || 24;
  }

  onResize(listener: (columns: number, rows: number) => void): () => void {
    const tell = () => listener(this.columns, this.rows);
    this.stdout.on("resize", tell);
    return () => this.stdout.off("resize", tell);
  }

  /** Node writes to a terminal at once, so a slow one holds the command back. */
  readonly show = (chunk: Uint8Array): void => {
    if (this.#waiting) this.stdout.write(this.#screen.filter(chunk));
  };

  /** Puts off what would print over the program's screen. */
  whenFree(print: () => unknown): void {
    if (this.#waiting) this.#waiting.push(print);
    else print();
  }

  hold(): () => Promise<void> {
    const { stdin, stdout } = this;
    const { modes } = this.#screen;
    const isWayOut = wayOut();
    let [answers, tail] = [0, ""];
    let onLastAnswer: (() => void) | undefined;
    let undo = () => modes.restoration();

    const hear = (chunk: Buffer | string) => {
      const text = tail + Buffer.from(chunk).toString("latin1");
      answers += text.split(STATUS.answer).length - 1;
      tail = text.slice(1 - STATUS.answer.length);
      if (onLastAnswer) return answers > modes.statusQueries && onLastAnswer();
      if (isWayOut(String(chunk))) return this.#stop.abort(exitCodeOf("SIGINT"));
      // It never waits for the program, or the way out would be stuck behind a paste.
      return this.keys.write(chunk);
    };
    const hangUp = () => {
      this.#stop.abort(exitCodeOf("SIGHUP"));
      onLastAnswer?.();
    };
    const restore = () => {
      const waiting = this.#waiting ?? [];
      this.#waiting = undefined;
      stdout.write(undo());
      stdin.setRawMode(false).off("data", hear).off("end", hangUp).pause();
      process.off("exit", restore);
      for (const name of ENDING_SIGNALS) process.off(name, die);
      for (const print of waiting) print();
      // A failed write is told of only later.
      setImmediate(() => [stdin, stdout].map((each) => each.off("error", hangUp)));
    };
    const die = (name: NodeJS.Signals) => {
      if (process.listenerCount(name) > 0) return;
      restore();
      process.kill(process.pid, name);
    };

    this.#waiting = [];
    for (const each of [stdin, stdout]) each.on("error", hangUp);
    process.on("exit", restore);
    for (const name of ENDING_SIGNALS) process.prependOnceListener(name, die);
    stdin.setRawMode(true);
    // Node's raw mode still adds a return to each line feed, which full-screen programs use to move down.
    const stty = findProgram("stty", { env: this.env }) ?? "/bin/stty";
    spawnSync(stty, ["-opost"], { stdio: [stdin, "ignore", "ignore"] });
    stdin.on("data", hear).on("end", hangUp).resume();

    return async () => {
      stdout.write(undo());
      undo = () => "";
      if (modes.mayReply && stdin.readable) {
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, ANSWER_WITHIN_MS);
          onLastAnswer = () => resolve(clearTimeout(timer));
          stdout.write(STATUS.query);
        });
      }
      restore();
    };
  }
}
