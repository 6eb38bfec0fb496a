import { join } from "node:path";
import { readText } from "../../document/read.js";
import { SourceFile, startOf } from "../../finding/place.js";
import { gateNames } from "../../registry/gate.js";
import type { Template } from "../../registry/template.js";
import type { Rule } from "../rule.js";

export const gateEdited: Rule = {
  id: "gate-edited",
  category: "gate",
  severity: "error",
  locked: true,
  summary: "A change neither edits nor deletes an existing gate. Only `diff` can see this.",
  why: "An edit puts new grants under an old approver's name, and a deletion brings an older approval back.",
  help: "Restore the gate, and draft the next one with `sandpact gate`.",

  *change({ before, after }) {
    const remaining = new Set(after.entries.map(({ name }) => name));
    // A renamed template may leave its gates behind: none of them names it any more.
    const isRenamed = before.folder.id !== after.folder.id;
    for (const { name } of gateNames(before.entries)) {
      const [old, current] = [fileIn(before, name), fileIn(after, name)];
      if (!remaining.has(name)) {
        if (!isRenamed)
          yield { at: startOf(current), subject: name, message: `${name} was deleted` };
      } else if (old.text !== current.text) {
        yield {
          at: firstDifference(old.text, current),
          subject: name,
          message: `${name} was edited`,
        };
      }
    }
  },
};

function fileIn({ home, folder }: Template, name: string): SourceFile {
  return readText(home.tree, join(folder.path, name)).file;
}

/** The text was read unmasked to compare it, so the place carries the line's number but not its words. */
function firstDifference(oldText: string, { path, label, text }: SourceFile) {
  const oldLines = oldText.split("\n");
  const start = Math.max(
    0,
    text.split("\n").findIndex((line, index) => line !== oldLines[index]),
  );
  return { file: new SourceFile(path, label, "\n".repeat(start)), start, end: start };
}
