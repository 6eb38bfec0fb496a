import { grantKey } from "../envelope/grant.js";
import type { NativeGrant } from "./sandbox.js";

/** One of each grant, at a place that asks for it where there is one. */
export function distinctGrants(granted: readonly NativeGrant[]): NativeGrant[] {
  const byName = new Map<string, NativeGrant>();
  for (const each of granted) {
    const first = byName.get(grantKey(each.grant));
    if (!first || (first.byDefault && !each.byDefault)) byName.set(grantKey(each.grant), each);
  }
  return [...byName.values()];
}
