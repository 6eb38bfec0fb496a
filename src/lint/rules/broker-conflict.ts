import { formatSite } from "../../envelope/request.js";
import type { Place } from "../../finding/place.js";
import { brokerGrants } from "../../registry/requests.js";
import type { Rule } from "../rule.js";

export const brokerConflict: Rule = {
  id: "broker-conflict",
  category: "access",
  severity: "error",
  locked: true,
  summary: "One header of one host and port is set once.",
  why: "A header has one value, so one of the two would be silently dropped.",
  help: "Remove one of the two, or give it another header.",

  *template({ brokered }) {
    const first = new Map<string, { name: string; at: Place }>();
    for (const { grant, at } of brokered.flatMap(brokerGrants)) {
      if (grant.kind !== "broker" || !grant.to) continue;
      const header = `the ${grant.to.header} header of ${formatSite(grant.to)}`;
      const earlier = first.get(header);
      if (!earlier) first.set(header, { name: grant.name, at });
      else
        yield {
          at,
          grants: [grant],
          message: `${header} is already set to ${earlier.name}`,
          related: [{ at: earlier.at, message: "first set here" }],
        };
    }
  },
};
