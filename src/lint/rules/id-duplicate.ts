import { quote } from "../../finding/words.js";
import type { TemplateFolder } from "../../registry/layout.js";
import { readTemplate } from "../../registry/read-template.js";
import type { Rule } from "../rule.js";

export const idDuplicate: Rule = {
  id: "id-duplicate",
  category: "form",
  severity: "error",
  summary: "A template's id is unique in its project, including archived and shared templates.",
  why: "Otherwise a command or an `extends` that uses the id could mean either template.",
  help: "Rename or remove one of the two.",

  // Every holder of the id yields the same faults, so they show once, whichever is validated.
  *template({ folder: { id } }, { project }) {
    const [first, ...others] = project.named(id);
    const placeOf = (folder: TemplateFolder) =>
      readTemplate(project.tree, folder).fields.get("id").place;
    for (const other of others) {
      const related = first ? [{ at: placeOf(first), message: "also used here" }] : [];
      yield {
        at: placeOf(other),
        subject: id,
        message: `the id ${quote(id)} is used twice`,
        related,
        ...(first?.shared &&
          !other.shared && {
            help: "Rename yours. To build on the shared one, name it in `extends`.",
          }),
      };
    }
  },
};
