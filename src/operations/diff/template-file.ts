import { relative, resolve } from "node:path";
import { Bound } from "../../envelope/bound.js";
import { excessGrants } from "../../envelope/envelope.js";
import type { OtherChange } from "../../generated/types.js";
import { readBootedFile, readInlineCopy } from "../../native/template-devcontainer.js";
import { BUILT_IN_REGISTRY } from "../../package.js";
import { unapproved } from "../../registry/approval.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { isWithin } from "../../source/tree.js";
import { fileChanges, sourcesOf } from "./file-changes.js";
import { sandboxPairs } from "./native.js";
import type { Pair } from "./pairs.js";
import { sandboxChanges } from "./sandbox-changes.js";

const isBooted = (template: Template) =>
  !template.folder.archived && runtimeOf(template)?.needsDevcontainerFile;

/**
 * The devcontainer.json that a template answers for, with its sidecars. One that drifts from a
 * template that passes, as it can where the rule is lowered, must be judged like any other file.
 */
export function ownedFile(template: Template, hasErrors: boolean): string | undefined {
  const native = isBooted(template) ? readBootedFile(template) : undefined;
  const grants = grantsOf(native?.sandboxes.flatMap(({ granted }) => granted) ?? []);
  const isWithinEnvelope =
    native?.problems.length === 0 && excessGrants(grants, grantsOf(template.granted)).length === 0;
  return hasErrors || isWithinEnvelope ? native?.file.path : undefined;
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

/** What differs in the files that a template boots: its image, its Dockerfile, and all else. */
export function ownedSettingChanges({ before, after }: Pair): OtherChange[] {
  if (!before || !after || !isBooted(before) || !isBooted(after)) return [];
  const sourcesIn = (template: Template) =>
    sourcesOf([readBootedFile(template), readInlineCopy(template)]).filter(
      ({ path }) => !isFactOfTemplate(path, template),
    );
  const sources = [
    ...sourcesIn(before).map((old) => ({ ...old, path: movedTo(after, old.path, before) })),
    ...sourcesIn(after),
  ];
  return [...new Map(sources.map((source) => [source.path, source])).values()]
    .flatMap(({ path, isEnvFile }) =>
      fileChanges(
        { tree: before.home.tree, path: movedTo(before, path, after) },
        { tree: after.home.tree, path },
        isEnvFile,
      ),
    )
    .map((change) => ({ template: after.folder.id, ...change }));
}

/** An inline copy is listed with the template, and a built-in parent's file with its `extends`. */
function isFactOfTemplate(path: string, template: Template): boolean {
  if (isWithin(path, BUILT_IN_REGISTRY) && !template.folder.builtIn) return true;
  return path === template.fields.get("devcontainerJson").place.file.path;
}

/** Where a file of `from` is on the side of `to`, since a template's files may move with it. */
function movedTo(to: Template, path: string, from: Template): string {
  return isWithin(path, from.folder.path)
    ? resolve(to.folder.path, relative(from.folder.path, path))
    : resolve(to.home.root, relative(from.home.root, path));
}
