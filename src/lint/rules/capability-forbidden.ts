import { capabilityName, FORBIDDEN_CAPABILITIES } from "../../envelope/capabilities.js";
import { listed } from "../../finding/words.js";
import { removal } from "../fixes.js";
import type { Rule } from "../rule.js";

export const capabilityForbidden: Rule = {
  id: "capability-forbidden",
  category: "access",
  severity: "error",
  locked: true,
  summary: "`capAdd` has no Linux capability that allows an escape from the sandbox.",
  why: `Each of ${listed([...FORBIDDEN_CAPABILITIES.keys()])} is a known way out of a container or around its network rules.`,
  help: "Remove it. No gate, severity or waiver can allow it.",
  fix: "Removes the capability from capAdd.",

  *template(template) {
    for (const { value, place } of template.envelope.get("capAdd").givenItems()) {
      const name = capabilityName(value) ?? "";
      const power = FORBIDDEN_CAPABILITIES.get(name);
      if (power)
        yield {
          at: place,
          grants: [{ kind: "cap", name }],
          message: `capAdd of ${name} lets the workload ${power}`,
          fix: removal(template, place, name),
        };
    }
  },
};
