import { constants } from "node:os";
import { ENDING_SIGNALS } from "../host/signals.js";

/** Turns the signals that would end the process into an abort, so that it can clean up first. */
export class Interruption {
  /** 128+n, once signal n has come. */
  exitCode: number | undefined;

  constructor(
    private readonly stderr: { write(text: string): unknown },
    private readonly lastStep = "destroying sandboxes",
  ) {}

  async during<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    // A second signal changes nothing: giving up half way is how sandboxes leak.
    const interrupt = (name: NodeJS.Signals) => {
      this.exitCode ??= 128 + constants.signals[name];
      this.stderr.write(`sandpact: ${name}: ${this.lastStep} before exiting\n`);
      controller.abort();
    };
    for (const name of ENDING_SIGNALS) process.on(name, interrupt);
    try {
      return await work(controller.signal);
    } finally {
      for (const name of ENDING_SIGNALS) process.off(name, interrupt);
    }
  }
}
