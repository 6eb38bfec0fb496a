import { LOCAL_ADDRESSES } from "../../envelope/address.js";
import { targetOf } from "../../envelope/request.js";
import type { Host } from "../../envelope/target.js";
import { quote } from "../../finding/words.js";
import { brokerGrants, requestGrants, valid } from "../../registry/requests.js";
import type { Template } from "../../registry/template.js";
import { allowedTargets } from "../egress-entries.js";
import { removal } from "../fixes.js";
import type { Rule, RuleFault } from "../rule.js";

const LOCAL_NAME =
  /(?:^|\.)(?:localhost|localhost\.localdomain|ip6-localhost|ip6-loopback|(?:docker|containers|google)\.internal)$|^(?:metadata|metadata\.goog|instance-data(?:\.ec2\.internal)?)$/;
/** A wildcard over one of these covers a local name. */
const ABOVE_A_LOCAL_NAME = ["internal", "ec2.internal", "localdomain"];

export const egressLocalTarget: Rule = {
  id: "egress-local-target",
  category: "access",
  severity: "error",
  summary: "No allowlist, request rule or brokered secret names a loopback or link-local target.",
  why: "These reach the host's own services and the cloud's metadata service, which hands out credentials. A sandbox's own loopback needs no entry.",
  help: "Remove the entry.",
  fix: "Removes the allowlist entry or the request rule, unless that would empty both lists and so open egress.",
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
          message: reaches(field.value),
          fix: removal(template, field.place, quote(field.value)),
        };
    }
    yield* localSites(template);
  },
};

const reaches = (host: string) => `${quote(host)} reaches a loopback or link-local address`;

function* localSites(template: Template): Generator<RuleFault> {
  const { envelope, requests, brokered } = template;
  for (const entry of envelope.get("allowNetworkEgress").value === false ? [] : requests) {
    const [site] = valid([entry.site]);
    if (!site || !LOCAL_NAME.test(site.value.host)) continue;
    const at = site.field.place;
    const paths = new Set(requestGrants(entry).map((each) => each.at));
    paths.delete(at);
    yield {
      at,
      grants: [{ kind: "egress", target: targetOf(site.value) }],
      message: reaches(site.value.host),
      related: [...paths].map((path) => ({ at: path, message: "a path on it" })),
      fix: removal(template, at, `the rule for ${site.value.host}`),
    };
  }
  for (const { grant, at } of brokered.flatMap(brokerGrants)) {
    const host = grant.kind === "broker" ? grant.to?.host : undefined;
    if (host && LOCAL_NAME.test(host)) yield { at, grants: [grant], message: reaches(host) };
  }
}

export function isLocalName(host: Host): boolean {
  if (host.kind === "subdomains" && ABOVE_A_LOCAL_NAME.includes(host.name)) return true;
  return "name" in host && LOCAL_NAME.test(host.name);
}
