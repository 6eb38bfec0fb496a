import { grantFault, isParentFolder } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditParentMount: Rule = {
  id: "audit-parent-mount",
  category: "audit",
  severity: "warning",
  summary: "No container mounts the folder above its repository.",
  why: "That folder holds the other repositories, and is the home folder if the repository was cloned directly into it.",
  help: "Mount the repository alone.",

  native: (sandbox) =>
    sandbox.granted
      .filter(({ grant }) => grant.kind === "mount" && isParentFolder(grant.path))
      .map((each) => grantFault(sandbox, each, "mounts the repository's parent folder")),
};
