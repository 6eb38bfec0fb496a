import {
  describeExcess,
  excess,
  excessName,
  type LimitName,
  type Limits,
} from "../../envelope/envelope.js";
import type { Config } from "../../registry/config.js";
import { policyName, rulingConfigs } from "../../registry/shared/bind.js";
import type { Template } from "../../registry/template.js";
import { enforcementOf, limitsOf, type Planned } from "../../runtimes/planned.js";
import type { Rule, RuleFault } from "../rule.js";

export const policyLimit: Rule = {
  id: "policy-limit",
  category: "policy",
  severity: "error",
  locked: true,
  summary: "The size, lifetime and list price are within `policy.limits`.",
  why: "These need no gate, so only the policy caps the bill. It applies to what the runtime really gives as well as to what the template asks for, so a limit that the runtime does not enforce fails this rule. The price that is checked is the one from `sandpact plan`, not the template's own estimate.",
  help: "Ask for less, or ask the policy's owners to change it first, in a separate pull request.",

  *template(template, { project: { config }, planned }) {
    if (template.folder.archived) return;
    for (const ruling of rulingConfigs(config))
      yield* faultsUnder(ruling, policyName(ruling, config), template, planned);
  },
};

function* faultsUnder(
  config: Config,
  name: string,
  { fields }: Template,
  planned: Planned | undefined,
): Iterable<RuleFault> {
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
    const message = `${name} forbids ${describeExcess(item)}`;
    const fault = {
      at: compute.get(item.name).place,
      subject: excessName(item),
      message,
      related: [{ at: ceilings.get(item.name).place, message: name }],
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
  const related = [{ at: most.place, message: name }];
  yield {
    at: compute.key,
    subject: "limit:hourlyCost",
    message: `${name} forbids ${what} (at most $${most.value})`,
    related,
  };
}

function helpFor(planned: Planned, name: LimitName): string {
  return `The plan says: ${enforcementOf(planned, name).reason}. Choose a size or a runtime that stays within the limit.`;
}
