import { quote } from "../../finding/words.js";
import { setting } from "../fixes.js";
import type { Rule } from "../rule.js";

export const idMismatch: Rule = {
  id: "id-mismatch",
  category: "form",
  severity: "error",
  summary: "A template's id equals its folder's name.",
  why: "Commands, `extends` and gates all find a template by its folder, so another id would mislead a reader.",
  help: "Change the id, or rename the folder.",
  fix: "Sets the id to the folder's name.",

  *template({ fields, folder }) {
    const id = fields.get("id");
    if (!id.isGiven() || id.value === folder.id) return;
    yield {
      at: id.place,
      subject: id.value,
      message: `the id ${quote(id.value)} is not its folder's name, ${quote(folder.id)}`,
      fix: setting(["id"], folder.id),
    };
  },
};
