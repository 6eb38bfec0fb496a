import { problemsOfKind, type Rule } from "../rule.js";

export const parseDuplicateKey: Rule = {
  id: "parse-duplicate-key",
  category: "form",
  severity: "error",
  locked: true,
  summary: "A key is given once in a map, in JSON too.",
  why: "Parsers disagree on which of the two wins, so a reviewer may read one value while a tool uses the other.",
  help: "Keep one of the two.",
  template: problemsOfKind("parse-duplicate-key"),
};
