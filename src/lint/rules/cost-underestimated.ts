import { estimateOf } from "../../runtimes/cost.js";
import type { Rule } from "../rule.js";

export const costUnderestimated: Rule = {
  id: "cost-underestimated",
  category: "form",
  severity: "warning",
  summary: "`estimatedHourlyCost` is at least half of the list price.",
  why: "Budgets are made from the estimate, and it is easy to forget when a size grows. Text is judged only if it is one amount, such as `$0.10/hr` or `$0.05/vCPU-hr`.",
  help: "Correct the estimate; `sandpact plan` shows the list price and its source.",

  *template({ fields }, { planned }) {
    const [estimate, price] = [
      planned && estimateOf(planned.spec.compute),
      planned?.plan.price.hourly,
    ];
    if (estimate === undefined || !price || estimate >= price / 2) return;
    const { place } = fields.get("compute").get("estimatedHourlyCost");
    yield {
      at: place,
      message: `the estimate is $${estimate} an hour, but the list price is $${price}`,
    };
  },
};
