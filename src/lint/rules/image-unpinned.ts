import { Invalid } from "../../envelope/invalid.js";
import type { Fault } from "../../finding/finding.js";
import type { Place } from "../../finding/place.js";
import { quote } from "../../finding/words.js";
import { imagesIn } from "../../native/docker/dockerfile.js";
import type { BuildContext } from "../../registry/build-context.js";
import { contextOf, namedImageOf, shownFile } from "../../registry/image.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

const PINNED = /@sha256:[\da-f]{64}$/;

export const imageUnpinned: Rule = {
  id: "image-unpinned",
  category: "form",
  severity: "warning",
  summary: "A container image is pinned by its digest.",
  why: "Whoever controls a tag can change what it points to, with no change here for anyone to review.",
  help: "Add baseImage.digest.",

  *template(template) {
    const context = contextOf(template);
    if (context && !(context instanceof Invalid)) yield* inDockerfile(template, context);
    const image = namedImageOf(template);
    if (!image || runtimeOf(template)?.imageKind !== "container") return;
    const { source, tag, digest } = image;
    if (digest || PINNED.test(source)) return;
    const at = template.fields.get("baseImage").get("source").place;
    yield unpinned(tag ? `${source}:${tag}` : source, at);
  },
};

function* inDockerfile(template: Template, context: BuildContext): Generator<Fault> {
  const file = shownFile(template, context, context.dockerfile);
  const help = "Add @sha256: and the image's digest to its name.";
  for (const { name, offset } of imagesIn(file.text))
    if (!PINNED.test(name)) yield { ...unpinned(name, { file, start: offset, end: offset }), help };
}

function unpinned(subject: string, at: Place): Fault {
  return { at, subject, message: `the image ${quote(subject)} is not pinned by a digest` };
}
