import { AddressSet, PUBLIC_IPV4, PUBLIC_IPV6 } from "../../envelope/address.js";
import { count, quote } from "../../finding/words.js";
import { type AllowedTarget, allowlists } from "../egress-entries.js";
import type { Rule, RuleFault } from "../rule.js";
import { suffixKind } from "../shared-hosts.js";

export const egressEverything: Rule = {
  id: "egress-everything",
  category: "access",
  severity: "error",
  summary:
    "No egress allowlist, including the one in `setup`, is so broad that it allows any host.",
  why: "`*`, `*.com`, `0.0.0.0/0` or ranges that add up to it read like a restriction, yet let data go to anyone.",
  help: "List the hosts that are needed. For open egress, say so with an empty list.",

  template: (template) => allowlists(template).flatMap((list) => [...everythingIn(list)]),
};

function* everythingIn(list: readonly AllowedTarget[]): Generator<RuleFault> {
  const entries = list.filter(({ target }) => target.host.kind !== "name");
  if (entries.length === 0) return;
  for (const { field, target, grants } of entries) {
    const { host } = target;
    const fault = (what: string) => ({
      at: field.place,
      grants,
      message: `${quote(field.value)} allows ${what}`,
      help: helpFor(grants),
    });
    if (host.kind === "anywhere") yield fault("every host");
    if (host.kind === "subdomains" && suffixKind(host.name) === "registry")
      yield fault("names that anyone can register");
  }
  const ranges = (bits: number) =>
    entries.filter(({ target: { host } }) => host.kind === "range" && host.range.bits === bits);
  yield* coveringAll("IPv4", PUBLIC_IPV4, ranges(32));
  yield* coveringAll("IPv6", PUBLIC_IPV6, ranges(128));
}

/** An empty list opens the command's egress, but closes set-up's. */
const helpFor = ([grant]: AllowedTarget["grants"]) =>
  grant?.kind === "setup" ? "List the hosts that set-up needs." : undefined;

function coveringAll(
  family: string,
  internet: AddressSet,
  parts: readonly AllowedTarget[],
): RuleFault[] {
  const [first, ...others] = parts;
  const allowed = new AddressSet(parts.flatMap(({ interval }) => (interval ? [interval] : [])));
  if (!first || !internet.intervals.every((interval) => allowed.covers(interval))) return [];
  const together = others.length > 0 ? `, with ${count(others.length, "other range")},` : "";
  return [
    {
      at: first.field.place,
      grants: first.grants,
      message: `${quote(first.field.value)}${together} allows all of ${family}`,
      help: helpFor(first.grants),
      related: others.map(({ field }) => ({ at: field.place, message: "part of it" })),
    },
  ];
}
