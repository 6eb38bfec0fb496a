import type { Rule } from "../rule.js";

export const extendsInvalid: Rule = {
  id: "extends-invalid",
  category: "form",
  severity: "error",
  locked: true,
  summary:
    "`extends` names a template that exists, can be read, is not archived and does not form a cycle.",
  why: "Without its parent, nobody can tell what a template grants.",
  help: "Extend an active template of this project, or a built-in one.",
  template: ({ parentFault }) => (parentFault ? [parentFault] : []),
};
