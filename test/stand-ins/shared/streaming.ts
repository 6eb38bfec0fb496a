import {
  type Command,
  type Guest,
  type GuestOptions,
  type ProcessEvent,
  startGuest,
} from "./guest.js";
import { Instance } from "./instance.js";

export interface Process {
  /** Whether the process took the bytes. */
  write(bytes: Uint8Array): Promise<boolean>;
  closeInput(): Promise<unknown>;
  signal(name: string): Promise<unknown>;
}

/** A sandbox of a provider whose commands are fed and heard while they run. */
export class StreamingInstance<Order> extends Instance<Order> {
  #guest?: Promise<Guest>;
  readonly #onEnd = new Set<() => void>();

  constructor(
    order: Order,
    private readonly machine: GuestOptions,
    lifetimeSeconds?: number,
  ) {
    super(order, machine, lifetimeSeconds);
  }

  /** The end comes once the process's pipes have closed. `onLost` comes instead if the sandbox ends first. */
  async start(
    command: Omit<Command, "hasStdin">,
    listener: (event: Exclude<ProcessEvent, { type: "start" }>) => void,
    onLost: () => void,
  ): Promise<Process> {
    this.#onEnd.add(onLost);
    this.#guest ??= startGuest(this.machine);
    const guest = await this.#guest;
    const pid = await new Promise<number>((started) => {
      const unstarted = () => started(0);
      if (!this.isAlive) return unstarted();
      this.#onEnd.add(unstarted);
      guest.start({ ...command, hasStdin: true }, (event) => {
        if (event.type === "end") this.#onEnd.delete(onLost);
        if (event.type === "start") started(event.pid);
        else listener(event);
      });
    });
    return {
      write: async (bytes) => (await guest.tell(pid, "write", bytes)) === "done",
      closeInput: () => guest.tell(pid, "close"),
      signal: (name) => this.output("root", "kill", "-s", name, `${pid}`),
    };
  }

  /** What a program prints, or undefined if it fails. */
  output(user: Command["user"], ...argv: string[]): Promise<Buffer | undefined> {
    const chunks: Uint8Array[] = [];
    return new Promise((resolve) => {
      const listener = (event: ProcessEvent) => {
        if (event.type === "stdout") chunks.push(event.bytes);
        if (event.type === "end") resolve(event.code === 0 ? Buffer.concat(chunks) : undefined);
      };
      const inShell = ["sh", "-c", '"$@"', "sh", ...argv];
      void this.start({ argv: inShell, env: {}, user }, listener, () => resolve(undefined));
    });
  }

  override async end(): Promise<void> {
    await super.end();
    for (const notify of this.#onEnd) notify();
    this.#onEnd.clear();
    await (await this.#guest)?.stop();
  }
}
