import { StringDecoder } from "node:string_decoder";
import { findSecrets, mask } from "../../finding/secrets.js";
import { throughColours } from "./colours.js";
import type { Secrets } from "./secrets.js";

/** Longer than any token or private key of a known shape. */
const LONGEST_SHAPE = 16_384;
const LONGEST_ESCAPE = 4096;

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these read a terminal's controls
const ESCAPE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const UNENDED = /(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*)|\r)$/;
const CONTROL = /[\0-\x07\x0b-\x1f\x7f]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: these read a terminal's controls

/** Turns one stream's bytes into text without secrets. It holds back what may be the start of one. */
export class MaskedStream {
  #decoder = new StringDecoder();
  #escape = "";
  #held = "";
  #heldMasked = "";
  #toSkip = 0;
  /** The characters that were dropped for following a gap. */
  skipped = 0;

  constructor(
    private readonly secrets: Secrets,
    /** A terminal's screen becomes plain text first. */
    private readonly isScreen = false,
  ) {}

  write(bytes: Uint8Array): string {
    const text = this.#plain(this.#decoder.write(bytes));
    this.#held += text;
    this.#heldMasked += text;
    const isLong = this.#held.length > 4 * this.#margin;
    if (!isLong && !text.includes("\n")) return "";
    const unsettled = Math.min(this.secrets.unendedAt(this.#held), unendedKeyAt(this.#held));
    const wholeLines = this.#held.slice(0, unsettled).lastIndexOf("\n") + 1;
    return this.#release(Math.max(wholeLines, isLong ? this.#held.length - this.#margin : 0));
  }

  /** Bytes are missing here, so what is on either side may be a part of a secret, and is dropped. */
  gap(): void {
    this.skipped += this.#held.length;
    this.#decoder = new StringDecoder();
    [this.#escape, this.#held, this.#heldMasked] = ["", "", ""];
    this.#toSkip = this.#margin;
  }

  /** A command that was stopped may have printed the start of a value. */
  end(): string {
    const rest = this.#decoder.end();
    this.#held += rest;
    this.#heldMasked = mask(this.#heldMasked + rest, this.secrets.cutAtEnd(this.#held));
    return this.#release(this.#held.length);
  }

  get #margin(): number {
    return Math.max(this.secrets.longest, LONGEST_SHAPE);
  }

  #release(wanted: number): string {
    const held = this.#held;
    const masked = mask(this.#heldMasked, [
      ...this.secrets.spansIn(held),
      ...throughColours(held, findSecrets),
    ]);
    const length = wanted - (/[\udc00-\udfff]/.test(held.charAt(wanted)) ? 1 : 0);
    [this.#held, this.#heldMasked] = [held.slice(length), masked.slice(length)];
    const skipping = Math.min(this.#toSkip, length);
    this.#toSkip -= skipping;
    this.skipped += skipping;
    return masked.slice(skipping, length);
  }

  #plain(text: string): string {
    if (!this.isScreen) return text;
    const all = this.#escape + text;
    this.#escape = UNENDED.exec(all.slice(-LONGEST_ESCAPE))?.[0] ?? "";
    const plain = all
      .slice(0, all.length - this.#escape.length)
      .replace(ESCAPE, movement)
      .replace(/\r+\n?/g, "\n")
      .replace(CONTROL, "");
    return plain.includes("\b") ? this.#rubOut(plain) : plain;
  }

  /** A backspace takes back a character of its line, which may have come in an earlier chunk. */
  #rubOut(text: string): string {
    const kept: string[] = [];
    let end = this.#held.length;
    for (const character of text) {
      if (character !== "\b") kept.push(character);
      else if ((kept.at(-1) ?? this.#held[end - 1] ?? "\n") !== "\n" && !kept.pop()) end--;
    }
    [this.#held, this.#heldMasked] = [this.#held.slice(0, end), this.#heldMasked.slice(0, end)];
    return kept.join("");
  }
}

/** A full-screen program moves the cursor where another prints a space or a new line. */
function movement(sequence: string): string {
  const [, letter = "m"] = /^.\[[\d;]*([A-Za-z])$/.exec(sequence) ?? [];
  if ("CG".includes(letter)) return " ";
  return "BEHdf".includes(letter) ? "\n" : "";
}

/** Only its first line shows a private key for what it is, so it is held until its last. */
function unendedKeyAt(text: string): number {
  const at = text.lastIndexOf("-----BEGIN ");
  return at < 0 || text.includes("-----END", at) ? text.length : at;
}
