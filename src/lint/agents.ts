import { formatGrant, type Grant, grantValue } from "../envelope/grant.js";
import { placeKey } from "../finding/place.js";
import type { NativeGrant, NativeSandbox } from "../native/sandbox.js";
import type { Config } from "../registry/config.js";
import { rulingConfigs } from "../registry/shared/bind.js";
import type { Context, RuleFault } from "./rule.js";

type Check = (sandbox: NativeSandbox, context: Context) => Iterable<RuleFault>;

/** Settings that say nothing of a sandbox make no claim, and so earn no warning. */
export function ifSandboxMentioned(check: Check): Check {
  return (sandbox, context) => (sandbox.agent?.mentionsSandbox ? check(sandbox, context) : []);
}

const TO_VALUE = /^\s*[:=]\s*/;

/** The grants that the settings ask for, less those that a remark on their key or value reports. */
export function unremarked({ granted, remarks }: NativeSandbox): NativeGrant[] {
  const remarked = new Set(
    remarks.flatMap(({ kind, at }) => {
      if (kind !== "way-out") return [];
      const gap = TO_VALUE.exec(at.file.text.slice(at.end))?.[0].length ?? 0;
      return [at, { ...at, start: at.end + gap }].map(placeKey);
    }),
  );
  return granted.filter(({ at, byDefault }) => !byDefault && !remarked.has(placeKey(at)));
}

/** One config's `agentSettings` holds agents to the grants of every policy in the root. */
export function bindsAgents(config: Config): boolean {
  const ruling = rulingConfigs(config);
  return (
    ruling.some(({ ceiling }) => ceiling.grants) &&
    ruling.some(({ settings }) => settings.get("policy").get("agentSettings").value)
  );
}

/** With its value, since one command that runs unsandboxed is far from all. */
export function describeGrant(grant: Grant): string {
  const value = grantValue(grant);
  return value === undefined ? formatGrant(grant) : `${formatGrant(grant)} (${value})`;
}
