import { readFileSync } from "node:fs";
import { EditFailure } from "../../document/draft.js";
import { withEdits } from "../../document/edit.js";
import { whyUnreadable } from "../../document/read.js";
import type { Fix } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";
import type { TemplateFolder } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { withFile } from "../../source/overlay.js";
import { whyNotWithin } from "./widening.js";

/** Each trial reads the whole family again, and a file may have thousands of fixes. */
const MOST_TRIALS = 100;

export interface FileToFix {
  readonly path: string;
  readonly project: Project;
  /** Its template, and all that extend it. */
  readonly family: readonly TemplateFolder[];
  /** Each batch is made whole, or not at all. */
  readonly batches: readonly (readonly Fix[])[];
}

/** Makes those of a file's fixes that widen nothing. Says of each other one why it was not made. */
export function fixFile(file: FileToFix): Map<Fix, string> {
  const original = readFileSync(file.path);
  const attempt = trialsOn(file, original);
  const refused = new Map<Fix, string>();
  let accepted: { fixes: Fix[]; bytes: Uint8Array } = { fixes: [], bytes: original };

  // All at once if that works, and else in halves, so that one refusal holds up no other fix.
  const pending = [file.batches];
  for (let trials = 1, batches = pending.pop(); batches; trials++, batches = pending.pop()) {
    const fixes = [...accepted.fixes, ...batches.flat()];
    const outcome = attempt(fixes);
    const half = Math.floor(batches.length / 2);
    if (typeof outcome !== "string") accepted = { fixes, bytes: outcome };
    else if (half > 0 && trials < MOST_TRIALS)
      pending.push(batches.slice(half), batches.slice(0, half));
    else for (const fix of batches.flat()) refused.set(fix, outcome);
  }

  const failure = accepted.fixes.length > 0 && save(file.path, original, accepted.bytes);
  if (failure) for (const fix of accepted.fixes) refused.set(fix, failure);
  return refused;
}

/** A function from fixes to the file's new bytes, or to the reason against them. It writes nothing. */
function trialsOn({ path, project, family }: FileToFix, original: Uint8Array) {
  const withBytes = (bytes: Uint8Array) => project.over(withFile(project.tree, path, bytes));
  const before = withBytes(original);
  return (fixes: readonly Fix[]): Uint8Array | string => {
    try {
      const bytes = withEdits(
        path,
        original,
        fixes.flatMap(({ edits }) => edits),
      );
      const after = withBytes(bytes);
      for (const folder of family) {
        const reason = whyNotWithin(after.load(folder), before.load(folder));
        if (reason) return reason;
      }
      return bytes;
    } catch (error) {
      if (error instanceof EditFailure) return error.message;
      throw error;
    }
  };
}

/** Undefined if the file was written, and else why it was not. */
function save(path: string, original: Buffer, bytes: Uint8Array): string | undefined {
  try {
    if (original.equals(bytes)) return "it would change nothing";
    if (!original.equals(readFileSync(path))) return "the file changed meanwhile";
    replaceFile(path, bytes);
    return undefined;
  } catch (error) {
    return `the file cannot be written: ${whyUnreadable(error)}`;
  }
}
