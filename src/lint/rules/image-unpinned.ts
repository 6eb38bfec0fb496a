import { quote } from "../../finding/words.js";
import { runtimeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const imageUnpinned: Rule = {
  id: "image-unpinned",
  category: "form",
  severity: "warning",
  summary: "A container image is pinned by its digest.",
  why: "Whoever controls a tag can change what it points to, with no change here for anyone to review.",
  help: "Add baseImage.digest.",

  *template(template) {
    const image = template.fields.get("baseImage");
    if (runtimeOf(template)?.imageKind !== "container" || !image.isGiven()) return;
    const { source, tag, digest } = image.value;
    if (!source || digest || /@sha256:[\da-f]{64}$/.test(source)) return;
    const subject = tag ? `${source}:${tag}` : source;
    yield {
      at: image.get("source").place,
      subject,
      message: `the image ${quote(subject)} is not pinned by a digest`,
    };
  },
};
