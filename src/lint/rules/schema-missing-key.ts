import type { Fix } from "../../generated/types.js";
import type { Template } from "../../registry/template.js";
import { setting } from "../fixes.js";
import { problemsOfKind, type Rule } from "../rule.js";

const missingKeys = problemsOfKind("schema-missing-key");

export const schemaMissingKey: Rule = {
  id: "schema-missing-key",
  category: "schema",
  severity: "error",
  locked: true,
  summary: "A template states or inherits every required key.",
  why: "The lifetime, the cost, `allowNetworkEgress` and `capAdd` have no default, so that each is somebody's decision.",
  help: "Add the key.",
  fix: "Adds an empty capAdd, and allowNetworkEgress: false where no host is listed.",
  template: (template) =>
    missingKeys(template).map((fault) => ({ ...fault, fix: closing(fault.subject, template) })),
};

function closing(path: string | undefined, { envelope }: Template): Fix | undefined {
  if (path === "trustEnvelope.capAdd") return setting(path.split("."), []);
  const hosts = envelope.get("allowedEgressDomains");
  const listsNone = hosts.isAbsent || hosts.value?.length === 0;
  const isClosed = path === "trustEnvelope.allowNetworkEgress" && listsNone;
  return isClosed ? setting(path.split("."), false) : undefined;
}
