import type { Grant } from "../../../envelope/grant.js";
import { isSecretName } from "../../../finding/secrets.js";
import { quote } from "../../../finding/words.js";
import { type Setting, secretNamed } from "../../setting.js";
import { exactChoice, exactFlag } from "../exact.js";
import type { AgentTally } from "../tally.js";

const POLICIES = ["on-request", "never", "on-failure", "untrusted"] as const;
const REVIEWERS = ["user", "auto_review", "guardian_subagent"] as const;

/** Who decides when the model wants to run a command outside the sandbox. */
export function readApprovals(top: Setting, tally: AgentTally): void {
  const [policy, reviewer] = [top.get("approval_policy"), top.get("approvals_reviewer")];
  const mayAsk =
    policy.node?.kind === "map"
      ? exactFlag(policy.get("granular", "sandbox_approval")) !== false
      : exactChoice(policy, POLICIES) !== "never";
  const isAutomatic = (exactChoice(reviewer, REVIEWERS) ?? "user") !== "user";
  if (policy.written === "untrusted") {
    const message = 'Codex no longer has the approval_policy "untrusted", and refuses to start';
    tally.remark("false-limit", policy, message, 'Use "on-request".');
  }
  if (!mayAsk) return;
  if (isAutomatic) {
    tally.unsandboxed(reviewer.place, "when a model agrees, through approvals_reviewer");
    const message = "a model, not a person, decides which commands run outside the sandbox";
    tally.remark("way-out", reviewer, message, 'Set approvals_reviewer to "user".');
    return;
  }
  const cause = policy.isGiven ? "through approval_policy" : "by default";
  tally.ask({ kind: "host", name: "unsandboxed" }, policy.place, cause, {
    byDefault: !policy.isGiven,
  });
}

/** Which of the user's variables a command gets. An exclusion by name leaves all other secrets. */
export function readEnvironment(policy: Setting, tally: AgentTally): void {
  const inherit = policy.get("inherit");
  if ((exactChoice(inherit, ["all", "core", "none"]) ?? "all") !== "all") return;
  const filters = policy.get("filters").entries();
  const patterns = (list: string, kind: string) => [
    ...policy
      .get(list)
      .items()
      .map((item): [string, Setting] => [item.text() ?? "*", item]),
    ...filters.filter(([, each]) => exactChoice(each, ["include", "exclude"]) === kind),
  ];
  const excluded = new Set(patterns("exclude", "exclude").map(([name]) => name.toUpperCase()));
  const only = patterns("include_only", "include");
  const dropsKeys = exactFlag(policy.get("ignore_default_excludes")) === false;
  if (excluded.has("*")) return;
  if (only.length === 0) {
    const which = dropsKeys || excluded.size > 0 ? "that is not excluded" : "of the user's shell";
    const cause = `since every variable ${which} passes`;
    tally.grant({ kind: "secret", name: "*" }, inherit.place, cause, { byDefault: true });
  }
  const isDropped = (name: string) =>
    excluded.has(name.toUpperCase()) || (dropsKeys && /KEY|SECRET|TOKEN/i.test(name));
  for (const [name, { key }] of only) {
    const grant = isDropped(name) ? undefined : secretsMatching(name);
    if (grant) tally.grant(grant, key, `through ${quote(name)} in shell_environment_policy`);
  }
}

function secretsMatching(pattern: string): Grant | undefined {
  if (!/[*?]/.test(pattern)) return isSecretName(pattern) ? secretNamed(pattern) : undefined;
  return /^(?:LC|XDG)_/.test(pattern) ? undefined : { kind: "secret", name: "*" };
}
