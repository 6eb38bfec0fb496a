import { printable } from "../finding/printable.js";
import type { PickReport } from "../generated/types.js";
import { lines, type Style } from "./style.js";

export function pickText({ runtime, template, reason, lacks }: PickReport, style: Style): string {
  const mark = lacks.length > 0 ? style.red("✗") : style.green("✓");
  return lines(
    template ? `${mark} ${style.bold(printable(template))} on ${runtime}` : `${mark} no template`,
    `  ${printable(reason)}`,
  );
}
