import { dirname } from "node:path";
import { childOf, mapChildren, type Node, plainValue } from "../document/node.js";
import { parseDocument, readText } from "../document/read.js";
import { maskAssignments } from "../finding/secrets.js";
import { devcontainerPath } from "../registry/devcontainer-file.js";
import { lineage, type Template } from "../registry/template.js";
import { isWithin } from "../source/tree.js";
import { devcontainerFormat, readDevcontainerNode } from "./devcontainer/index.js";
import { distinctGrants } from "./distinct-grants.js";
import { textOf } from "./docker/nodes.js";
import type { NativeFile, NativeGrant, NativeSandbox, ReadContext } from "./sandbox.js";

/** What a plan is told of the devcontainer.json that boots. */
export interface OwnFile {
  /** Its content, with secrets masked. */
  readonly settings: object;
  /** The dev container, then its sidecars. None if a file cannot be read. */
  readonly sandboxes: readonly NativeSandbox[];
}

/** Undefined if the template has no file, and so boots a generated one. */
export function ownFileOf(template: Template): OwnFile | undefined {
  if (!devcontainerPath(template)) return undefined;
  const native = readBootedFile(template);
  if (!native || native.problems.length > 0) return { settings: {}, sandboxes: [] };
  const { path } = native.file;
  const { root } = parseDocument(readText(contextOf(template, path).tree, path), "json");
  return { settings: plainValue(asShown(root)) as object, sandboxes: native.sandboxes };
}

/** Hides what an excerpt would, such as the value after `--token`. */
function asShown(node: Node, lead = ""): Node {
  if (node.kind === "scalar" && typeof node.value === "string")
    return { ...node, value: maskAssignments(lead + node.value).slice(lead.length) };
  return mapChildren(node, (child, step) => {
    if (node.kind === "map") return asShown(child, `${step}: `);
    const previous = textOf(childOf(node, String(Number(step) - 1))) ?? "";
    return asShown(child, /^--[\w-]+$/.test(previous) ? `${previous} ` : "");
  });
}

/** The devcontainer.json that a template boots. Undefined if there is none inside the root. */
export function readBootedFile(template: Template): NativeFile | undefined {
  const path = devcontainerPath(template);
  if (!path) return undefined;
  const context = contextOf(template, path);
  const { tree, root } = context;
  if (!tree.kind(path) || !isWithin(path, root)) return undefined;
  // The format passes over a file that does not look like a config, but the template says it is one.
  return (
    devcontainerFormat.read(path, context) ??
    readDevcontainerNode(parseDocument(readText(tree, path), "json").root, dirname(path), context)
  );
}

/** A built-in's file is in no commit. Its folder stands in for the root, wherever it is installed. */
function contextOf(template: Template, path: string): ReadContext {
  const builtIn = [...lineage(template)].find(
    ({ folder }) => folder.builtIn && isWithin(path, folder.path),
  );
  return builtIn ? { tree: builtIn.home.tree, root: dirname(path) } : template.home;
}

/** The copy that a template holds under `devcontainerJson`, if it has one. */
export function readInlineCopy({ fields, home }: Template): NativeFile | undefined {
  const { node } = fields.get("devcontainerJson");
  if (node?.kind !== "map") return undefined;
  return readDevcontainerNode(node, dirname(node.place.file.path), home);
}

/** What one container asks of the envelope, which bounds all that a file starts. */
export function grantsTo({ granted, isSidecar, name }: NativeSandbox): NativeGrant[] {
  return distinctGrants(granted).map((each) =>
    isSidecar ? { ...each, cause: `to the sidecar ${name}, ${each.cause}` } : each,
  );
}
