import { join } from "node:path";
import { checkSchema } from "../../document/check.js";
import type { Field } from "../../document/field.js";
import { readDocument } from "../../document/read.js";
import type { Fault } from "../../finding/finding.js";
import * as lockFormat from "../../generated/lock.js";
import type { LockFile } from "../../generated/types.js";
import type { Tree } from "../../source/tree.js";
import { LOCK_FILE } from "./copy.js";

/** The lock of the copy in a folder, and the first thing that is wrong with it. */
export function readLock(tree: Tree, folder: string): { lock: Field<LockFile>; problem?: Fault } {
  const document = readDocument(tree, join(folder, LOCK_FILE));
  const { fields, problems } = checkSchema(document.root, lockFormat);
  return { lock: fields, problem: document.problems[0] ?? problems[0] };
}
