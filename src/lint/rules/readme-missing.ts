import { startOf } from "../../finding/place.js";
import type { Rule } from "../rule.js";

export const readmeMissing: Rule = {
  id: "readme-missing",
  category: "form",
  severity: "error",
  summary: "A template has a README.md beside it.",
  why: "Whoever picks or reviews a template needs to know what it is for and what it is not fit for.",
  help: "Add a README.md that says when to use the template.",

  *template({ file, fileNames, entries }) {
    const hasReadme = entries.some(
      ({ name, kind }) => kind === "file" && name.toLowerCase() === "readme.md",
    );
    if (fileNames.length > 0 && !hasReadme)
      yield { at: startOf(file), message: "the template has no README.md" };
  },
};
