import { placeKey } from "../../finding/place.js";
import { holdsSecret, NAMED_VALUE } from "../../finding/secrets.js";
import type { Rule } from "../rule.js";

export const secretValue: Rule = {
  id: "secret-value",
  category: "access",
  severity: "error",
  summary: "A template holds no secret's value, not even in a comment.",
  why: "Everyone who can read the repository, or its history, has the secret. sandpact masks it in all output.",
  help: "Revoke the secret, remove it, and list its name in brokeredSecrets or secretSlots.",

  *template({ secrets, fields }) {
    // In env, a value that is suspect only for its name is secret-in-env's to report.
    const named = fields
      .get("env")
      .entries()
      .filter(([name, { value }]) => holdsSecret(name, value));
    const inEnv = new Set(named.map(([, { place }]) => placeKey(place)));
    for (const { at, kind } of secrets) {
      if (kind !== NAMED_VALUE || !inEnv.has(placeKey(at)))
        yield { at, message: `the template holds ${kind}` };
    }
  },
};
