import { grouped } from "../../finding/group.js";
import { listed } from "../../finding/words.js";
import type { AuditedSandbox, GrantCause } from "../../generated/types.js";

const MOST_CAPABILITIES = 6;
const LONGEST_VALUE = 120;

/** The grants come in this order, each kind under its heading. */
const CONSENT = {
  none: "granted outright",
  once: "after a person agrees once",
  always: "only if a person agrees each time",
  never: "refused, also within a wider grant",
} as const;

export interface GrantRow {
  readonly grant: string;
  /** In a digest, how many sandboxes have it. The place is that of the first. */
  readonly share?: string;
  readonly place: string;
  readonly cause: string;
  readonly consent: keyof typeof CONSENT;
}

/** The grants of one sandbox, or of many in brief. */
export interface GrantTable {
  readonly title: string;
  /** What is said in a sentence, in place of rows. */
  readonly remarks: readonly string[];
  readonly rows: readonly GrantRow[];
  /** A part of it is left for `--verbose`. */
  readonly isCut: boolean;
}

export type Cause = GrantCause & Pick<GrantRow, "consent">;

export interface Listing {
  readonly verbose: boolean;
  /** The grants that reach the host, each with its position: the worst repository's come first. */
  readonly routes: ReadonlyMap<string, number>;
}

export function causesOf({ causes, asks = [], denies = [] }: AuditedSandbox): Cause[] {
  return [
    ...causes.map((each): Cause => ({ ...each, consent: each.asksOnce ? "once" : "none" })),
    ...asks.map((each): Cause => ({ ...each, consent: "always" })),
    ...denies.map((each): Cause => ({ ...each, consent: "never" })),
  ];
}

/** Routes to the host, then what else touches it, what else is asked for, and the defaults. */
export function rankOf({ grant, byDefault }: Cause, { routes }: Listing): number {
  if (grant === "host:unsandboxed" || (routes.has(grant) && !byDefault)) return 0;
  return grant.startsWith("host:") ? 1 : 2 + Number(byDefault);
}

export function rowOf(each: Cause, { verbose }: Listing): GrantRow {
  const { grant, file, line, cause, consent, value = "" } = each;
  const isTold = !grant.startsWith("host:") || (grant !== "host:command" && cause.includes(value));
  const isLong = !verbose && value.length > LONGEST_VALUE;
  const shown = isLong ? `${value.slice(0, LONGEST_VALUE).toWellFormed()}…` : value;
  const reason = isTold || !value ? cause : `${cause}: ${shown}`;
  return { grant, place: `${file}:${line}`, cause: reason, consent };
}

/** The default capabilities share a row, as do those of `ALL` and what an agent always refuses. */
function rowsOf(causes: readonly Cause[], listing: Listing): GrantRow[] {
  const foldable = listing.verbose ? [] : causes;
  const capabilities = grouped(
    foldable.filter(({ grant }) => grant.startsWith("cap:")),
    ({ file, line, cause }) => JSON.stringify([file, line, cause]),
  ).filter((set) => set.length > (set[0].byDefault ? 1 : MOST_CAPABILITIES));
  const refusals = grouped(
    foldable.filter(({ consent, byDefault }) => consent === "never" && byDefault),
    ({ file }) => file,
  ).filter((set) => set.length > 1);
  const inSets = new Set([...capabilities, ...refusals].flat());
  return [
    ...causes.filter((each) => !inSets.has(each)),
    ...capabilities.map((set) => ({ ...set[0], grant: `${set.length} capabilities` })),
    ...refusals.map((set) => ({
      ...set[0],
      grant: `${set.length} defaults`,
      cause: "--verbose names them",
    })),
  ]
    .sort((a, b) => rankOf(a, listing) - rankOf(b, listing))
    .map((each) => rowOf(each, listing));
}

function titleOf({ file, name, sidecar, laidOver }: AuditedSandbox): string {
  if (name === undefined) return file;
  return `${file} (${sidecar ? "sidecar " : ""}${name}${laidOver ? `, over ${laidOver}` : ""})`;
}

export function tableOf(sandbox: AuditedSandbox, listing: Listing): GrantTable {
  const { laidOver, limits, protections = [], mentionsSandbox = true } = sandbox;
  const causes = causesOf(sandbox);
  const isBrief = !mentionsSandbox && !listing.verbose;
  const shown = causes.filter(({ byDefault }) => !(isBrief && byDefault));
  const defaults = sandbox.causes.filter(({ byDefault }) => byDefault).map(({ grant }) => grant);
  const amounts = Object.entries(limits).flatMap(([limit, value]) =>
    value === undefined ? [] : `${limit} ${value}`,
  );
  const guards = protections.map(({ name, except = [] }) =>
    except.length > 0 ? `${name} (but not in ${listed(except)})` : name,
  );
  const facts = Object.entries({ limits: amounts, protections: guards })
    .filter(([, list]) => list.length > 0)
    .map(
      ([grant, list]): GrantRow => ({ grant, place: "", cause: list.join(", "), consent: "none" }),
    );
  const silence = `says nothing of a sandbox, and by default has ${listed([...new Set(defaults)]) || "no grants"}`;
  const nothing = laidOver ? "adds no grant" : "no grants";
  const emptiness = causes.length === 0 ? [nothing] : [];
  return {
    title: titleOf(sandbox),
    remarks: isBrief ? [silence] : emptiness,
    rows: [...rowsOf(shown, listing), ...facts],
    isCut:
      !listing.verbose &&
      shown.some(
        ({ grant, value = "" }) => grant === "host:command" && value.length > LONGEST_VALUE,
      ),
  };
}

/** Its columns, for a format that has a header. */
export const columnsOf = (rows: readonly GrantRow[]) =>
  rows[0]?.share ? ["Grant", "In", "First place", "Cause"] : ["Grant", "Place", "Cause"];

/** Only where not all is granted outright does a kind have a heading. */
export function byConsent(rows: readonly GrantRow[]) {
  const needsConsent = rows.some(({ consent }) => consent !== "none");
  return Object.entries(CONSENT)
    .map(([kind, heading]) => ({
      heading: needsConsent ? heading : undefined,
      rows: rows.filter(({ consent }) => consent === kind),
    }))
    .filter((part) => part.rows.length > 0);
}
