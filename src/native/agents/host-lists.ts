import { Bound } from "../../envelope/bound.js";
import type { Grant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { parseTarget } from "../../envelope/target.js";
import type { Setting } from "../setting.js";
import type { AgentTally } from "./tally.js";

/** One entry of a tool's list, and the hosts that it stands for in our spelling. */
export interface ListedHosts {
  readonly setting: Setting;
  readonly hosts: readonly string[];
  readonly cause: string;
}

/** For lists whose hosts are open on every port, and in which a deny always wins. */
export function grantHostLists(
  tally: AgentTally,
  allowed: readonly ListedHosts[],
  denied: readonly ListedHosts[],
): void {
  const parsed = (list: readonly ListedHosts[]) =>
    list.flatMap(({ setting, hosts, cause }) =>
      hosts.flatMap((host) => {
        const target = parseTarget(host);
        if (target instanceof Invalid) {
          tally.unresolved(`egress:${host}`, setting.key, `since that entry ${target.reason}`);
          return [];
        }
        const grant: Grant = { kind: "egress", target: { ...target, port: "any" } };
        return { grant, at: setting.key, cause };
      }),
    );
  const denies = parsed(denied);
  const closed = new Bound(denies.map(({ grant }) => grant));
  for (const { grant, at, cause } of denies) tally.deny(grant, at, cause);
  for (const { grant, at, cause } of parsed(allowed))
    if (!closed.covers(grant)) tally.grant(grant, at, cause);
}
