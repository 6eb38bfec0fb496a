import type { CodeAction, Range, TextEdit } from "vscode-languageserver";
import { printable } from "../finding/printable.js";
import { previewFixes } from "../operations/fix/index.js";
import { isTemplateFile } from "../registry/layout.js";
import { diagnosticOf } from "./diagnostics.js";
import { CodeActionKind, TextDocument } from "./lsp-sdk.js";
import type { OpenFile, OpenFiles } from "./open-files.js";

/** What `--fix` would do about the findings in a range. A fix that it would refuse is disabled. */
export async function quickFixes(
  shown: OpenFiles,
  file: OpenFile,
  range: Range,
): Promise<CodeAction[]> {
  const { uri, path, version, text } = file;
  // Editors ask at every move of the cursor, and only a template has fixes.
  if (!isTemplateFile(path)) return [];
  const files = shown.anew();
  const { findings } = await files.verdictOn(file);
  const previews = previewFixes(files.locator, path, Buffer.from(text), findings, (finding) =>
    files.touches(finding, range),
  );
  return previews.map(({ mended, outcome }) => {
    const action = {
      title: printable(mended.map(({ fix }) => fix.title).join("; ")),
      kind: CodeActionKind.QuickFix,
      diagnostics: mended.map((finding) => diagnosticOf(files, finding)),
    };
    if (typeof outcome === "string") return { ...action, disabled: { reason: printable(outcome) } };
    const edits = [changedLines(text, Buffer.from(outcome).toString())];
    // The version keeps an editor from applying it to text that has changed since.
    return { ...action, edit: { documentChanges: [{ textDocument: { uri, version }, edits }] } };
  });
}

/** Whole lines, so that the edit splits no CRLF and no surrogate pair. */
function changedLines(before: string, after: string): TextEdit {
  const [old, next] = [linesOf(before), linesOf(after)];
  const most = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === next[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const document = TextDocument.create("", "", 0, before);
  const startOf = (line: number) => document.positionAt(old.slice(0, line).join("").length);
  return {
    range: { start: startOf(head), end: startOf(old.length - tail) },
    newText: next.slice(head, next.length - tail).join(""),
  };
}

const linesOf = (text: string) => text.split(/(?<=\n)/);
