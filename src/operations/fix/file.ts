import { readFileSync } from "node:fs";
import { EditFailure } from "../../document/draft.js";
import { withEdits } from "../../document/edit.js";
import { whyUnreadable } from "../../document/read.js";
import { describeExcess, type Envelope, excess, LIMIT_NAMES } from "../../envelope/envelope.js";
import { listed } from "../../finding/words.js";
import type { Fix } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";
import type { TemplateFolder } from "../../registry/layout.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Project } from "../../registry/project.js";
import { lineage, type Template } from "../../registry/template.js";
import { envelopeOf, runtimeOf } from "../../runtimes/planned.js";
import { withFile } from "../../source/overlay.js";

/** Each trial reads the whole family again, and a file may have thousands of fixes. */
export const MOST_TRIALS = 100;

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
export function trialsOn(
  { path, project, family }: Omit<FileToFix, "batches">,
  original: Uint8Array,
) {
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

/** Why `after` may not take the place of `before`. Undefined if it is certainly within it. */
function whyNotWithin(after: Template, before: Template): string | undefined {
  const { id } = after.folder;
  if (!after.fields.isGiven())
    return `${id} cannot be read in full; correct its other errors first`;
  const beyond = [
    ...excess(envelopeOf(after), leastEnvelopeOf(before)),
    // An accepted gap grants all egress, and would hide that an allowlist is gone.
    ...excess({ grants: grantsOf(after.requested) }, { grants: grantsOf(before.requested) }),
  ];
  const names = [...new Set(beyond.map(describeExcess))];
  return names.length > 0 ? `it would widen ${id} by ${listed(names)}` : undefined;
}

/** What cannot be read grants nothing, and does not lift a parent's limit or isolation. */
function leastEnvelopeOf(template: Template): Envelope {
  const nearest = <T>(read: (each: Template) => T | undefined) =>
    [...lineage(template)].map(read).find((value) => value !== undefined);
  const limits = LIMIT_NAMES.map((name) => [
    name,
    nearest(({ fields }) => fields.get("compute").get(name).value),
  ]);
  return {
    grants: envelopeOf(template).grants,
    limits: Object.fromEntries(limits),
    isolation: nearest(runtimeOf)?.isolation,
  };
}
