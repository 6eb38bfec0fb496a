import type { Rule } from "../rule.js";

export const brokerGap: Rule = {
  id: "broker-gap",
  category: "access",
  severity: "error",
  locked: true,
  summary: "`brokering` is never an accepted gap.",
  why: "Without a broker, the sandbox could use the secret only by reading it. That is another grant, which a reviewer must see by its own name.",
  help: "Use a runtime that brokers, or move the name to secretSlots and have that approved.",

  *template({ granted }) {
    for (const { grant, at } of granted) {
      if (grant.kind === "gap" && grant.name === "brokering")
        yield { at, grants: [grant], message: "a gap in brokering cannot be accepted" };
    }
  },
};
