import { describeExcess, excess } from "../../envelope/envelope.js";
import { policyName, rulingConfigs } from "../../registry/shared/bind.js";
import { runtimeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const policyRuntime: Rule = {
  id: "policy-runtime",
  category: "policy",
  severity: "error",
  locked: true,
  summary: "The runtime is in `policy.runtimes`, and isolates as well as `policy.minIsolation`.",
  why: "The same grants are a different risk behind a shared kernel, or with another provider.",
  help: "Use a runtime that the policy allows.",

  *template(template, { project: { config } }) {
    const runtime = template.fields.get("runtime");
    if (template.folder.archived || !runtime.isGiven()) return;
    const isolation = runtimeOf(template)?.isolation;
    for (const ruling of rulingConfigs(config)) {
      const policy = ruling.settings.get("policy");
      const isUnlisted = policy.get("runtimes").value?.includes(runtime.value) === false;
      const [weaker] = excess(
        { grants: [], isolation },
        { grants: [], isolation: ruling.ceiling.isolation },
      );
      if (!isUnlisted && !weaker) continue;
      const name = policyName(ruling, config);
      const detail = !isUnlisted && weaker ? `, which has ${describeExcess(weaker)}` : "";
      yield {
        at: runtime.place,
        subject: runtime.value,
        message: `${name} forbids the ${runtime.value} runtime${detail}`,
        related: [{ at: policy.get(isUnlisted ? "runtimes" : "minIsolation").key, message: name }],
      };
      return;
    }
  },
};
