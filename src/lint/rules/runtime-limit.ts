import { LIMIT_NAMES, type Limits } from "../../envelope/envelope.js";
import { fixedSizeOf, runtimeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const runtimeLimit: Rule = {
  id: "runtime-limit",
  category: "form",
  severity: "error",
  summary: "The size and lifetime are ones that the runtime accepts.",
  why: "The provider would refuse the sandbox or give it another size, and only when somebody needs it. E2B's `base` always has 2 vCPUs and 512 MiB.",
  help: "Choose a value that the runtime accepts, or another runtime.",
  yieldsTo: ["policy-limit"],

  *template(template) {
    const { fields } = template;
    // A template that --runtime moved never chose this image, and its plan shows the size that it gets.
    const fixed = template.isMoved ? undefined : fixedSizeOf(template);
    const size: Limits = fixed?.size ?? {};
    for (const name of LIMIT_NAMES) {
      const limit = fields.get("compute").get(name);
      if (!limit.isGiven()) continue;
      const accepted = runtimeOf(template)?.accepts?.[name];
      const fault = (expected: string) => ({
        at: limit.place,
        subject: `limit:${name}`,
        message: `on ${fields.get("runtime").value}, ${name} must be ${expected}, not ${limit.value}`,
      });
      if (fixed && (size[name] ?? limit.value) !== limit.value) {
        yield {
          ...fault(`${size[name]}, which the image ${fixed.image} always has`),
          help: `Ask for ${size[name]}, or build an image of the size that you need and name it in baseImage.`,
        };
      } else if (accepted && !accepted.test(limit.value)) yield fault(accepted.description);
    }
  },
};
