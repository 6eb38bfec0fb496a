import { problemsOfKind, type Rule } from "../rule.js";

export const parseError: Rule = {
  id: "parse-error",
  category: "form",
  severity: "error",
  locked: true,
  summary: "A template is one well-formed YAML or JSON document, within the size limits.",
  why: "A file that cannot be read cannot be checked, and skipping it would let it pass silently.",
  help: "Correct the syntax here.",
  template: problemsOfKind("parse-error"),
};
