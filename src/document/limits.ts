import type { Place } from "../finding/place.js";
import { ParseFailure } from "./problem.js";

export const MAX_BYTES = 1024 * 1024;
/** For a file of many documents, each of which has the other limits. */
export const MAX_BUNDLE_BYTES = 32 * MAX_BYTES;
export const MAX_DEPTH = 64;
export const MAX_VALUES = 50_000;
/** A few aliases of one long text could otherwise expand to gigabytes. */
const MAX_CHARACTERS = 4 * MAX_BYTES;

export function tooDeep(at: Place): ParseFailure {
  return new ParseFailure(at, `the file is nested deeper than ${MAX_DEPTH} levels`, "Flatten it.");
}

export function tooManyValues(at: Place): ParseFailure {
  return new ParseFailure(
    at,
    "the file expands to more than 50,000 values",
    "Shorten its lists, or use fewer aliases.",
  );
}

/** Counts what a file expands to, and stops the reader as soon as that is too much. */
export class Budget {
  values = 0;
  characters = 0;

  spend(at: Place, values: number, characters: number): void {
    this.values += values;
    this.characters += characters;
    if (this.values > MAX_VALUES) throw tooManyValues(at);
    if (this.characters > MAX_CHARACTERS) {
      throw new ParseFailure(
        at,
        "the file expands to more than 4 MiB of text",
        "Use fewer aliases.",
      );
    }
  }
}
