import type { RunEvent } from "../../work.js";
import { gapText, KEPT_BYTES, Log } from "./log.js";
import { MaskedStream } from "./masked-stream.js";
import type { Secrets } from "./secrets.js";

type Stream = "stdout" | "stderr";

const LONGEST_STEP = 32_768;
const LONGEST_PROMPT = 131_072;
/** What a waiting chunk costs beside its bytes. */
const CHUNK_BYTES = 64;
const SAVE_EVERY_MS = 1000;

/**
 * Masks what a run says, and logs it. Once the log has its start, output waits here as bytes and
 * the oldest is dropped unread, so that a flood is not slowed down.
 */
export class Transcript {
  readonly #log: Log;
  readonly #streams: Record<Stream, MaskedStream>;
  readonly #waiting: { readonly stream: Stream; readonly bytes: Uint8Array }[] = [];
  #waitingBytes = 0;
  #timer?: NodeJS.Timeout;

  constructor(
    folder: string,
    private readonly secrets: Secrets,
    isScreen: boolean,
  ) {
    this.#log = new Log(folder);
    const masked = () => new MaskedStream(secrets, isScreen);
    this.#streams = { stdout: masked(), stderr: masked() };
  }

  /** Gives the step as it is logged. */
  step(event: RunEvent): RunEvent {
    const most = event.type === "prompt" ? LONGEST_PROMPT : LONGEST_STEP;
    const fit = (text: string, room = most) => shortened(this.secrets.maskAll(text), room);
    const logged =
      event.type === "tool"
        ? { ...event, name: fit(event.name, 256), input: fit(event.input) }
        : { ...event, text: fit(event.text) };
    this.#takeWaiting();
    this.#log.add(logged);
    this.#saveSoon();
    return logged;
  }

  print(stream: Stream, bytes: Uint8Array): void {
    this.#waiting.push({ stream, bytes: Buffer.from(bytes) });
    this.#waitingBytes += bytes.length + CHUNK_BYTES;
    if (!this.#log.hasStart) this.#takeWaiting();
    // More waits than the log keeps, since what follows a gap is dropped.
    for (let [oldest] = this.#waiting; oldest; [oldest] = this.#waiting) {
      const rest = this.#waitingBytes - oldest.bytes.length - CHUNK_BYTES;
      if (rest < 2 * KEPT_BYTES) break;
      this.#waiting.shift();
      this.#waitingBytes = rest;
      this.#streams[oldest.stream].gap();
      this.#log.leaveOut(oldest.bytes.length);
    }
    this.#saveSoon();
  }

  /** Throws if the log cannot be written. */
  end(): void {
    clearTimeout(this.#timer);
    this.#takeWaiting();
    for (const stream of ["stdout", "stderr"] as const)
      this.#logOutput(stream, this.#streams[stream].end());
    this.#log.save();
  }

  #takeWaiting(): void {
    for (const { stream, bytes } of this.#waiting.splice(0))
      this.#logOutput(stream, this.#streams[stream].write(bytes));
    this.#waitingBytes = 0;
  }

  #logOutput(stream: Stream, text: string): void {
    this.#log.countLeftOut(this.#streams[stream].skipped);
    this.#streams[stream].skipped = 0;
    this.#log.add({ type: "output", stream, text });
  }

  /** For a run that is killed. */
  #saveSoon(): void {
    if (!this.#log.hasStart) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#takeWaiting();
      try {
        this.#log.save();
      } catch {
        // `end` tries again, and tells.
      }
    }, SAVE_EVERY_MS).unref();
  }
}

/** The start and the end of a text that is masked already, so that no cut can split a secret. */
export function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  return [text.slice(0, most / 2), gapText(text.length - most), text.slice(-most / 2)].join("\n");
}
