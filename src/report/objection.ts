import { printable } from "../finding/printable.js";
import { maskSecrets } from "../finding/secrets.js";
import { count } from "../finding/words.js";
import { isIn } from "../lint/rules/index.js";
import type { Objection } from "../operations/hook/index.js";
import { findingLines } from "./findings.js";
import { lines, styleFor } from "./style.js";

/** It goes into a model's context, which one fault in a large registry should not fill. */
const MOST_ERRORS = 10;

export function objectionText({ reason, errors }: Objection): string {
  const left = errors.length - MOST_ERRORS;
  return lines(
    findingLines(errors.slice(0, MOST_ERRORS), styleFor(false)),
    left > 0 ? `… and ${count(left, "more error")}.` : [],
    `sandpact: ${printable(maskSecrets(reason))}.`,
    errors.some((error) => isIn(error, "gate"))
      ? "Only a person approves a gate. Leave approvedBy empty, and ask for a review."
      : [],
  );
}
