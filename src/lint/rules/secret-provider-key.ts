import { RUNTIMES } from "../../runtimes/index.js";
import type { Rule } from "../rule.js";

const PROVIDER_OF = new Map(
  Object.entries(RUNTIMES).flatMap(([name, { credentials = [] }]) =>
    credentials.map((key) => [key, name] as const),
  ),
);

export const providerOf = (name: string) => PROVIDER_OF.get(name.toUpperCase());

export const secretProviderKey: Rule = {
  id: "secret-provider-key",
  category: "access",
  severity: "warning",
  summary:
    "A sandbox is not given a sandbox provider's own API key, in a slot or through the broker.",
  why: "With the key it can lift its own limits, or start another sandbox that has none. It need not read the key for that.",
  help: "Keep the key with the caller, outside the sandbox.",

  *template({ envelope, brokered }) {
    const names = [
      ...envelope.get("secretSlots").givenItems(),
      ...brokered.map(({ name }) => name),
    ];
    for (const { value, place } of names) {
      const provider = providerOf(value);
      if (provider)
        yield {
          at: place,
          subject: `secret:${value}`,
          message: `${value} lets the sandbox create and change sandboxes on ${provider}`,
        };
    }
  },
};
