import { FailureWithOutput, messageOf, SandpactError } from "../finding/error.js";
import { printable, printableLines } from "../finding/printable.js";
import { maskSecrets } from "../finding/secrets.js";
import { findingLines } from "./findings.js";
import { lines, type Style } from "./style.js";

export function failureMessage(error: unknown): string {
  const isExplained = error instanceof SandpactError;
  return maskSecrets(isExplained ? error.message : `unexpected error: ${messageOf(error)}`);
}

/** Why there is no report: any findings, and then one line, with the output of a program that failed. */
export function failureText(error: unknown, style: Style): string {
  const shown = error instanceof FailureWithOutput ? printableLines : printable;
  return lines(
    error instanceof SandpactError ? findingLines(error.findings, style) : [],
    // What follows a program's output is sandpact's own again.
    shown(failureMessage(error)).replace(/^(?! {2}\| )/gm, `${style.red("sandpact")}: `),
  );
}
