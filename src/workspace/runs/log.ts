import { appendFileSync, lstatSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { codeOf, messageOf, SandpactError } from "../../finding/error.js";
import type { LoggedEvent } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";

const LOG_FILE = "log.jsonl";
/** Of the log's start, and again of its end. */
export const KEPT_BYTES = 2 ** 19;
const PIECE = 8192;

/** The start and the end of a run's events, one to a line. The start is on disk as soon as it comes. */
export class Log {
  readonly #path?: string;
  readonly #start: string[] = [];
  readonly #end: { readonly line: string; readonly characters: number }[] = [];
  #startBytes = 0;
  #endBytes = 0;
  #leftOut = 0;
  #isBehind = false;
  #hasStart = false;

  /** With no folder, nothing is written. */
  constructor(folder: string) {
    this.#path = folder ? join(folder, LOG_FILE) : undefined;
  }

  /** From then on, an event reaches the disk only with `save`. */
  get hasStart(): boolean {
    return this.#hasStart;
  }

  add(event: LoggedEvent): void {
    for (const piece of piecesOf(event)) {
      const line = `${JSON.stringify(piece)}\n`;
      if (this.#hasStart) this.#addToEnd(line, (piece.text ?? piece.input ?? "").length);
      else this.#addToStart(line);
    }
  }

  /** Notes a gap. The end so far goes too, so that the log has only the one. */
  leaveOut(characters: number): void {
    this.#trimEnd(0);
    this.countLeftOut(characters);
  }

  /** Adds to the gap that there is. */
  countLeftOut(characters: number): void {
    this.#leftOut += characters;
    this.#isBehind ||= characters > 0;
  }

  /** Brings the file up to date, or throws. */
  save(): void {
    if (!this.#path) return;
    // The user may have cleaned the checkout since.
    const written = lstatSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
    if (!this.#isBehind && written >= this.#startBytes) return;
    const gap = this.#leftOut > 0 ? [`${JSON.stringify(gapOf(this.#leftOut))}\n`] : [];
    const lines = [...this.#start, ...gap, ...this.#end.map(({ line }) => line)];
    replaceFile(this.#path, lines.join(""), 0o600);
    this.#isBehind = false;
  }

  #addToStart(line: string): void {
    this.#start.push(line);
    this.#startBytes += Buffer.byteLength(line);
    this.#hasStart = this.#startBytes >= KEPT_BYTES;
    try {
      if (this.#path && !this.#isBehind) appendFileSync(this.#path, line, { mode: 0o600 });
    } catch {
      this.#isBehind = true;
    }
  }

  #addToEnd(line: string, characters: number): void {
    this.#end.push({ line, characters });
    this.#endBytes += Buffer.byteLength(line);
    this.#isBehind = true;
    this.#trimEnd(KEPT_BYTES);
  }

  #trimEnd(mostBytes: number): void {
    while (this.#endBytes > mostBytes) {
      const { line = "", characters = 0 } = this.#end.shift() ?? {};
      this.#endBytes -= Buffer.byteLength(line);
      this.#leftOut += characters;
    }
  }
}

/** Output is stored in small pieces, so that the start and the end can be cut near their limits. */
function* piecesOf(event: LoggedEvent): Generator<LoggedEvent> {
  const { stream, text = "" } = event;
  if (!stream) return yield event;
  for (let at = 0, end = 0; at < text.length; at = end) {
    const piece = text.slice(at, at + PIECE);
    const lines = at + PIECE < text.length ? piece.lastIndexOf("\n") + 1 : 0;
    end = at + (lines || piece.length);
    yield { ...event, text: text.slice(at, end) };
  }
}

export const gapText = (characters: number) => `[about ${characters} characters are left out]`;

const gapOf = (leftOut: number): LoggedEvent => ({
  type: "output",
  text: `${gapText(leftOut)}\n`,
  leftOut,
});

/** Undefined if the run has no log. Output that follows on in one stream is one event. */
export function readLog(folder: string): LoggedEvent[] | undefined {
  const path = join(folder, LOG_FILE);
  const damaged = (why: string) =>
    new SandpactError(
      "usage",
      `the log of run ${basename(folder)} is damaged: ${why}; its patch does not depend on it`,
    );
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw damaged(`${path} is no plain file`);
  if (stats.size > 16 * KEPT_BYTES) throw damaged(`${path} is larger than any log`);
  let lines: string[];
  try {
    lines = readFileSync(path, "utf8").split("\n");
  } catch (error) {
    throw damaged(`${path} cannot be read: ${codeOf(error) ?? messageOf(error)}`);
  }
  const events = lines.flatMap((line, index) => {
    const event = line.trim() === "" ? [] : eventIn(line.trim());
    if (event) return event;
    // A kill or a full disk can cut the last line short.
    if (index === lines.length - 1 && line.startsWith('{"type":"')) return gapOf(line.length);
    throw damaged(`line ${index + 1} of ${path} is no event`);
  });
  return joined(events);
}

function joined(pieces: readonly LoggedEvent[]): LoggedEvent[] {
  const events: LoggedEvent[] = [];
  for (const piece of pieces) {
    const last = events.at(-1);
    if (piece.stream && last?.stream === piece.stream) last.text += piece.text ?? "";
    else events.push(piece);
  }
  return events;
}

function eventIn(line: string): LoggedEvent | undefined {
  try {
    const event = JSON.parse(line);
    const texts = event.type === "tool" ? [event.name, event.input] : [event.text];
    const isKnown = ["prompt", "message", "tool", "output"].includes(event.type);
    return isKnown && texts.every((text) => typeof text === "string") ? event : undefined;
  } catch {
    return undefined;
  }
}
