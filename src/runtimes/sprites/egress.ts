import type { PolicyRule } from "@fly/sprites";
import { ANYWHERE, formatHost, type Target } from "../../envelope/target.js";
import { enforced, type FieldEnforcement } from "../runtime.js";
import { apexOf, coverageOf, firstObstacle } from "../support/cloud/targets.js";

const WHEN = "the rules are applied after create, before any command";

/** No rules at all means "open", so the list always ends with one for every name. */
export function planEgress(targets: readonly Target[]): {
  rules: PolicyRule[];
  enforcement: FieldEnforcement;
} {
  const isGranted = coverageOf(targets);
  if (isGranted(ANYWHERE)) {
    const enforcement = enforced(
      `every name is allowed, and private addresses are blocked; ${WHEN}`,
    );
    return { rules: [{ domain: "*", action: "allow" }], enforcement };
  }
  const names = targets.filter(({ host }) => host.kind !== "range");
  const allowed = new Set(names.map(({ host }) => formatHost(host)));
  // The most specific rule wins, so this holds whether or not a wildcard matches its own apex.
  const apexes = names
    .flatMap((target) => apexOf(target) ?? [])
    .filter(({ host }) => !names.some(({ port }) => isGranted({ host, port })));
  const denied = new Set([...apexes.map(({ host }) => formatHost(host)), "*"]);
  if (allowed.has("*")) denied.delete("*");
  const rules = [
    ...[...allowed].map((domain) => ({ domain, action: "allow" as const })),
    ...[...denied].map((domain) => ({ domain, action: "deny" as const })),
  ];
  const gap = firstObstacle(targets, (target) => {
    if (target.host.kind === "range") return "Sprites can allow only names";
    if (isGranted({ ...target, port: "any" })) return undefined;
    return `Sprites cannot filter ports, so the name is open on all of them (${formatHost(target.host)}:* says so)`;
  });
  const how =
    targets.length > 0
      ? "only allowed names resolve, and only their addresses can be reached"
      : "no name resolves, and no address can be reached";
  return { rules, enforcement: gap ?? enforced(`${how}; ${WHEN}, and boot tests them`) };
}
