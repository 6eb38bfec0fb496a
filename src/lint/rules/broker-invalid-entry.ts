import { unreadableParts } from "../../registry/requests.js";
import type { Rule } from "../rule.js";

export const brokerInvalidEntry: Rule = {
  id: "broker-invalid-entry",
  category: "access",
  severity: "error",
  locked: true,
  summary:
    "A brokered secret has exact hosts, a header that can carry it, and a `username` exactly when its scheme is `basic`.",
  why: "A secret must go only where its reviewer saw it go, and in the form that the host expects.",
  help: "List each host by its exact name, and if needed give a header's name, such as x-api-key.",
  yieldsTo: ["secret-value"],

  *template({ brokered }) {
    for (const { field, name, sites, header, scheme } of brokered) {
      yield* unreadableParts([...sites, header]);
      const [written, username] = [field.get("scheme"), field.get("username")];
      if (scheme === "basic" && username.isAbsent) {
        yield {
          at: written.place,
          subject: name.value,
          message: `${name.value} has the scheme basic, but no username`,
          help: "Add the username that the host expects; the secret is its password.",
        };
      } else if (scheme !== "basic" && !written.isUnreadable && username.isGiven()) {
        yield {
          at: username.place,
          subject: name.value,
          message: `${name.value} has a username, which the scheme ${scheme} does not send`,
          help: "Set scheme to basic, or remove the username.",
        };
      }
    }
  },
};
