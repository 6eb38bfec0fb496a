import {
  describeExcess,
  excess,
  excessName,
  type LimitName,
  type Limits,
} from "../../envelope/envelope.js";
import { enforcementOf, limitsOf, type Planned } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const policyLimit: Rule = {
  id: "policy-limit",
  category: "policy",
  severity: "error",
  locked: true,
  summary: "The size, lifetime and list price are within `policy.limits`.",
  why: "These need no gate, so the policy is what bounds the bill. It bounds what the runtime gives as well as what is asked for, so a limit that the plan does not keep meets no ceiling. It bounds the plan's price in place of the template's own estimate.",
  help: "Ask for less, or ask the policy's owners to change it first, in a change of its own.",

  *template({ fields, folder }, { project: { config }, planned }) {
    if (folder.archived) return;
    const compute = fields.get("compute");
    const ceilings = config.settings.get("policy").get("limits");
    const beyond = (limits?: Limits) =>
      excess({ grants: [], limits }, { grants: [], limits: config.ceiling.limits });
    const asked = beyond(compute.value);
    const granted = (planned ? beyond(limitsOf(planned)) : []).filter(
      (item) => !asked.map(excessName).includes(excessName(item)),
    );
    for (const item of [...asked, ...granted]) {
      if (item.kind !== "limit" || !compute.isGiven()) continue;
      const message = `the policy forbids ${describeExcess(item)}`;
      const fault = {
        at: compute.get(item.name).place,
        subject: excessName(item),
        message,
        related: [{ at: ceilings.get(item.name).place, message: "the policy" }],
      };
      if (!planned || asked.includes(item)) yield fault;
      else {
        yield {
          ...fault,
          message: `${message}, which is what ${fields.get("runtime").value} gives`,
          help: helpFor(planned, item.name),
        };
      }
    }

    const most = ceilings.get("hourlyCost");
    const price = planned?.plan.price.hourly ?? null;
    if (!most.isGiven() || !fields.isGiven() || (price !== null && price <= most.value)) return;
    const what = price === null ? "an unknown list price" : `a list price of $${price} an hour`;
    const related = [{ at: most.place, message: "the policy" }];
    yield {
      at: compute.key,
      subject: "limit:hourlyCost",
      message: `the policy forbids ${what} (at most $${most.value})`,
      related,
    };
  },
};

function helpFor(planned: Planned, name: LimitName): string {
  return `The plan says: ${enforcementOf(planned, name).reason}. Choose a size or a runtime that stays within the limit.`;
}
