import type { Refusal } from "../egress/policy.js";
import { Bound } from "../envelope/bound.js";
import { Invalid } from "../envelope/invalid.js";
import { formatSite } from "../envelope/request.js";
import { parseTarget } from "../envelope/target.js";
import { isError } from "../finding/finding.js";
import { Linter } from "../lint/linter.js";
import { isIn } from "../lint/rules/index.js";
import type { Selected } from "../project/select.js";
import { grantsOf } from "../registry/listed-grants.js";
import { overridden } from "../registry/override.js";
import { type Advised, entryFor, expectation, rulesFor } from "./refused.js";

/** Asks the rules, under the project's own config, about the template with what was refused added. */
export async function adviser({ project, template }: Selected) {
  const linter = await Linter.for(project);
  const grants = grantsOf(template.requested);
  const granted = new Bound(grants);
  const isExpected = expectation(template);
  const ruled = new Set(grants.flatMap((grant) => (grant.kind === "request" ? grant.host : [])));

  function accepts(list: "allowedEgressDomains" | "allowedRequests", addition: unknown): boolean {
    const extended = [...(template.envelope.get(list).value ?? []), addition];
    const setting = `trustEnvelope.${list}=${JSON.stringify(extended)}`;
    const findings = linter.template(overridden(template, [setting]));
    // The advice itself says that the addition needs a gate.
    return !findings.some((finding) => isError(finding) && !isIn(finding, "gate"));
  }

  function ruleFor(refusal: Refusal): Advised["rule"] {
    // With none lacking, it was refused for a header that no rule allows.
    const lacking = rulesFor(refusal).filter(
      (rule) => !granted.covers({ kind: "request", ...rule }),
    );
    const [first] = lacking;
    if (!first) return undefined;
    const paths = lacking.map(({ path }) => path);
    const rule = { host: formatSite(first), methods: [first.method], paths };
    return accepts("allowedRequests", rule) ? rule : undefined;
  }

  return (refusal: Refusal): Advised => {
    if (isExpected(refusal)) return { ...refusal, entry: null, expected: true };
    // On any port, the whole host would be a way round its rules.
    if (refusal.reason === "not-granted" && ruled.has(refusal.host))
      return { ...refusal, reason: "ruled-host", entry: null };
    const entry = entryFor(refusal);
    const target = entry === null ? undefined : parseTarget(entry);
    if (
      target &&
      !(target instanceof Invalid) &&
      granted.covers({ kind: "setup", target: { ...target, port: refusal.port } })
    )
      return { ...refusal, reason: "setup-host", entry: null };
    const isAccepted = entry !== null && accepts("allowedEgressDomains", entry);
    return { ...refusal, entry: isAccepted ? entry : null, rule: ruleFor(refusal) };
  };
}
