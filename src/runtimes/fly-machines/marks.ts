import { type Labels, toProviderLabels } from "../labels.js";

const renamed = <Value>(entries: Readonly<Record<string, Value>>, from: RegExp, to: string) =>
  Object.fromEntries(Object.entries(entries).map(([key, value]) => [key.replace(from, to), value]));

/** Fly's list filter is `metadata.KEY=VALUE`, so our keys hold no dot there. */
export const toMetadata = (labels: Partial<Labels>) => renamed(toProviderLabels(labels), /\./, "_");

export const labelsInMetadata = (metadata: Readonly<Record<string, string>>) =>
  renamed(metadata, /(?<=^sandpact)_/, ".");

/**
 * A policy has no metadata, and outlives a machine that ends by itself. So its name holds the labels.
 * How long a name Fly takes is unverified.
 */
export const policyName = ({ run, owner, process, template }: Labels) =>
  ["sandpact", run, owner, process, template].join("--");

export function labelsInPolicyName(name: string): Record<string, string> {
  const [, run, owner, process, template] =
    /^sandpact--(.+?)--(.+?)--(.+?)--(.+)$/.exec(name) ?? [];
  return toProviderLabels({ run, owner, process, template });
}
