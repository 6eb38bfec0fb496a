import { LIMIT_NAMES } from "../../envelope/envelope.js";
import { runtimeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const runtimeLimit: Rule = {
  id: "runtime-limit",
  category: "form",
  severity: "error",
  summary: "The size and lifetime are ones that the runtime accepts.",
  why: "The provider would refuse the sandbox, and only when somebody needs it.",
  help: "Choose a value that the runtime accepts, or another runtime.",

  *template(template) {
    const { fields } = template;
    for (const name of LIMIT_NAMES) {
      const [limit, accepted] = [
        fields.get("compute").get(name),
        runtimeOf(template)?.accepts?.[name],
      ];
      if (!limit.isGiven() || !accepted || accepted.test(limit.value)) continue;
      const message = `on ${fields.get("runtime").value}, ${name} must be ${accepted.description}, not ${limit.value}`;
      yield { at: limit.place, subject: `limit:${name}`, message };
    }
  },
};
