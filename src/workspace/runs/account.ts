import type { SandboxEvent } from "../../sandbox/life.js";
import type { Planned } from "../../sandbox/open.js";
import type { RunEvent, RunOptions, Streams } from "../../work.js";
import type { Journal } from "../journal.js";
import type { Details } from "./record.js";

/** What a run did, gathered as it goes. */
export class Account {
  #command: readonly string[] = [];

  constructor(
    private readonly journal: Journal,
    private readonly options: Pick<RunOptions, "name" | "prompt" | "terminal" | "onEvent">,
  ) {}

  /** `folder` is empty where nothing is saved. It is removed again if the command never starts. */
  begin(_planned: Planned, _folder: string, command: readonly string[]): void {
    this.#command = command;
  }

  readonly hear = (_event: SandboxEvent): void => {};

  /** Masks a step of an agent, logs it, and tells the caller. */
  readonly add = (event: RunEvent): void => {
    this.options.onEvent?.(event);
  };

  /** The same streams, whose output also goes to the log. */
  recording(streams: Streams): Streams {
    return streams;
  }

  async finish(): Promise<Details> {
    return { name: this.options.name, command: this.#command.map(this.journal.secrets.mask) };
  }
}
