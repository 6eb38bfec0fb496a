import { hasExpired } from "../../registry/gate.js";
import type { Rule } from "../rule.js";

export const gateExpired: Rule = {
  id: "gate-expired",
  category: "gate",
  severity: "error",
  locked: true,
  summary: "The newest gate has not expired.",
  why: "The approver limited the approval in time, so that the grants are looked at again.",
  help: "Draft the next gate with `sandpact gate`, and have it reviewed.",
  yieldsTo: ["gate-invalid"],

  *template({ gate, folder }, { today }) {
    const expires = gate?.header.get("expires");
    if (expires && !folder.archived && hasExpired(expires.value, today)) {
      yield { at: expires.place, message: `the gate expired on ${expires.value}` };
    }
  },
};
