import { listed } from "../../finding/words.js";
import { byPlace } from "../by-place.js";
import { dangerousCapabilities, grantFault } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditCapability: Rule = {
  id: "audit-capability",
  category: "audit",
  severity: "error",
  summary: "No container has a Linux capability that allows an escape.",
  why: "These are the capabilities that no template may add. In a file that you already have, the finding can be waived.",
  help: "Remove the capability, or the feature that adds it.",

  native: (sandbox) =>
    byPlace(dangerousCapabilities(sandbox)).map(({ first, grants }) => {
      const names = [
        ...new Set(grants.flatMap((grant) => (grant.kind === "cap" ? grant.name : []))),
      ];
      const what = `has the dangerous ${names[1] ? "capabilities" : "capability"} ${listed(names)}`;
      return { ...grantFault(sandbox, first, what), grants };
    }),
};
