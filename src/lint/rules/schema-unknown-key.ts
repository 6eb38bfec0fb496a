import { problemsOfKind, type Rule } from "../rule.js";

export const schemaUnknownKey: Rule = {
  id: "schema-unknown-key",
  category: "schema",
  severity: "error",
  locked: true,
  summary: "Every key is one that the template format has, in its right place.",
  why: "A misspelt or misplaced restriction looks like protection and gives none.",
  help: "Correct the key. Keys of your own start with x- and go at the top level.",
  fix: "Renames a key that differs from a known one only in case, hyphens or underscores.",
  yieldsTo: ["secret-value"],
  template: problemsOfKind("schema-unknown-key"),
};
