import { type Rule, remarksOfKind } from "../rule.js";

export const auditSharedVolume: Rule = {
  id: "audit-shared-volume",
  category: "audit",
  severity: "warning",
  summary: "Logins are not kept in a volume with a fixed name.",
  why: "A volume belongs to the engine, so another project's container can mount it by its name.",
  help: "Put the devcontainerId variable in the volume's name, or let compose name it.",
  native: remarksOfKind("shared-volume"),
};
