import { printable } from "../finding/printable.js";
import type { BuildReport } from "../generated/types.js";
import { bootText } from "./boot.js";
import { lines, type Style } from "./style.js";

export function buildText({ image, built, notes, boot }: BuildReport, style: Style): string {
  const head = lines(
    `${built ? "Built" : "Already built:"} ${style.bold(printable(image))}`,
    notes.map((note) => `${style.cyan("note")}: ${printable(note)}`),
    "",
  );
  return head + bootText(boot, style);
}
