import { printable } from "../finding/printable.js";
import { count } from "../finding/words.js";
import type { LoggedEvent } from "../generated/types.js";
import { lines, type Style } from "./style.js";

const LABEL_WIDTH = "message  ".length;
const WIDEST_BRIEF_LINE = 200;

/**
 * One step as text that a terminal shows and does not obey. Only its first line has a label, so the
 * sandbox cannot forge a step. With `mostLines` it is brief, for live progress.
 */
export function eventText(event: LoggedEvent, style: Style, mostLines?: number): string {
  const { type, name = "", input = "", text = "" } = event;
  const all = (type === "tool" ? `${name}: ${input}` : text).replace(/\r?\n$/, "").split(/\r?\n/);
  const shown = (mostLines === undefined ? all : brief(all, mostLines)).map((line) =>
    line.split("\t").map(printable).join("\t"),
  );
  const [label, paint] = labelOf(event, style);
  const margin = (index: number) =>
    index === 0 ? paint(label) + " ".repeat(LABEL_WIDTH - label.length) : " ".repeat(LABEL_WIDTH);
  return lines(shown.map((line, index) => (margin(index) + line).trimEnd()));
}

function labelOf({ type, stream, failed, leftOut }: LoggedEvent, style: Style) {
  if (leftOut !== undefined) return ["cut", style.yellow] as const;
  if (failed) return ["failed", style.red] as const;
  if (type === "output") return [stream === "stderr" ? stream : type, style.dim] as const;
  return [type, type === "tool" ? style.cyan : style.bold] as const;
}

function brief(all: readonly string[], most: number): string[] {
  const first = all
    .slice(0, most)
    .map((line) =>
      line.length > WIDEST_BRIEF_LINE ? `${line.slice(0, WIDEST_BRIEF_LINE)}…` : line,
    );
  return all.length > most ? [...first, `[${count(all.length - most, "more line")}]`] : first;
}
