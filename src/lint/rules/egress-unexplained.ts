import type { Rule } from "../rule.js";

const SHORTEST_NOTES = 20;

export const egressUnexplained: Rule = {
  id: "egress-unexplained",
  category: "access",
  severity: "error",
  summary: `Egress comes with notes of at least ${SHORTEST_NOTES} characters.`,
  why: "Egress is how data leaves a sandbox. A reviewer cannot weigh it without knowing what it is for.",
  help: "Say in trustEnvelope.notes why the sandbox needs the network.",

  *template({ envelope }) {
    const [allow, notes] = [envelope.get("allowNetworkEgress"), envelope.get("notes")];
    const length = [...(notes.value ?? "").replace(/\s+/g, " ")].length;
    if (!allow.value || notes.isUnreadable || length >= SHORTEST_NOTES) return;
    if (notes.isAbsent) {
      const message = `egress is on, but there are no notes; they need at least ${SHORTEST_NOTES} characters`;
      yield { at: allow.place, message };
    } else {
      const message = `egress is on, but the notes have ${length} of the ${SHORTEST_NOTES} characters needed`;
      yield {
        at: notes.place,
        message,
        related: [{ at: allow.place, message: "egress is turned on here" }],
      };
    }
  },
};
