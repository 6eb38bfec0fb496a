import { type Envelope, excess } from "../envelope/envelope.js";
import { grantsOf } from "../registry/listed-grants.js";
import type { NativeFile, NativeSandbox } from "./sandbox.js";

/** Every file that a config is read from or fed by. */
export function pathsOf({ file, parts, inputs = [] }: NativeFile): string[] {
  return [file.path, ...parts, ...inputs.map(({ path }) => path)];
}

/** Finds those of some sandboxes that are the same compose service as another, or extend it. */
export function standInsAmong(sandboxes: readonly NativeSandbox[]) {
  const byDefinition = new Map<string, NativeSandbox[]>();
  for (const each of sandboxes) {
    for (const key of [...(each.definitions ?? []), ...(each.bases ?? [])]) {
      if (!byDefinition.has(key)) byDefinition.set(key, []);
      byDefinition.get(key)?.push(each);
    }
  }
  return ({ definitions = [] }: NativeSandbox) => [
    ...new Set(definitions.flatMap((key) => byDefinition.get(key) ?? [])),
  ];
}

function envelopeOf({ granted, limits, protections }: NativeSandbox): Envelope {
  return { grants: grantsOf(granted), limits, protections };
}

/** The sandboxes that may do something that no stand-in among `others` may. */
export function notCoveredBy(
  others: readonly NativeSandbox[],
  sandboxes: readonly NativeSandbox[],
): NativeSandbox[] {
  const standInsOf = standInsAmong(others);
  return sandboxes.filter((one) =>
    standInsOf(one).every((other) => excess(envelopeOf(one), envelopeOf(other)).length > 0),
  );
}
