import { authorityOf } from "../../egress/host-port.js";
import type { Limits } from "../../envelope/envelope.js";
import { type Grant, parseGrant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { formatSite } from "../../envelope/request.js";
import { SandpactError } from "../../finding/error.js";
import type { RunConnection, RunRecord } from "../../generated/types.js";
import { isOneHost } from "../../probe/egress/list.js";

/** What a run's record proves. */
export interface Observed extends Pick<RunRecord, "id" | "template" | "runtime"> {
  readonly folder?: string;
  /** What it ran under. */
  readonly grants: readonly Grant[];
  readonly limits: Limits;
  /** One host and port for each connection, and the rules that its requests took. */
  readonly used: readonly Grant[];
  /** What it used that cannot be written as a grant, such as a host with a secret in its name. */
  readonly unnamed: readonly string[];
  readonly refused: readonly RunConnection[];
  readonly hasMoreRefused: boolean;
  /** The digest of the set-up that it ran, if it ran one. */
  readonly setup?: string;
}

/** Throws unless the record holds all that the run reached, since silence would read as "nothing". */
export function observed(record: RunRecord): Observed {
  const { id, template, runtime, connections, connectionsMissing, ranUnder } = record;
  const unusable = (why: string) =>
    new SandpactError("usage", `nothing can be learned from run ${id}: ${why}`);
  if (connectionsMissing === "unseen")
    throw unusable(`sandpact does not see the connections on ${runtime}; use a local runtime`);
  if (connectionsMissing === "allowed")
    throw unusable("it reached more hosts than its record holds; learn from smaller runs");
  if (!connections || !ranUnder)
    throw unusable(
      "its connections were not recorded, since it was killed or an older sandpact saved it; run it again",
    );

  const grants = ranUnder.grants.flatMap(grantIn);
  const ruled = new Set(
    grants.flatMap((each) => (each.kind === "request" ? formatSite(each) : [])),
  );
  const spelled = [
    ...connections
      // A host with rules is open to those requests only.
      .filter((each) => each.allowed && (each.setup || !ruled.has(formatSite(each))))
      .map((each) => `${each.setup ? "setup:" : ""}egress:${authorityOf(each)}`),
    ...ranUnder.used,
  ];
  const usedIn = (text: string) =>
    grantIn(text).filter((each) =>
      "target" in each ? isOneHost(each.target) : each.kind === "request",
    );
  return {
    ...{ id, template, runtime, grants },
    folder: ranUnder.folder,
    limits: ranUnder.limits,
    used: spelled.flatMap(usedIn),
    unnamed: spelled.filter((text) => usedIn(text).length === 0),
    refused: connections.filter(({ allowed }) => !allowed),
    hasMoreRefused: connectionsMissing === "refused",
    setup: ranUnder.setup,
  };
}

function grantIn(text: string): Grant[] {
  const grant = text.includes("•") ? undefined : parseGrant(text);
  return !grant || grant instanceof Invalid ? [] : [grant];
}
