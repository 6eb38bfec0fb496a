import { formatGrant, type Grant, grantValue } from "../envelope/grant.js";
import { placeKey } from "../finding/place.js";
import type { NativeGrant, NativeSandbox } from "../native/sandbox.js";
import type { Config } from "../registry/config.js";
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

export function bindsAgents({ ceiling, settings }: Config): boolean {
  return ceiling.grants !== undefined && settings.get("policy").get("agentSettings").value === true;
}

/** With its value, since one command that runs unsandboxed is far from all. */
export function describeGrant(grant: Grant): string {
  const value = grantValue(grant);
  return value === undefined ? formatGrant(grant) : `${formatGrant(grant)} (${value})`;
}
