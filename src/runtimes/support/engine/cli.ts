import {
  type ChildProcess,
  type ChildProcessWithoutNullStreams,
  type StdioOptions,
  spawn,
} from "node:child_process";
import { messageOf, SandpactError } from "../../../finding/error.js";
import { printable } from "../../../finding/printable.js";
import { findProgram, runChild } from "../../../host/child.js";
import type { Machine } from "../../driver.js";

const ANSWER_WITHIN_MS = 120_000;
const LONGEST_COMPLAINT = 1000;

interface CallOptions {
  readonly cwd?: string;
  readonly stdin?: string;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
  /** Gives it no pipe for its output, which would kill it by breaking if sandpact were killed. */
  readonly ignoreOutput?: boolean;
}

interface Answer {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** An engine's command line program. It gets the machine's environment, and nothing of a sandbox's. */
export class Cli {
  constructor(
    readonly name: string,
    readonly machine: Machine,
  ) {}

  get isInstalled(): boolean {
    return findProgram(this.name, this.machine) !== undefined;
  }

  /** Detached, so that a terminal's Ctrl-C cannot end a create or a destroy half way. */
  spawn(args: readonly string[], stdio: "pipe", cwd?: string): ChildProcessWithoutNullStreams;
  spawn(args: readonly string[], stdio: StdioOptions, cwd?: string): ChildProcess;
  spawn(args: readonly string[], stdio: StdioOptions, cwd?: string): ChildProcess {
    const program = findProgram(this.name, this.machine);
    if (!program) throw new SandpactError("provider", `${this.name} is not on PATH; install it`);
    return spawn(program, args, { env: this.machine.env, cwd, stdio, detached: true });
  }

  async attempt(args: readonly string[], options: CallOptions = {}): Promise<Answer> {
    const { cwd, stdin, signal, timeoutMs = ANSWER_WITHIN_MS, ignoreOutput } = options;
    const [out, err]: [Uint8Array[], Uint8Array[]] = [[], []];
    const child = this.spawn(
      args,
      [stdin ? "pipe" : "ignore", ignoreOutput ? "ignore" : "pipe", "pipe"],
      cwd,
    );
    const { exitCode, timedOut } = await runChild(child, {
      stdin,
      timeoutMs,
      signal,
      onStdout: (chunk) => out.push(chunk),
      onStderr: (chunk) => err.push(chunk),
    }).catch((error) => {
      throw this.failure(args, messageOf(error));
    });
    if (timedOut) throw this.failure(args, `no answer in ${timeoutMs / 1000} s`);
    return {
      exitCode,
      stdout: Buffer.concat(out).toString(),
      stderr: Buffer.concat(err).toString(),
    };
  }

  async call(args: readonly string[], options?: CallOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await this.attempt(args, options);
    if (exitCode !== 0) throw this.failure(args, stderr || stdout || `exit code ${exitCode}`);
    return stdout;
  }

  async lines(args: readonly string[]): Promise<string[]> {
    return (await this.call(args)).split("\n").filter(Boolean);
  }

  failure([verb]: readonly string[], complaint: string): SandpactError {
    const text = complaint.trim().replace(/\s+/g, " ").slice(-LONGEST_COMPLAINT);
    return new SandpactError("provider", `${this.name} ${verb} failed: ${printable(text)}`);
  }
}
