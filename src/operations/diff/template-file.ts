import { excessGrants } from "../../envelope/envelope.js";
import type { FoundFile } from "../../native/discover.js";
import { readBootedFile, readInlineCopy } from "../../native/template-devcontainer.js";
import { unapproved } from "../../registry/approval.js";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Project } from "../../registry/project.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { sandboxChanges, sandboxPairs } from "./native.js";
import type { Pair } from "./pairs.js";

const isBooted = (template: Template) =>
  !template.folder.archived && runtimeOf(template)?.needsDevcontainerFile;

/** The devcontainer.json that a template in use answers for. */
export function ownedFile({ tree }: Project, template: Template | undefined): string | undefined {
  const isOwner = template && isBooted(template);
  return isOwner ? devcontainerPath(tree, template) : undefined;
}

/** The part of an owned file that its template does not answer for. */
export function sidecarsOf(file: FoundFile): FoundFile {
  return { ...file, sandboxes: file.sandboxes.filter(({ isSidecar }) => isSidecar) };
}

/** What a template's own file gains and loses. The drift rule judges it. */
export function ownedFileChanges(
  { before, after }: Pair,
  { base, head }: { base: Project; head: Project },
  today: string,
) {
  if (!before || !after || !isBooted(before) || !isBooted(after)) return [];
  const read = (template: Template, project: Project) =>
    readBootedFile(template, project) ?? readInlineCopy(template, project);
  const files = { before: read(before, base), after: read(after, head) };
  if (!files.before || !files.after) return [];

  const lacking = new Set(grantsOf(unapproved(after, today)));
  const approved = grantsOf(after.granted).filter((grant) => !lacking.has(grant));
  const owner = { template: after.folder.id, file: files.after.file.label };
  const own = sandboxPairs(files).filter((pair) => !(pair.after ?? pair.before)?.isSidecar);
  return own.map((pair) => {
    const refused = excessGrants(grantsOf(pair.after?.granted ?? []), approved);
    return sandboxChanges(pair, owner, (grant) => !refused.includes(grant));
  });
}
