import { problemsOfKind, type Rule } from "../rule.js";

export const schemaInvalidValue: Rule = {
  id: "schema-invalid-value",
  category: "schema",
  severity: "error",
  locked: true,
  summary: "Every value has the type, range and form that its key takes.",
  why: "A value such as `2GB` or `0` means different things to different providers, among them no limit at all.",
  help: "Correct the value.",
  yieldsTo: ["secret-value"],
  template: problemsOfKind("schema-invalid-value"),
};
