import { Bound } from "../../envelope/bound.js";
import type { NativeFile } from "../../native/sandbox.js";
import { readBootedFile, readInlineCopy } from "../../native/template-devcontainer.js";
import { unapproved } from "../../registry/approval.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { sandboxChanges, sandboxPairs } from "./native.js";
import type { Pair } from "./pairs.js";

const isBooted = (template: Template) =>
  !template.folder.archived && runtimeOf(template)?.needsDevcontainerFile;

/** The devcontainer.json that a template in use boots, and answers for with its sidecars. */
export function ownedFile(template: Template | undefined): NativeFile | undefined {
  return template && isBooted(template) ? readBootedFile(template) : undefined;
}

/** What a template's own file and its inline copy gain and lose. The drift rule judges them. */
export function ownedFileChanges({ before, after }: Pair, today: string) {
  if (!before || !after || !isBooted(before) || !isBooted(after)) return [];
  const lacking = new Set(grantsOf(unapproved(after, today)));
  const approved = new Bound(grantsOf(after.granted).filter((grant) => !lacking.has(grant)));
  return [readBootedFile, readInlineCopy].flatMap((read) => {
    const files = { before: read(before), after: read(after) };
    if (!files.before || !files.after) return [];
    const owner = { template: after.folder.id, file: files.after.file.label };
    return sandboxPairs(files).map((pair) =>
      sandboxChanges(pair, owner, (grant) => approved.covers(grant)),
    );
  });
}
