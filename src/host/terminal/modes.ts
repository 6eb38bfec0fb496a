const [ESC, CSI, OSC, ST] = ["\x1b", "\x1b[", "\x1b]", "\x1b\\"];

/** Control sequences, by their prefix and ending, that move the cursor, erase, insert or scroll. */
const DRAWING = new Set([..."@ABCDEFGHIJKLMPSTXZ`abdefsu", "?J", "?K", " @", " A", "!p"]);
/** Those that the terminal answers, with numbers or its own name. */
const QUERIES = new Set(["c", ">c", "n", "?n", ">q", "?u", "?m", "$p", "?$p"]);
/** Of the operations on the window, only those that ask for its size. */
const SIZE_QUERY = /^1[468]$/;
/** What undoes each of those that last. */
const LASTING: Readonly<Record<string, string>> = {
  m: `${CSI}0m`,
  // Setting the margins moves the cursor.
  r: `${ESC}7${CSI}r${ESC}8`,
  " q": `${CSI}0 q`,
  ">m": `${CSI}>4m`,
};

const OTHER_SCREEN = [47, 1047, 1049];
/** The mouse, the focus, the theme and the size: with these on, the terminal speaks unasked. */
const REPORTING = [9, 1000, 1002, 1003, 1004, 2031, 2048];
const PRIVATE_MODES = [
  ...[1, 5, 6, 7, 12, 25, 66, 69, 1005, 1006, 1007, 1015, 1016, 1048, 2004, 2026, 2027],
  ...OTHER_SCREEN,
  ...REPORTING,
];
const [SAVED_CURSOR, INSERT] = [1048, 4];
const ON_AT_FIRST = [7, 25];

/**
 * Says which sequences a sandbox may send, and remembers what undoes them. Each method gives what to
 * show: nothing, for a sequence that could reach past the screen or that is not known here.
 */
export class Modes {
  /** Whether the terminal may still have something to say to the program. */
  mayReply = false;
  /** How often the program has asked for the terminal's status. */
  statusQueries = 0;
  readonly #undo = new Map<string, string>();
  /** The mode that led to the other screen, while that shows. */
  #otherScreen?: number;
  /** Each screen has its own stack of keyboard modes. */
  readonly #keyboards = { main: { depth: 0, isSet: false }, other: { depth: 0, isSet: false } };
  #isMidLine = false;

  text(text: string): string {
    if (text.includes("\x0e")) this.#undo.set("shift", "\x0f");
    if (text && !this.#otherScreen) this.#isMidLine = !/\n\r*$/.test(text.slice(-8));
    return text;
  }

  control(action: string, numbers: string, whole: string): string {
    if (DRAWING.has(action)) return whole;
    if (QUERIES.has(action) || (action === "t" && SIZE_QUERY.test(numbers))) {
      this.mayReply = true;
      if (action === "n" && numbers === "5") this.statusQueries++;
      return whole;
    }
    if (/^\??[hl]$/.test(action)) return this.#switch(action, numbers.split(";").map(Number));
    if (/^[<=>]u$/.test(action)) return this.#keyboard(action, numbers, whole);
    if (action === ">m" && !/^4(;|$)/.test(numbers)) return "";
    return this.#lasting(action, LASTING[action], whole);
  }

  escape(action: string, whole: string): string {
    if (/^[78DEM>]$/.test(action)) return whole;
    // A full reset would also take the user's own settings, and what the terminal has kept of before.
    if (action === "c") return `${CSI}0m${CSI}H${CSI}2J`;
    if (action === "=") return this.#lasting(action, `${ESC}>`, whole);
    const set = /^([()])[0AB]$/.exec(action)?.[1];
    return set ? this.#lasting(set, `${ESC}${set}B`, whole) : "";
  }

  /** An OSC string: a title, a link to the web, progress, or a question about a colour. */
  command(text: string, whole: string): string {
    if (/^[012];/.test(text)) {
      const save = this.#undo.has("title") ? "" : `${CSI}22;0t`;
      return save + this.#lasting("title", `${CSI}23;0t`, whole);
    }
    if (text.startsWith("8;")) {
      const end = `${OSC}8;;${ST}`;
      return /^8;[^;]*;https?:\/\//.test(text) ? this.#lasting("link", end, whole) : end;
    }
    if (/^9;4;[\d;]*$/.test(text)) return this.#lasting("progress", `${OSC}9;4;0${ST}`, whole);
    if (!/^(1[012]|4;\d+);\?$/.test(text)) return "";
    this.mayReply = true;
    return whole;
  }

  /** Leaves the terminal as a shell expects it, at the start of a line. */
  restoration(): string {
    const keyboard = ({ depth, isSet }: { depth: number; isSet: boolean }) =>
      (depth > 0 ? `${CSI}<${depth}u` : "") + (isSet ? `${CSI}=0u` : "");
    const { main, other } = this.#keyboards;
    const leave = this.#otherScreen ? `${keyboard(other)}${CSI}?${this.#otherScreen}l` : "";
    const undo = [...this.#undo.values()].join("");
    return `${leave}${keyboard(main)}${undo}${this.#isMidLine ? "\r\n" : ""}`;
  }

  #lasting(key: string, undo: string | undefined, whole: string): string {
    if (undo === undefined) return "";
    this.#undo.set(key, undo);
    return whole;
  }

  #switch(action: string, modes: readonly number[]): string {
    const [prefix, isOn] = [action.slice(0, -1), action.endsWith("h")];
    const known = prefix ? PRIVATE_MODES : [INSERT];
    const allowed = modes.filter((mode) => known.includes(mode));
    for (const mode of allowed) this.#set(prefix, mode, isOn);
    return allowed.length > 0 ? `${CSI}${prefix}${allowed.join(";")}${action.at(-1)}` : "";
  }

  #set(prefix: string, mode: number, isOn: boolean): void {
    const key = `${prefix}${mode}`;
    if (REPORTING.includes(mode)) this.mayReply = true;
    if (OTHER_SCREEN.includes(mode)) this.#otherScreen = isOn ? mode : undefined;
    else if (mode === SAVED_CURSOR || isOn === ON_AT_FIRST.includes(mode)) this.#undo.delete(key);
    else this.#undo.set(key, `${CSI}${key}${isOn ? "l" : "h"}`);
  }

  #keyboard(action: string, numbers: string, whole: string): string {
    const stack = this.#keyboards[this.#otherScreen ? "other" : "main"];
    // The release of the last key may come after the program's end.
    this.mayReply = true;
    if (action === ">u") stack.depth++;
    else if (action === "=u") stack.isSet ||= stack.depth === 0;
    else {
      // What lies deeper is the user's own.
      const count = Math.min(Number(numbers) || 1, stack.depth);
      stack.depth -= count;
      return count > 0 ? `${CSI}<${count}u` : "";
    }
    return whole;
  }
}
