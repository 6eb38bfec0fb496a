import { join } from "node:path";
import type { RunRecord } from "../../generated/types.js";
import type { Checkout } from "../../source/checkout.js";
import { runGit } from "../git.js";
import { PATCH_FLAGS, treeAfter, withChangeOf } from "./change.js";
import { applyPatch, isApplied, pathsIn } from "./patch.js";
import type { RunStore } from "./store.js";

/** The latest run that this one goes on from, and whose changes the working tree already has. */
export async function appliedAncestor(top: string, store: RunStore, run: RunRecord) {
  const unseen = new Map(store.list().runs.map((each) => [each.id, each]));
  for (let id = run.continues; id !== undefined; ) {
    const earlier = unseen.get(id);
    if (earlier?.patch && (await isApplied(top, earlier.patch)))
      return { id, patch: earlier.patch };
    unseen.delete(id);
    id = earlier?.continues;
  }
  return undefined;
}

/** Applies only what a run adds to an earlier patch against the same base, or else says why not. */
export function applyRemainder(checkout: Checkout, { base, patch }: RunRecord, earlier: string) {
  return withChangeOf(earlier, base, checkout, async ({ store, result }) => {
    const into = join(store.cwd, "remainder.patch");
    const last = await treeAfter(store, base, patch);
    await runGit(store, ["diff-tree", ...PATCH_FLAGS, result, last], { into });
    return applyPatch(checkout.top, into, await pathsIn(checkout.top, into));
  });
}
