import type { Driver, Listed } from "../../driver.js";
import { fromProviderLabels } from "../../labels.js";

export type Filter = Parameters<Driver["list"]>[0];

/** What is listed gets destroyed, so the server's filter is not taken on trust. */
export function ownedAmong(
  found: readonly { id: string; labels?: Readonly<Record<string, unknown>> }[],
  { owner, run }: Filter,
): Listed[] {
  const owned = new Map<string, Listed>();
  for (const { id, labels: theirs } of found) {
    const labels = fromProviderLabels(theirs ?? {});
    if (labels?.owner === owner && (!run || labels.run === run)) owned.set(id, { id, labels });
  }
  return [...owned.values()];
}
