import { Bound } from "../../envelope/bound.js";
import type { Grant } from "../../envelope/grant.js";
import { listed } from "../../finding/words.js";
import { isImpliedByOff, isOff, meansOff } from "../../native/agents/off.js";
import type { NativeGrant, NativeSandbox } from "../../native/sandbox.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { describeGrant } from "../agents.js";
import type { Rule } from "../rule.js";

const MOST_NAMED = 4;

export const auditAgentMismatch: Rule = {
  id: "audit-agent-mismatch",
  category: "audit",
  severity: "warning",
  summary: "All sandboxed coding agents in a project have the same access.",
  why: "The project is only as safe as the most permissive agent, and a limit is often added to just one agent's file.",
  help: "Give each agent the same hosts and folders, or waive this with the reason that they differ.",

  *agents(all) {
    const leads = leadsAmong(all.filter(({ agent }) => agent?.mentionsSandbox));
    const parts = leads.flatMap(({ owner, lacking, extra }) => {
      if (!extra[0]) return [];
      const names = [...new Set(grantsOf(extra).map(describeGrant))].sort();
      const lack = `${listed(lacking.map(({ name }) => `${name}`))} ${lacking[1] ? "lack" : "lacks"}`;
      return {
        at: extra[0].at,
        subject: `${owner.name}: ${names.join(", ")}`,
        message: `${owner.name} has ${listed(names, "and", MOST_NAMED)}, which ${lack}`,
      };
    });
    const [first, ...others] = parts;
    if (!first) return;
    // Each of the others is told at its own place, so a long message would only repeat them.
    const rest =
      others.length > 1
        ? [`and ${others.length} more differences`]
        : others.map(({ message }) => message);
    const without = new Set(leads.flatMap(({ lacking }) => lacking));
    for (const { owner } of leads) without.delete(owner);
    yield {
      at: first.at,
      subject: parts
        .map(({ subject }) => subject)
        .sort()
        .join("; "),
      message: `the agents differ: ${[first.message, ...rest].join("; ")}`,
      related: [
        ...others.map(({ at, message }) => ({ at, message })),
        ...Array.from(without, ({ at, name }) => ({ at, message: `the settings of ${name}` })),
      ],
    };
  },
};

/** What one agent has, and some others lack. */
interface Lead {
  readonly owner: NativeSandbox;
  readonly lacking: readonly NativeSandbox[];
  readonly extra: NativeGrant[];
}

function leadsAmong(agents: readonly NativeSandbox[]): Lead[] {
  // An agent with no sandbox lacks nothing.
  const bounds = agents
    .filter((agent) => !isOff(agent))
    .map((agent) => ({ agent, bound: new Bound(grantsOf(agent.granted)) }));
  const lackersOf = (grant: Grant) =>
    bounds.flatMap(({ agent, bound }) => (bound.covers(grant) ? [] : agent));
  return agents.flatMap((owner) => {
    const leads = new Map<string, Lead>();
    // Each tool has hooks of its own kind, and they have their own rule.
    const written = owner.granted.filter(
      ({ grant, byDefault }) => meansOff(grant) || (!byDefault && isImpliedByOff(grant)),
    );
    for (const each of written) {
      const lacking = lackersOf(each.grant).filter(({ name }) => name !== owner.name);
      const key = lacking.map(({ name }) => name).join();
      if (lacking.length > 0 && !leads.has(key)) leads.set(key, { owner, lacking, extra: [] });
      leads.get(key)?.extra.push(each);
    }
    return [...leads.values()];
  });
}
