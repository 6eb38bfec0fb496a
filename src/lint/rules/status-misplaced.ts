import type { Rule } from "../rule.js";

export const statusMisplaced: Rule = {
  id: "status-misplaced",
  category: "form",
  severity: "error",
  summary: "Active templates are outside archive/, and all others are inside it.",
  why: "Being in archive/ is what stops a template from being used, so its status must say the same.",
  help: "Move the folder, or change the status.",

  *template({ fields, folder }) {
    const status = fields.get("status");
    if (!status.isGiven() || (status.value !== "active") === folder.archived) return;
    const where = folder.archived ? "inside" : "outside";
    yield {
      at: status.place,
      subject: status.value,
      message: `the status is ${status.value}, but the template is ${where} archive/`,
    };
  },
};
