import { type Group, grouped, largestFirst } from "../../finding/group.js";
import { listed } from "../../finding/words.js";
import type { AuditedSandbox, AuditReport } from "../../generated/types.js";
import {
  type Cause,
  causesOf,
  type GrantTable,
  type Listing,
  rankOf,
  rowOf,
  tableOf,
} from "./grants.js";

/** Sandboxes are listed one by one while that takes no more lines than this. */
const MOST_LINES = 70;
/** So few are always listed, as are all the agents of one project. */
export const FEW_SANDBOXES = 5;
const MOST_OF_A_KIND = 4;
const NEARLY_ALL = 0.8;
const DEFAULT_CAPABILITIES = "the default capabilities";

export function listingFor({ repositories }: AuditReport, verbose: boolean): Listing {
  const routes = new Set(repositories.flatMap(({ routes }) => routes));
  return { verbose, routes: new Map([...routes].map((route, index) => [route, index])) };
}

/** A table for each sandbox, or one for them all. Many containers do not crowd out a few agents. */
export function grantTables(report: AuditReport, verbose: boolean): GrantTable[] {
  const listing = listingFor(report, verbose);
  const kinds = {
    sandboxes: report.sandboxes.filter(({ agent }) => !agent),
    "agents' settings": report.sandboxes.filter(({ agent }) => agent),
  };
  return Object.entries(kinds).flatMap(([noun, sandboxes]) => {
    const tables = sandboxes.map((each) => tableOf(each, listing));
    const length = tables.reduce((sum, { rows }) => sum + rows.length + 2, 0);
    const fits = verbose || length <= MOST_LINES || sandboxes.length <= FEW_SANDBOXES;
    return fits ? tables : digestOf(sandboxes, noun, listing);
  });
}

/** A sandbox that is switched off is news, and one that was never on is not. So with a read of all. */
const keyOf = ({ grant, consent, byDefault, value }: Cause) =>
  JSON.stringify([
    grant,
    consent,
    grant === "host:command" && value,
    grant === "host:unsandboxed" && value !== undefined,
    ["host:unsandboxed", "mount:ro:/"].includes(grant) && byDefault,
  ]);

/** Each grant once, at a place that asks for it where there is one. */
function distinctIn(sandbox: AuditedSandbox): Cause[] {
  const causes = causesOf(sandbox)
    .filter(({ consent }) => consent !== "never")
    .map((each) =>
      each.byDefault && each.grant.startsWith("cap:")
        ? { ...each, grant: DEFAULT_CAPABILITIES }
        : each,
    );
  return grouped(causes, keyOf).map((same) => same.find(({ byDefault }) => !byDefault) ?? same[0]);
}

const kindOf = ({ grant }: Cause) => (grant === "host:command" ? grant : grant.replace(/:.*/s, ""));

/** A row for each grant, with how many have it and the first place. No route to the host is left out. */
function digestOf(
  sandboxes: readonly AuditedSandbox[],
  noun: string,
  listing: Listing,
): GrantTable {
  const rank = ([first]: Group<Cause>) => rankOf(first, listing);
  const position = ([{ grant }]: Group<Cause>) => listing.routes.get(grant) ?? listing.routes.size;
  const grants = grouped(sandboxes.flatMap(distinctIn), keyOf).sort(largestFirst);
  const isRoute = (same: Group<Cause>) => rank(same) < 2 && same[0].grant !== "host:command";
  const isUsual = (same: Group<Cause>) =>
    rank(same) >= 2 && same[0].consent === "none" && same.length >= sandboxes.length * NEARLY_ALL;
  const kinds = grouped(
    grants.filter((same) => !isRoute(same) && !isUsual(same)),
    ([first]) => kindOf(first),
  ).map((all) => {
    const kind = kindOf(all[0][0]);
    // Their names are long, and each is a finding too.
    const most = kind === "unresolved" ? 0 : MOST_OF_A_KIND;
    return { kind, shown: all.slice(0, most), unlisted: all.length - most };
  });

  const usual = grants.filter(isUsual).map((same) => `${same[0].grant} (${same.length})`);
  const unlisted = kinds.flatMap((each) =>
    each.unlisted > 0 ? `${each.unlisted} ${each.kind}` : [],
  );
  return {
    title: `Grants of ${sandboxes.length} ${noun}, each with its first place`,
    remarks: [
      ...(usual.length > 0 ? [`nearly all have ${listed(usual)}`] : []),
      ...(unlisted.length > 0 ? [`more grants, not listed: ${unlisted.join(", ")}`] : []),
    ],
    rows: [
      ...grants.filter(isRoute).sort((a, b) => rank(a) - rank(b) || position(a) - position(b)),
      ...kinds
        .flatMap(({ shown }) => shown)
        .sort((a, b) => Number(rank(b) < 2) - Number(rank(a) < 2)),
    ].map((same) => ({
      ...rowOf(same[0], listing),
      share: `${same.length} of ${sandboxes.length}`,
    })),
    isCut: true,
  };
}
