import type { Rule } from "../rule.js";

export const gateInvalid: Rule = {
  id: "gate-invalid",
  category: "gate",
  severity: "error",
  locked: true,
  summary:
    "The newest gate can be read, has an approver, a date and a reason, and names this template and runtime. Its date is not in the future, or after its expiry. With gates.signers, its approver has signed it.",
  why: "Otherwise it is a draft, or an approval of something else. sandpact never falls back to an older gate.",
  help: "Complete the gate, or draft the next one with `sandpact gate`.",
  template: ({ gate, folder }) => (gate && !folder.archived ? gate.faults : []),
};
