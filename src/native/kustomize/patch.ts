import type { Node } from "../../document/node.js";
import { edited, nodeAt, type Resource, textAt } from "../kubernetes/resource.js";
import type { Tally } from "../setting.js";
import type { Budget } from "./budget.js";
import { applyOperation } from "./json-patch.js";
import { withValue } from "./nodes.js";
import { strategicMerge } from "./strategic-merge.js";

/** A resource after a patch of either kind: a list of JSON Patch operations, or a strategic merge. */
export function patched(resource: Resource, patch: Node, budget: Budget, tally: Tally): Resource {
  if (patch.kind === "list")
    return patch.items.reduce((each, step) => operated(each, step, budget, tally), resource);
  budget.weigh(patch, patch.place);
  const merged = strategicMerge(resource, patch);
  if (!merged) return { ...edited(resource, resource.node, patch.place), isRemoved: true };
  return edited(resource, withIdentityOf(resource.node, merged), patch.place);
}

function operated(resource: Resource, operation: Node, budget: Budget, tally: Tally): Resource {
  const node = applyOperation(resource.node, operation);
  // Each copy could double the resource.
  budget.weigh(node ?? operation, operation.place);
  if (node) return edited(resource, node, operation.place);
  const name = `${textAt(operation, "op")} ${textAt(operation, "path")}`.slice(0, 200);
  tally.unresolved(name, operation.place, "since this operation cannot be applied");
  return { ...resource };
}

/** A merge changes neither what a resource is nor what it is called. */
function withIdentityOf(old: Node, merged: Node): Node {
  const paths = [["apiVersion"], ["kind"], ["metadata", "name"], ["metadata", "namespace"]];
  const nothing: Node = { kind: "scalar", place: old.place, value: null, text: "" };
  return paths.reduce(
    (node, path) => withValue(node, path, nodeAt(old, ...path) ?? nothing),
    merged,
  );
}
