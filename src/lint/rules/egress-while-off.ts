import type { Rule } from "../rule.js";

export const egressWhileOff: Rule = {
  id: "egress-while-off",
  category: "access",
  severity: "error",
  summary: "No host is listed while egress is off.",
  why: "The two contradict each other, and on some providers the list wins over the switch.",
  help: "Empty allowedEgressDomains, or set allowNetworkEgress to true.",

  *template({ envelope }) {
    const allow = envelope.get("allowNetworkEgress");
    const [first] = envelope.get("allowedEgressDomains").items();
    if (allow.value !== false || !first) return;
    const related = [{ at: allow.place, message: "egress is turned off here" }];
    yield {
      at: first.place,
      message: "allowedEgressDomains lists hosts, but allowNetworkEgress is false",
      related,
    };
  },
};
