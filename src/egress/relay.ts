import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Duplex, Readable, Writable } from "node:stream";
import node from "../../guest/relay/relay.cjs?raw";
import perl from "../../guest/relay/relay.pl?raw";
import python from "../../guest/relay/relay.py?raw";
import shell from "../../guest/relay/relay.sh?raw";
import start from "../../guest/relay/start.sh?raw";
import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { Channels } from "./channels.js";

const START_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 2000;
const RESTART_AFTER_MS = 100;
const LONGEST_COMPLAINT = 500;
const NO_INTERPRETER = 127;

export interface RelayProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exited: Promise<number | NodeJS.Signals>;
  kill(): void;
}

export function asRelay(child: ChildProcessWithoutNullStreams): RelayProcess {
  const { stdin, stdout, stderr } = child;
  const exited = once(child, "close").then(([code, signal]) => code ?? signal);
  return { stdin, stdout, stderr, exited, kill: () => child.kill("SIGKILL") };
}

/** How a runtime starts a relay on a sandbox's loopback. */
export interface Loopback {
  /** The sandbox's /etc/hosts has the spec's `hostEntries`. */
  readonly hasNames?: boolean;
  spawn(argv: readonly string[]): RelayProcess;
  /** For an image that can run none: starts a program of this machine there, if it can. */
  spawnOutside?(argv: readonly string[]): Promise<RelayProcess | undefined>;
}

export interface Listener {
  readonly address: string;
  readonly port: number;
  accept(connection: Duplex): void;
  /** With this, a relay that cannot listen there calls it and starts all the same. */
  onUnable?(): void;
}

interface Running {
  readonly channels: Channels;
  stop(): Promise<unknown>;
}

/** Carries connections out of a sandbox that has no network, and into it, over one command's streams. */
export class Relay {
  #running?: Promise<Running>;
  #isClosed = false;

  constructor(
    private readonly loopback: Loopback,
    private readonly listeners: readonly Listener[],
  ) {}

  /** Starts it, unless it runs. A workload can kill it, and then it starts again by itself. */
  async start(): Promise<void> {
    if (!this.#isClosed) await this.#started();
  }

  async dial(port: number): Promise<Duplex> {
    if (this.#isClosed) throw new SandpactError("usage", "the sandbox is closed");
    return (await this.#started()).channels.dial(port);
  }

  /** Its listeners are gone when this resolves. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#running?.catch(() => undefined))?.stop();
  }

  #started(): Promise<Running> {
    this.#running ??= this.#launch().catch((error) => {
      this.#running = undefined;
      throw error;
    });
    return this.#running;
  }

  async #launch(): Promise<Running> {
    const places = this.listeners.map(
      ({ address, port, onUnable }) => `${address}:${port}${onUnable ? ":optional" : ""}`,
    );
    const inside = ["/bin/sh", "-c", start, "sh", perl, python, node, shell, ...places];
    let outcome = await this.#serve(this.loopback.spawn(inside));
    if ("exit" in outcome && outcome.exit === NO_INTERPRETER) {
      const outside = await this.loopback.spawnOutside?.([process.execPath, "-e", node, ...places]);
      const second = outside && (await this.#serve(outside));
      if (second && "channels" in second) outcome = second;
    }
    if ("channels" in outcome) return outcome;
    const cause = printable(outcome.complaint.trim()) || `it ended with ${outcome.exit}`;
    throw new SandpactError("provider", `the sandbox's network relay does not start: ${cause}`);
  }

  /** Resolves once it listens, or with why it ended before that. */
  #serve(child: RelayProcess) {
    return new Promise<Running | { exit: number | string; complaint: string }>(
      (resolve, reject) => {
        let [complaint, isReady] = ["", false];
        const kill = () => child.kill();
        let timer = setTimeout(kill, START_TIMEOUT_MS);
        const channels = new Channels(child.stdout, child.stdin, {
          onUnable: (index) => this.listeners[index]?.onUnable?.(),
          onReady() {
            if (!isReady) clearTimeout(timer);
            isReady = true;
            resolve({ channels, stop });
          },
          onConnection: (index, connection) =>
            (this.listeners[index]?.accept ?? (() => connection.destroy()))(connection),
          onFault: () => void stop(),
        });
        const stop = () => {
          channels.close();
          child.stdin.end();
          clearTimeout(timer);
          timer = setTimeout(kill, STOP_TIMEOUT_MS).unref();
          return ended;
        };
        child.stderr.on("data", (chunk) => {
          complaint = (complaint + chunk).slice(0, LONGEST_COMPLAINT);
        });
        const ended = child.exited
          .finally(() => {
            clearTimeout(timer);
            channels.close();
            if (isReady) this.#running = undefined;
          })
          .then((exit) => {
            // If this fails, the next command tries again.
            if (isReady) setTimeout(() => this.start().catch(() => {}), RESTART_AFTER_MS).unref();
            else setImmediate(() => resolve({ exit, complaint }));
          }, reject);
      },
    );
  }
}
