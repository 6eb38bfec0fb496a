import { Invalid } from "../../envelope/invalid.js";
import type { Fault } from "../../finding/finding.js";
import { quote, shellWord } from "../../finding/words.js";
import { isInForce } from "../../registry/gate.js";
import { imageOf, namedImageOf } from "../../registry/image.js";
import type { Project } from "../../registry/project.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import type { Spec } from "../../runtimes/spec.js";
import { imageName } from "../../runtimes/support/engine/plan.js";
import { labelOf } from "../../source/tree.js";
import type { Rule } from "../rule.js";

const named = (image: string | undefined) =>
  image === undefined ? "the runtime's default image" : `the image ${JSON.stringify(image)}`;

const isImageAGap = ({ envelope }: Template) =>
  envelope.get("acceptedGaps").value?.some(({ field }) => field === "image");

function howToApprove({ folder }: Template, { tree, config }: Project): string {
  if (folder.builtIn && !config.registries.includes(folder.registry))
    return "You cannot approve a built-in template directly. Extend it in your own templates folder, and gate that template.";
  return `Run \`sandpact gate ${shellWord(labelOf(tree, folder.path))}\`, and have the draft reviewed.`;
}

/** The code that a template's own devcontainer.json boots beside the template's image. */
function extraIn({ ownFile, image }: Spec): string | undefined {
  if (!ownFile || !image) return undefined;
  const other = ownFile.sandboxes.find(
    (each) => !each.image || imageName({ source: each.image }) !== imageName(image),
  );
  if (other) return other.image ? `boots ${quote(other.image)}` : "builds an image";
  if (ownFile.sandboxes.some(({ mountsImage }) => mountsImage)) return "mounts another image";
  const { features } = ownFile.settings as { features?: unknown };
  return Object.keys(features ?? {}).length > 0 ? "adds features to it" : undefined;
}

/** Why the one name that a gate holds would not say what boots. */
function obstacleIn(template: Template, spec?: Spec): Fault | undefined {
  const { fields } = template;
  const since = (key: "runtime" | "baseImage", reason: string, help: string) => ({
    at: fields.get(key).place,
    message: `no gate can approve the image, since ${reason}`,
    help,
  });
  if (namedImageOf(template)?.source.split(":")[0] === "sha256") {
    const help = "Name the image by its repository, with a tag or a digest.";
    return since("baseImage", "a gate names a Dockerfile in that way", help);
  }
  if (!runtimeOf(template)?.needsDevcontainerFile) return undefined;
  if (fields.get("baseImage").isAbsent || isImageAGap(template)) {
    const help =
      "Give that file an `image`, name the same one in baseImage, and accept no gap in it.";
    return since("runtime", "devcontainer.json alone decides it", help);
  }
  const extra = spec && extraIn(spec);
  const help = "A gate names one image. Boot only that one, and name any digest in baseImage too.";
  return extra ? since("runtime", `the dev container ${extra}`, help) : undefined;
}

export const gateImage: Rule = {
  id: "gate-image",
  category: "gate",
  severity: "error",
  locked: true,
  summary: "With gates.images, the newest gate names the template's image.",
  why: "The image is the code that uses the grants, so another image is another thing to trust.",
  help: "Draft the next gate with `sandpact gate`, and have it reviewed.",

  *template(template, { project, today, planned }) {
    const { gate, folder, fields, isMoved } = template;
    if (!project.config.gates.images || folder.archived || !fields.isGiven()) return;
    const at = fields.get("baseImage").place;
    const image = imageOf(template);
    // `--runtime` can drop the image, and then allows only probes.
    if (image === undefined && isMoved) return;

    const help = howToApprove(template, project);
    const obstacle = obstacleIn(template, planned?.spec);
    if (obstacle) {
      yield obstacle;
    } else if (image instanceof Invalid) {
      const message = `no gate can approve the image: ${image.reason}`;
      yield { at, message, help: "Correct baseImage." };
    } else if (!gate) {
      if (image !== undefined) yield { at, message: `no gate approves ${named(image)}`, help };
    } else if (isInForce(gate, today) && gate.header.get("image").value !== image) {
      const approved = gate.header.get("image");
      yield {
        at,
        message: `the newest gate does not approve ${named(image)}`,
        help,
        related: [
          {
            at: approved.place,
            message: approved.isAbsent ? "it names no image" : "the image that it approves",
          },
        ],
      };
    }
  },
};
