import type { Rule } from "../rule.js";

export const egressWhileOff: Rule = {
  id: "egress-while-off",
  category: "access",
  severity: "error",
  summary: "No host or request rule is listed while egress is off.",
  why: "The two contradict each other, and on some providers the list overrides allowNetworkEgress.",
  help: "Empty the list, or set allowNetworkEgress to true.",

  *template({ envelope }) {
    const allow = envelope.get("allowNetworkEgress");
    if (allow.value !== false) return;
    const related = [{ at: allow.place, message: "egress is turned off here" }];
    for (const list of ["allowedEgressDomains", "allowedRequests"] as const) {
      const [first] = envelope.get(list).items();
      const message = `${list} lists hosts, but allowNetworkEgress is false`;
      if (first) yield { at: first.place, message, related };
    }
  },
};
