import { formatGrant } from "../../envelope/grant.js";
import type { Place } from "../../finding/place.js";
import type { Template } from "../../registry/template.js";
import type { Promised } from "../../runtimes/planned.js";
import { forbidderOf } from "../ceilings.js";
import type { Rule } from "../rule.js";

export const runtimeUnsupported: Rule = {
  id: "runtime-unsupported",
  category: "gap",
  severity: "error",
  locked: true,
  summary:
    "The runtime can enforce every field of the template, or the field is listed in `acceptedGaps`.",
  why: "If a provider silently ignores a field, the sandbox that runs differs from the one that was reviewed.",
  help: "Change the field or the runtime, or list the field in acceptedGaps with a reason; that needs a gate.",
  yieldsTo: [
    "egress-everything",
    "egress-local-target",
    "mount-forbidden",
    "capability-forbidden",
    "devcontainer-drift",
  ],

  *template(template, { planned, project }) {
    const runtime = template.fields.get("runtime").value;
    for (const promise of planned?.promises ?? []) {
      if (promise.status !== "unsupported" || promise.accepted) continue;
      const message = `${promise.field} is unsupported on ${runtime}: ${promise.reason}`;
      const isForbidden =
        forbidderOf({ kind: "gap", name: promise.field }, project.config) !== undefined;
      yield {
        at: promise.at ?? placeOf(promise, template),
        subject: `gap:${promise.field}`,
        message,
        help: helpFor(promise, isForbidden),
      };
    }
  },
};

function helpFor({ field }: Promised, isForbidden = false): string | undefined {
  if (field === "brokering")
    return "Use a runtime that brokers it, or move the name to secretSlots, where the sandbox can read it; that needs a gate.";
  if (isForbidden)
    return "Change the field or the runtime: the policy lets no template accept this gap.";
  if (field === "setup")
    return "Change the runtime, or list setup in acceptedGaps, which gives set-up's hosts to the command too; that needs a gate.";
  return field === "requests"
    ? "Change the runtime, or list requests in acceptedGaps, which allows the whole hosts; that needs a gate."
    : undefined;
}

function placeOf({ field, cause }: Promised, { fields, envelope, requested }: Template): Place {
  const causeName = cause && formatGrant(cause);
  const granted = requested.find(({ grant }) => formatGrant(grant) === causeName);
  const compute = fields.get("compute");
  const setup = fields.get("setup");
  const allowlist = envelope.get("allowedEgressDomains");
  const written = new Map<string, { place: Place; isAbsent: boolean }>([
    ["image", fields.get("baseImage")],
    ["egress", { place: allowlist.key, isAbsent: allowlist.isAbsent }],
    ["requests", envelope.get("allowedRequests")],
    ["brokering", envelope.get("brokeredSecrets")],
    ["setup", { place: setup.key, isAbsent: setup.isAbsent }],
    ["timeout", compute.get("timeoutSeconds")],
    ["disk", compute.get("diskMb")],
    ["processes", compute.get("maxProcesses")],
  ]).get(field);
  return (
    granted?.at ?? (written && !written.isAbsent ? written.place : fields.get("runtime").place)
  );
}
