import { unreadableParts } from "../../registry/requests.js";
import type { Rule } from "../rule.js";

export const requestInvalidEntry: Rule = {
  id: "request-invalid-entry",
  category: "access",
  severity: "error",
  locked: true,
  summary: "Each request rule has one exact host, HTTP methods, and unambiguous paths.",
  why: "An ambiguous rule allows more or less than its reviewer saw, and servers disagree on what an odd path means.",
  help: "Name one host, list each method, and start each path with /. A path has no query, and may end in /**.",
  yieldsTo: ["secret-value"],

  *template({ requests }) {
    for (const { site, methods, paths } of requests)
      yield* unreadableParts([site, ...methods, ...paths]);
  },
};
