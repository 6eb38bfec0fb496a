// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it reads a terminal's control sequences.
import { StringDecoder } from "node:string_decoder";
import { Modes } from "./modes.js";

/** A control sequence, an OSC string, the start of any other string, or a short escape. */
const SEQUENCE =
  /\x1b(?:\[([<=>?]?)([\d:;]*)([ -/]*[@-~])|\]([^\x07\x18\x1a\x1b]*)(?:\x07|\x1b\\)|([\]PX^_k])|([ -/]+[0-~]|[0-Z\\^-~]))/y;
const UNFINISHED = /\x1b(?:\[[ -?]*|\][^\x07\x18\x1a\x1b]*\x1b?|[ -/]*)$/y;
const PLAIN = /[^\x1b]+/y;
const STRING_END = /[\x07\x18\x1a\x1b]/g;
/** All but the bell, backspace, tab, the line and page breaks, and the shifts of character set. */
const OTHER_CONTROLS = /[\x00-\x06\x10-\x1f\x7f-\x9f]/g;
const LONGEST_SEQUENCE = 8192;

/**
 * What a sandbox prints, as far as it may reach the user's terminal. Only whole sequences that
 * `Modes` knows get through, so it does not matter how a terminal would read a broken one.
 */
export class Screen {
  readonly modes = new Modes();
  readonly #decoder = new StringDecoder("utf8");
  #unfinished = "";
  #isInString = false;

  filter(chunk: Uint8Array): string {
    const text = this.#unfinished + this.#decoder.write(chunk);
    this.#unfinished = "";
    let [shown, at] = ["", 0];
    while (at < text.length) {
      const [piece, next] = this.#step(text, at);
      shown += piece;
      at = next;
    }
    return shown;
  }

  /** What to show of the text or the sequence that starts here, and where the next one starts. */
  #step(text: string, at: number): [string, number] {
    if (this.#isInString) {
      const end = matchAt(STRING_END, text, at);
      this.#isInString = !end;
      return ["", end ? end.index + Number(end[0] !== "\x1b") : text.length];
    }
    const plain = matchAt(PLAIN, text, at)?.[0];
    if (plain) return [this.modes.text(plain.replace(OTHER_CONTROLS, "")), at + plain.length];
    if (text.length - at <= LONGEST_SEQUENCE && matchAt(UNFINISHED, text, at)) {
      this.#unfinished = text.slice(at);
      return ["", text.length];
    }
    const sequence = matchAt(SEQUENCE, text, at);
    if (!sequence) return ["", at + 1];
    const { length } = sequence[0];
    return [length > LONGEST_SEQUENCE ? "" : this.#judge(sequence), at + length];
  }

  #judge([whole, prefix, numbers = "", action, command, opener, short]: RegExpExecArray): string {
    if (action) return this.modes.control(`${prefix}${action}`, numbers, whole);
    if (short) return this.modes.escape(short, whole);
    if (command !== undefined)
      return /\p{Cc}/u.test(command) ? "" : this.modes.command(command, whole);
    this.#isInString = opener !== undefined;
    return "";
  }
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
