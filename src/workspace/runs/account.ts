import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { whyUnreadable } from "../../document/read.js";
import { maskArguments } from "../../finding/secrets.js";
import { shellWord } from "../../finding/words.js";
import type { RunCheck } from "../../generated/types.js";
import type { SandboxEvent } from "../../sandbox/events.js";
import type { Planned } from "../../sandbox/open.js";
import type { RunEvent, RunOptions, Streams } from "../../work.js";
import type { Journal } from "../journal.js";
import { BEGUN_FILE, type Details, hasRecord, readRecord } from "./record.js";
import { Secrets } from "./secrets.js";
import { topAbove } from "./store.js";
import { Traffic } from "./traffic.js";
import { shortened, Transcript } from "./transcript.js";

const LONGEST_NAME = 200;
const LONGEST_MADE_NAME = 60;
const LONGEST_WORD = 16_384;

/** What a run did, gathered as it goes. */
export class Account {
  readonly #checks = new Map<string, RunCheck>();
  #secrets = Secrets.of({});
  #transcript = new Transcript("", this.#secrets, false);
  #traffic?: Traffic;
  #begun: Details = {};
  #folder = "";
  #startedAt = 0;

  constructor(
    private readonly journal: Journal,
    private readonly options: Pick<RunOptions, "name" | "prompt" | "terminal" | "onEvent">,
  ) {}

  /** `folder` is empty where nothing is saved. It is removed again if the command never starts. */
  begin(planned: Planned, folder: string, command: readonly string[]): void {
    const { prompt, terminal } = this.options;
    this.#startedAt = performance.now();
    this.#folder = folder;
    this.#secrets = Secrets.of(planned.secrets);
    this.#transcript = new Transcript(folder, this.#secrets, terminal !== undefined);
    this.#traffic = new Traffic(planned.prepared, this.#secrets.maskAll);
    const words = maskedWords(command, this.#secrets);
    this.#begun = { name: this.#nameOf(words), command: words };
    if (prompt !== undefined) this.#transcript.step({ type: "prompt", text: prompt });
    try {
      if (folder) writeFileSync(join(folder, BEGUN_FILE), JSON.stringify(this.#begun));
    } catch {
      // Only the record of a killed run would lack its name.
    }
  }

  readonly hear = (event: SandboxEvent): void => {
    this.#traffic?.hear(event);
    if (event.type === "check") {
      const { check, verdict, observed } = event.check;
      this.#checks.set(check, { check, verdict, observed: this.#secrets.maskAll(observed) });
    }
  };

  /** Masks a step of an agent, logs it, and tells the caller. */
  readonly add = (event: RunEvent): void => {
    const logged = this.#transcript.step(event);
    this.options.onEvent?.(logged);
  };

  /** The same streams, whose output also goes to the log. */
  recording({ stdin, onStdout, onStderr }: Streams): Streams {
    const logging = (stream: "stdout" | "stderr", next: Streams["onStdout"]) => {
      return (chunk: Uint8Array) => {
        if (this.#folder) this.#transcript.print(stream, chunk);
        return next?.(chunk);
      };
    };
    return { stdin, onStdout: logging("stdout", onStdout), onStderr: logging("stderr", onStderr) };
  }

  async finish(): Promise<Details> {
    try {
      this.#transcript.end();
    } catch (error) {
      this.journal.note(`the run's log could not be written in full: ${whyUnreadable(error)}`);
    }
    return {
      ...this.#begun,
      durationMs: Math.round(performance.now() - this.#startedAt),
      checks: [...this.#checks.values()],
      ...this.#traffic?.details(topAbove(this.#folder)),
    };
  }

  #nameOf(command: readonly string[]): string {
    const { name, prompt } = this.options;
    const [given, asked] = [name, prompt].map((text) => this.#secrets.maskAll(text ?? "").trim());
    const [shell, flag, line] = command;
    const isLine = command.length === 3 && /(?:^|\/)sh$/.test(shell ?? "") && flag === "-c";
    const made = asked || (isLine && line) || command.map(shellWord).join(" ");
    const [text, most] = given ? [given, LONGEST_NAME] : [made, LONGEST_MADE_NAME];
    const letters = [...text.replace(/\s+/g, " ").slice(0, 2 * most + 1)];
    return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
  }
}

/** As one line, since a flag shows that the next word is a secret. */
function maskedWords(command: readonly string[], secrets: Secrets): string[] {
  const line = maskArguments(secrets.maskAll(command.join(" ")));
  let end = -1;
  return command.map(({ length }) => {
    end += length + 1;
    return shortened(line.slice(end - length, end), LONGEST_WORD);
  });
}

/** What a run that was killed had noted down for its record. */
export function leftIn(folder: string): Details {
  try {
    const { name, command } = hasRecord(folder)
      ? readRecord(folder)
      : JSON.parse(readFileSync(join(folder, BEGUN_FILE), "utf8"));
    return { name: String(name), command: command.map(String) };
  } catch {
    return {};
  }
}
