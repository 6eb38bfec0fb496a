import { join } from "node:path";
import { checkSchema } from "../document/check.js";
import { Field } from "../document/field.js";
import { MAX_BYTES } from "../document/limits.js";
import { unreadable } from "../document/node.js";
import type { Problem } from "../document/problem.js";
import { readDocument, whyUnreadable } from "../document/read.js";
import { SourceFile, startOf } from "../finding/place.js";
import * as templateFormat from "../generated/template.js";
import { type Entry, labelOf, type Tree } from "../source/tree.js";
import { TEMPLATE_FILES, type TemplateFolder } from "./layout.js";
import type { Template, TemplateSource } from "./template.js";

export function readTemplate(
  tree: Tree,
  folder: TemplateFolder,
  earlier?: Template,
): TemplateSource {
  let entries: Entry[];
  try {
    entries = tree.list(folder.path);
  } catch (error) {
    return withoutFile(tree, folder, [], `the folder cannot be read: ${whyUnreadable(error)}`);
  }
  const fileNames = TEMPLATE_FILES.filter((name) => entries.some((entry) => entry.name === name));
  if (!fileNames[0]) return withoutFile(tree, folder, entries);

  const path = join(folder.path, fileNames[0]);
  if (earlier && isWrittenAt(earlier, tree, path)) {
    const { file, fields, secrets, problems } = earlier;
    return { folder, entries, fileNames, file, fields, secrets, problems };
  }
  const document = readDocument(tree, path);
  const { fields, problems } = checkSchema(document.root, templateFormat);
  const { file, secrets } = document;
  return {
    folder,
    entries,
    fileNames,
    file,
    fields,
    secrets,
    problems: [...document.problems, ...problems],
  };
}

/** Whether a file holds the very bytes that all of a template's fields were read from. */
function isWrittenAt({ file, fields, home }: Template, tree: Tree, path: string): boolean {
  // A build context is remembered by the node that names it, so each reading needs its own.
  const restsOnOthers = [fields.get("extends"), fields.get("baseImage").get("dockerfile")];
  if (file.path !== path || restsOnOthers.some(({ isAbsent }) => !isAbsent)) return false;
  try {
    const [old, now] = [home.tree, tree].map((each) => each.read(path, MAX_BYTES));
    return old !== undefined && now !== undefined && Buffer.compare(old, now) === 0;
  } catch {
    return false;
  }
}

function withoutFile(
  tree: Tree,
  folder: TemplateFolder,
  entries: Entry[],
  failure?: string,
): TemplateSource {
  const file = new SourceFile(folder.path, labelOf(tree, folder.path));
  const at = startOf(file);
  const help = "Make it a readable folder, or remove it.";
  const problems: Problem[] = failure ? [{ kind: "parse-error", at, message: failure, help }] : [];
  return {
    folder,
    entries,
    fileNames: [],
    file,
    fields: new Field(unreadable(at), at),
    problems,
    secrets: [],
  };
}
