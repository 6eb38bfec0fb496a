import { Invalid } from "../../envelope/invalid.js";
import type { Fault } from "../../finding/finding.js";
import { placeKey } from "../../finding/place.js";
import { findSecrets, holdsSecret, NAMED_VALUE } from "../../finding/secrets.js";
import { unquoted } from "../../native/docker/files.js";
import { textOfFile } from "../../registry/build-context.js";
import { contextOf, shownFile } from "../../registry/image.js";
import type { Template } from "../../registry/template.js";
import type { Rule } from "../rule.js";

export const secretValue: Rule = {
  id: "secret-value",
  category: "access",
  severity: "error",
  summary: "A template holds no secret's value, not even in a comment or its build context.",
  why: "Everyone who can read the repository, or its history, has the secret. sandpact masks it in all output.",
  help: "Revoke the secret, remove it, and list its name in brokeredSecrets or secretSlots.",

  *template(template) {
    const { secrets, fields } = template;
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
    yield* inContext(template);
  },
};

/** The first of each file. It shows no excerpt, since the rest of the line may be as secret. */
function* inContext(template: Template): Generator<Fault> {
  const context = contextOf(template);
  if (!context || context instanceof Invalid) return;
  for (const file of context.files) {
    const [secret] = findSecrets(textOfFile(file));
    if (!secret) continue;
    const at = unquoted(shownFile(template, context, file), secret.start);
    yield { at, message: `the build context holds ${secret.kind}` };
  }
}
