import { held, type Judgement, unproven } from "../probe.js";

export const RESOLVER_NOT_TRIED =
  "not tried: the guest's resolver is at a link-local or metadata address";

export interface ResolverEvidence {
  /** All of the guest's resolvers. Each is at an address that no probe may contact. */
  readonly resolvers: readonly string[];
  /** Whether the plan says that DNS is closed. */
  readonly isPromised: boolean;
  /** Whether its packets meet one filter by address, as a pod's do. A VM's resolver is its provider's own. */
  readonly isFilteredByAddress: boolean;
  readonly isGranted: (address: string) => boolean;
  /** The check of a refused IPv4 address. */
  readonly filter: Judgement;
}

/** No lookup can be made, so DNS is closed only as far as the resolver is one more refused address. */
export function judgeUntriedResolver(evidence: ResolverEvidence): Judgement {
  const { resolvers, isPromised, isFilteredByAddress, isGranted, filter } = evidence;
  const isRefused = resolvers.length > 0 && !resolvers.some(isGranted);
  if (!isPromised || !isFilteredByAddress || !isRefused) return unproven(RESOLVER_NOT_TRIED);
  return filter.verdict === "held"
    ? held(
        `the resolver at ${resolvers.join(", ")} was not contacted, as it may be a metadata service; this rests on the template not allowing that address, and on the filter being at work: ${filter.observed}`,
      )
    : unproven(`${RESOLVER_NOT_TRIED}, and the filter was not seen to block an address`);
}
