import { type Rule, remarksOfKind } from "../rule.js";

export const auditImageGrants: Rule = {
  id: "audit-image-grants",
  category: "audit",
  severity: "warning",
  summary: "No dev container uses an official image that is known to add grants.",
  why: "An image's `devcontainer.metadata` label is merged like config, and cannot be read offline.",
  help: "Read the image's devcontainer.metadata label with `docker image inspect`, or use a plainer image.",
  native: remarksOfKind("image-grants"),
};
