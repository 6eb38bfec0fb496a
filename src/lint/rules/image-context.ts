import { Invalid } from "../../envelope/invalid.js";
import { contextOf } from "../../registry/image.js";
import type { Rule } from "../rule.js";

export const imageContext: Rule = {
  id: "image-context",
  category: "form",
  severity: "error",
  locked: true,
  summary:
    "A Dockerfile is in its template's folder, and all of that folder can be sent to a build.",
  why: "The folder's digest names the image, so a file from elsewhere could change it with no change for anyone to review.",
  help: "Keep the Dockerfile and what it copies in the template's folder, as plain files that git does not ignore.",

  *template(template) {
    const context = contextOf(template);
    if (!(context instanceof Invalid)) return;
    const { place, value } = template.fields.get("baseImage").get("dockerfile");
    yield { at: place, subject: value, message: context.reason };
  },
};
