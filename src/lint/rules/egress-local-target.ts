import { LOCAL_ADDRESSES } from "../../envelope/address.js";
import type { Host } from "../../envelope/target.js";
import { quote } from "../../finding/words.js";
import { allowedTargets } from "../egress-entries.js";
import { removal } from "../fixes.js";
import type { Rule } from "../rule.js";

const LOCAL_NAME =
  /(?:^|\.)(?:localhost|localhost\.localdomain|ip6-localhost|ip6-loopback|(?:docker|containers|google)\.internal)$|^(?:metadata|metadata\.goog|instance-data(?:\.ec2\.internal)?)$/;
/** A wildcard over one of these covers a local name. */
const ABOVE_A_LOCAL_NAME = ["internal", "ec2.internal", "localdomain"];

export const egressLocalTarget: Rule = {
  id: "egress-local-target",
  category: "access",
  severity: "error",
  summary: "An allowlist names no loopback or link-local target.",
  why: "These reach the host's own services and the cloud's metadata service, which hands out credentials. A sandbox's own loopback needs no entry.",
  help: "Remove the entry.",
  fix: "Removes the entry, unless that would empty the list and so open egress.",
  yieldsTo: ["egress-everything"],

  *template(template) {
    for (const {
      field,
      target: { host },
      interval,
      grants,
    } of allowedTargets(template)) {
      const isLocal = interval ? LOCAL_ADDRESSES.overlaps(interval) : isLocalName(host);
      if (isLocal)
        yield {
          at: field.place,
          grants,
          message: `${quote(field.value)} reaches a loopback or link-local address`,
          fix: removal(template, field.place, quote(field.value)),
        };
    }
  },
};

function isLocalName(host: Host): boolean {
  if (host.kind === "subdomains" && ABOVE_A_LOCAL_NAME.includes(host.name)) return true;
  return "name" in host && LOCAL_NAME.test(host.name);
}
