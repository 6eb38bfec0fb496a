import { Invalid } from "../../envelope/invalid.js";
import { shellWord } from "../../finding/words.js";
import { isInForce } from "../../registry/gate.js";
import { imageOf } from "../../registry/image.js";
import type { Project } from "../../registry/project.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { labelOf } from "../../source/tree.js";
import type { Rule } from "../rule.js";

const named = (image: string | undefined) =>
  image === undefined ? "the runtime's default image" : `the image ${JSON.stringify(image)}`;

const isImageAGap = ({ envelope }: Template) =>
  envelope.get("acceptedGaps").value?.some(({ field }) => field === "image");

function howToApprove({ folder }: Template, { tree, config }: Project): string {
  if (folder.builtIn && !config.registries.includes(folder.registry))
    return "A built-in template takes no gate of yours. Extend it in your own registry, and gate that template.";
  return `Run \`sandpact gate ${shellWord(labelOf(tree, folder.path))}\`, and have the draft reviewed.`;
}

export const gateImage: Rule = {
  id: "gate-image",
  category: "gate",
  severity: "error",
  locked: true,
  summary: "With gates.images, the newest gate names the template's image.",
  why: "The image is the code that uses the grants, so another image is another thing to trust.",
  help: "Draft the next gate with `sandpact gate`, and have it reviewed.",

  *template(template, { project, today }) {
    const { gate, folder, fields, isMoved } = template;
    if (!project.gatePolicyOf(folder).images || folder.archived || !fields.isGiven()) return;
    const at = fields.get("baseImage").place;
    const image = imageOf(template);
    // `--runtime` can drop the image, and then allows only probes.
    if (image === undefined && isMoved) return;

    const help = howToApprove(template, project);
    if (image instanceof Invalid) {
      yield {
        at,
        message: `no gate can approve the image: ${image.reason}`,
        help: "Correct baseImage.",
      };
    } else if (
      runtimeOf(template)?.needsDevcontainerFile &&
      (image === undefined || isImageAGap(template))
    ) {
      yield {
        at: fields.get("runtime").place,
        message: "no gate can approve the image, since devcontainer.json alone decides it",
        help: "Give that file an `image`, name the same one in baseImage, and accept no gap in it.",
      };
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
