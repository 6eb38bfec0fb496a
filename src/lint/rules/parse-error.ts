import { problemsOfKind, type Rule } from "../rule.js";

export const parseError: Rule = {
  id: "parse-error",
  category: "form",
  severity: "error",
  locked: true,
  summary: "A template is one well-formed YAML or JSON document, within the size limits.",
  why: "Nothing can be said of a file that cannot be read, so skipping it would pass it unseen.",
  help: "Correct the syntax here.",
  template: problemsOfKind("parse-error"),
};
