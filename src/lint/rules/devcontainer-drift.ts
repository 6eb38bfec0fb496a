import { Bound } from "../../envelope/bound.js";
import { excess, LIMIT_NAMES } from "../../envelope/envelope.js";
import type { Grant } from "../../envelope/grant.js";
import type { Place } from "../../finding/place.js";
import { listed } from "../../finding/words.js";
import type { NativeGrant, NativeSandbox } from "../../native/sandbox.js";
import { grantsTo, readBootedFile, readInlineCopy } from "../../native/template-devcontainer.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { isInherited, type Template } from "../../registry/template.js";
import { envelopeOf, runtimeOf } from "../../runtimes/planned.js";
import { byPlace, namesOf } from "../by-place.js";
import type { Rule, RuleFault } from "../rule.js";

export const devcontainerDrift: Rule = {
  id: "devcontainer-drift",
  category: "access",
  severity: "error",
  summary:
    "A template's devcontainer.json grants nothing beyond the template's `trustEnvelope`, even to a sidecar.",
  why: "The gate approves `trustEnvelope`, but the sandbox is started from devcontainer.json. Access that only that file grants was never reviewed.",
  help: "Remove it from the dev container, or state it in the template and have it approved.",
  yieldsTo: ["devcontainer-missing"],

  *template(template) {
    // Against an envelope that cannot be read, every grant would look like drift.
    if (!runtimeOf(template)?.needsDevcontainerFile || !template.envelope.isGiven()) return;
    const copies = [
      ["the dev container", readBootedFile(template)],
      ["the inline devcontainerJson", readInlineCopy(template)],
    ] as const;
    for (const [what, file] of copies) {
      if (!file) continue;
      const related = [{ at: template.envelope.key, message: "this envelope cannot be checked" }];
      yield* file.problems.map((problem) => ({ help: "Correct the file.", ...problem, related }));
      for (const sandbox of file.sandboxes) yield* drift(what, sandbox, template);
    }
  },
};

function* drift(what: string, sandbox: NativeSandbox, template: Template): Iterable<RuleFault> {
  const granted = grantsTo(sandbox);
  const { grants, limits } = envelopeOf(template);
  // The plan reports a limit that the file does not set, and the size of a sidecar.
  const set = LIMIT_NAMES.filter(
    (name) => !sandbox.isSidecar && sandbox.limits[name] !== undefined,
  );
  const found = excess(
    { grants: grantsOf(granted), limits: sandbox.limits },
    { grants, limits: Object.fromEntries(set.map((name) => [name, limits?.[name]])) },
  );
  const beyond = new Set(found.flatMap((item) => (item.kind === "grant" ? item.grant : [])));
  // An accepted gap lets a grant through, but not one that the caller has asked to close.
  const requested = new Bound(grantsOf(template.requested));
  const drifted = granted.filter(
    ({ grant }) =>
      beyond.has(grant) ||
      (!requested.covers(grant) && isSetByCaller(declaredAt(grant, template), template)),
  );

  const capabilities = drifted.filter(({ grant }) => grant.kind === "cap");
  for (const { first, grants } of byPlace(capabilities))
    yield grantFault(what, sandbox, first, grants, template);
  for (const each of drifted.filter(({ grant }) => grant.kind !== "cap"))
    yield grantFault(what, sandbox, each, [each.grant], template);

  for (const item of found.filter((each) => each.kind === "limit")) {
    const { place } = template.fields.get("compute").get(item.name);
    yield {
      at: sandbox.at,
      subject: `limit:${item.name}`,
      message: `${what} sets ${item.name} to ${item.has}, above the template's ${item.allowed}`,
      related: [{ at: place, message: "the template's limit" }],
    };
  }
}

function isSetByCaller(at: Place, template: Template): boolean {
  return at.file !== template.file && !isInherited(template, at);
}

function grantFault(
  what: string,
  sandbox: NativeSandbox,
  { grant, at, cause, byDefault }: NativeGrant,
  grants: readonly Grant[],
  template: Template,
): RuleFault {
  const ignoresList =
    grant.kind === "egress" && template.egress.length + template.requests.length > 0;
  const consequence = ignoresList ? ", so nothing enforces the template's allowlist" : "";
  return {
    at,
    grants,
    message: `${what} grants ${listed(namesOf(grants))} ${cause}${consequence}`,
    help: helpFor(grant, sandbox, byDefault),
    related: [{ at: declaredAt(grant, template), message: "the template allows less" }],
  };
}

/** How to close what the engine grants unasked, and how a template states it. */
const DEFAULTS: Partial<Record<Grant["kind"], Record<"single" | "compose" | "state", string>>> = {
  cap: {
    single: "Add --cap-drop=ALL to runArgs",
    compose: "Give the service cap_drop: [ALL]",
    state: "the default capabilities with capDrop: []",
  },
  egress: {
    single: "Add --network=none to runArgs",
    compose: "Put the service on an internal network",
    state: "open egress: the format has no allowlist",
  },
  root: {
    single: "Set containerUser",
    compose: "Give the service a user",
    state: "allowRoot: true",
  },
};

function helpFor({ kind }: Grant, { name }: NativeSandbox, byDefault = false): string | undefined {
  if (kind === "host") return "Remove it from the dev container: no template can state it.";
  if (kind === "unresolved") return "Replace it with something that can be read offline.";
  const ways = byDefault ? DEFAULTS[kind] : undefined;
  return ways && `${name === undefined ? ways.single : ways.compose}, or state ${ways.state}.`;
}

/** The field that would have to state the grant, or the envelope where that field is left out. */
function declaredAt(grant: Grant, { envelope, egress, requests }: Template): Place {
  switch (grant.kind) {
    case "egress":
      if (egress.length > 0) return envelope.get("allowedEgressDomains").key;
      return envelope.get(requests.length > 0 ? "allowedRequests" : "allowNetworkEgress").key;
    case "mount":
      return envelope.get(grant.mode === "ro" ? "readOnlyMounts" : "writableMounts").key;
    case "ingress":
      return envelope.get("ingressPorts").key;
    case "secret":
      return envelope.get("secretSlots").key;
    case "cap":
      return envelope.get("capAdd").key;
    case "root":
      return envelope.get("allowRoot").key;
    default:
      return envelope.key;
  }
}
