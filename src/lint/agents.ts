import type { NativeSandbox } from "../native/sandbox.js";
import type { Config } from "../registry/config.js";
import type { Context, RuleFault } from "./rule.js";

type Check = (sandbox: NativeSandbox, context: Context) => Iterable<RuleFault>;

/** Settings that say nothing of a sandbox make no claim, and so earn no warning. */
export function ifSandboxMentioned(check: Check): Check {
  return (sandbox, context) => (sandbox.agent?.mentionsSandbox ? check(sandbox, context) : []);
}

export function bindsAgents({ ceiling, settings }: Config): boolean {
  return ceiling.grants !== undefined && settings.get("policy").get("agentSettings").value === true;
}
