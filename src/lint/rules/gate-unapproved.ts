import { listed, shellWord } from "../../finding/words.js";
import { unapproved } from "../../registry/approval.js";
import { isInForce } from "../../registry/gate.js";
import { labelOf } from "../../source/tree.js";
import { byPlace, namesOf } from "../by-place.js";
import { forbiddenAmong } from "../ceilings.js";
import type { Rule } from "../rule.js";

export const gateUnapproved: Rule = {
  id: "gate-unapproved",
  category: "gate",
  severity: "error",
  locked: true,
  summary: "The newest trust gate approves each of the template's grants.",
  why: "A gate is an approval file that CODEOWNERS can protect, so no sandbox gains access without the right people reviewing it.",
  help: "Draft a gate with `sandpact gate TEMPLATE`, and have it reviewed.",
  // No gate should be drafted for these.
  yieldsTo: [
    "broker-gap",
    "capability-forbidden",
    "egress-everything",
    "egress-local-target",
    "mount-forbidden",
    "secret-value",
  ],

  *template(template, { project, today }) {
    const { gate, folder } = template;
    // A gate that is not in force is the one fault, and has its own finding.
    if (folder.archived || (gate && !isInForce(gate, today))) return;
    const lacking = unapproved(template, today);
    const forbidden = new Set(
      [...forbiddenAmong(lacking, project.config)].flatMap(({ grants }) => grants),
    );
    for (const { at, grants } of byPlace(lacking)) {
      const start = grants.some((grant) => forbidden.has(grant))
        ? "A gate does not lift the policy, which forbids this. Once the policy allows it, run"
        : "Run";
      const lack = gate ? "the newest gate does not approve" : "no gate approves";
      yield {
        at,
        grants,
        message: `${lack} ${listed(namesOf(grants))}`,
        help: `${start} \`sandpact gate ${shellWord(labelOf(project.tree, folder.path))}\`, and have the draft reviewed.`,
        related: gate ? [{ at: gate.header.get("grants").key, message: "the newest gate" }] : [],
      };
    }
  },
};
