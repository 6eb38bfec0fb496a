import { type Envelope, excess } from "../envelope/envelope.js";
import { grantsOf } from "../registry/listed-grants.js";
import type { NativeFile, NativeSandbox } from "./sandbox.js";

/** Every file that a config is read from or fed by. */
export function pathsOf({ file, parts, inputs = [] }: NativeFile): string[] {
  return [file.path, ...parts, ...inputs.map(({ path }) => path)];
}

/** Whether it is a compose service with an overlay that no config names laid over it. */
export const isOverlaid = ({ definitions, origins }: NativeSandbox): boolean =>
  definitions !== undefined && origins !== undefined;

/** Finds those of some sandboxes that are the same compose service as another, or extend it. */
export function standInsAmong(sandboxes: readonly NativeSandbox[]) {
  const byDefinition = new Map<string, NativeSandbox[]>();
  for (const each of sandboxes) {
    const keys = [...(each.definitions ?? []), ...(each.bases ?? [])];
    // An overlay is only one of the ways to start its base, and so does not stand for it.
    for (const key of keys.filter(
      (one) => !isOverlaid(each) || !one.startsWith(`${each.origins?.[0]}\n`),
    )) {
      if (!byDefinition.has(key)) byDefinition.set(key, []);
      byDefinition.get(key)?.push(each);
    }
  }
  return ({ definitions = [] }: NativeSandbox) => [
    ...new Set(definitions.flatMap((key) => byDefinition.get(key) ?? [])),
  ];
}

export function envelopeIn({ granted, limits, protections }: NativeSandbox): Envelope {
  return { grants: grantsOf(granted), limits, protections };
}

/** The sandboxes that may do something that no stand-in among `others` may. */
export function notCoveredBy(
  others: readonly NativeSandbox[],
  sandboxes: readonly NativeSandbox[],
): NativeSandbox[] {
  const standInsOf = standInsAmong(others);
  return sandboxes.filter((one) =>
    standInsOf(one).every((other) => excess(envelopeIn(one), envelopeIn(other)).length > 0),
  );
}
