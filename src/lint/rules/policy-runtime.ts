import { describeExcess, excess } from "../../envelope/envelope.js";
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
    const policy = config.settings.get("policy");
    const fault = (setting: "runtimes" | "minIsolation", detail = "") => ({
      at: runtime.place,
      subject: runtime.value,
      message: `the policy forbids the ${runtime.value} runtime${detail}`,
      related: [{ at: policy.get(setting).key, message: "the policy" }],
    });
    const isolation = runtimeOf(template)?.isolation;
    const [weaker] = excess(
      { grants: [], isolation },
      { grants: [], isolation: config.ceiling.isolation },
    );
    if (policy.get("runtimes").value?.includes(runtime.value) === false) yield fault("runtimes");
    else if (weaker) yield fault("minIsolation", `, which has ${describeExcess(weaker)}`);
  },
};
