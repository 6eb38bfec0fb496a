import type { Loopback } from "../../../egress/relay.js";
import { SandpactError } from "../../../finding/error.js";
import { printable } from "../../../finding/printable.js";
import { LONGEST_TIMER_MS } from "../../../host/child.js";
import { GUEST_HOME } from "../../../registry/access.js";
import type { Command, Spawned } from "../../driver.js";
import { readRunRecord } from "../run-folder.js";
import { Init, START_TIMEOUT_MS, type Transport } from "./init.js";

/** How long `reap` may take to save the work of an abandoned sandbox. */
export const ATTACHED_SECONDS = 3600;

interface Parts {
  readonly run: string;
  readonly env: Readonly<Record<string, string>>;
  readonly lifetimeSeconds: number;
  /** Starts bwrap over the sandbox's folders, which outlive it. */
  readonly start: (secondsLeft: number) => Promise<Transport>;
}

/**
 * One bwrap holds all of a sandbox's commands. Whatever ends it (`stopAll`, a lack of memory, a
 * lost connection) ends their processes, and the next command starts another over the same files.
 */
export class BubblewrapSandbox {
  readonly #deadline: number;
  readonly #timer: NodeJS.Timeout;
  #init?: Init;
  #isClosed = false;

  constructor(private readonly parts: Parts) {
    const lifetime = parts.lifetimeSeconds * 1000;
    this.#deadline = Date.now() + lifetime;
    this.#timer = setTimeout(this.close, Math.min(lifetime, LONGEST_TIMER_MS)).unref();
  }

  readonly spawn = ({ argv, env, cwd = GUEST_HOME }: Command): Spawned => {
    const { run, start } = this.parts;
    const secondsLeft = Math.ceil((this.#deadline - Date.now()) / 1000);
    if (this.#isClosed || secondsLeft <= 0 || !readRunRecord(run))
      throw new SandpactError("provider", `the sandbox sandpact-${run} has ended`);
    if (!this.#init || this.#init.isOver)
      this.#init = new Init(
        run,
        this.stopAll().then(() => start(secondsLeft)),
      );
    return this.#init.spawn({ argv, env: { PWD: cwd, ...this.parts.env, ...env }, cwd });
  };

  readonly loopback: Loopback = { hasNames: true, spawn: (argv) => this.spawn({ argv, cwd: "/" }) };

  readonly stopAll = async (): Promise<void> => this.#init?.end();

  /** Ends its processes for good, and leaves its files. */
  readonly close = async (): Promise<void> => {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.stopAll();
  };

  /** Runs a command that does nothing, so that a sandbox that cannot start fails here. */
  async requireStart(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const { stdout, stderr, exited } = this.spawn({ argv: ["/bin/sh", "-c", ":"] });
    const giveUp = () => void this.stopAll();
    const timer = setTimeout(giveUp, 2 * START_TIMEOUT_MS);
    signal?.addEventListener("abort", giveUp);
    stdout.resume();
    const exit = await exited.finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    });
    if (exit === 0) return;
    const complaint = printable(
      String(stderr.read() ?? "")
        .slice(0, 1000)
        .trim(),
    );
    throw new SandpactError("provider", `the sandbox does not start (exit ${exit}): ${complaint}`);
  }
}
