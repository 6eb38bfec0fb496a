import { posix } from "node:path";
import type { Field, Given } from "../document/field.js";
import { ALL, CAPABILITIES, capabilityName, defaultsKept } from "../envelope/capabilities.js";
import { type Grant, parseGrant } from "../envelope/grant.js";
import { type HostPath, parseHostPath } from "../envelope/host-path.js";
import { Invalid } from "../envelope/invalid.js";
import { targetOf } from "../envelope/request.js";
import { ANYWHERE, parseTarget, type Target } from "../envelope/target.js";
import type { Place } from "../finding/place.js";
import type { MountEntry, PlanField, TemplateFile, TrustEnvelope } from "../generated/types.js";
import type { Granted } from "./listed-grants.js";
import {
  type BrokerEntry,
  brokerGrants,
  type RequestEntry,
  readBrokered,
  readRequests,
  requestGrants,
  valid,
} from "./requests.js";

export const GUEST_HOME = "/home/sandbox";
const GUEST_WORKSPACE = "/workspace";

export interface EgressEntry<T = Target | Invalid> {
  readonly field: Given<string>;
  readonly target: T;
}

export interface DeclaredMount {
  readonly list: "readOnlyMounts" | "writableMounts";
  readonly host: Given<string>;
  readonly guest: Field<string>;
  readonly readOnly: Field<boolean>;
  readonly path: HostPath | Invalid;
  /** Undefined when it is missing, or is not an absolute path. */
  readonly guestPath?: string;
  readonly mode: "ro" | "rw";
}

/** A template's entries that grant something, parsed once for every rule and plan. */
export interface Access {
  readonly egress: readonly EgressEntry[];
  readonly setupEgress: readonly EgressEntry[];
  readonly requests: readonly RequestEntry[];
  readonly brokered: readonly BrokerEntry[];
  readonly mounts: readonly DeclaredMount[];
  /** What the template asks of its runtime. An entry that cannot be read, or is switched off, asks nothing. */
  readonly requested: readonly Granted[];
  /** That, with the accepted gaps and all that they let through. */
  readonly granted: readonly Granted[];
}

export function readAccess(fields: Field<TemplateFile>): Access {
  const envelope = fields.get("trustEnvelope");
  const egress = readTargets(envelope.get("allowedEgressDomains"));
  const setupEgress = readTargets(fields.get("setup").get("allowedEgressDomains"));
  const forSetup = targetGrants("setup", setupEgress);
  const mounts = (["readOnlyMounts", "writableMounts"] as const).flatMap((list) =>
    envelope
      .get(list)
      .items()
      .flatMap((item) => readMount(item, list)),
  );
  const [requests, brokered] = [readRequests(envelope), readBrokered(envelope)];
  const requestsOn = envelope.get("allowNetworkEgress").value ? requests : [];
  const allowRoot = envelope.get("allowRoot");
  const requested: Granted[] = [
    ...egressGrants(envelope, egress),
    ...requestsOn.flatMap(requestGrants),
    ...namedGrants("ingress", envelope.get("ingressPorts").givenItems()),
    ...(envelope.get("allowHostMounts").value ? mounts.flatMap(mountGrant) : []),
    ...namedGrants("secret", envelope.get("secretSlots").givenItems()),
    ...brokered.flatMap(brokerGrants),
    ...capabilityGrants(envelope),
    ...(allowRoot.value ? [{ grant: { kind: "root" } as const, at: allowRoot.place }] : []),
    ...forSetup,
    ...toolGrants(fields),
  ];
  const granted = [...requested, ...gapGrants(envelope, requestsOn, forSetup)];
  return { egress, setupEgress, requests, brokered, mounts, requested, granted };
}

export function readTargets(list: Field<string[]>): EgressEntry[] {
  return list.givenItems().map((field) => ({ field, target: parseTarget(field.value) }));
}

function targetGrants(kind: "egress" | "setup", entries: readonly EgressEntry[]): Granted[] {
  return entries.flatMap(({ field, target }) =>
    target instanceof Invalid ? [] : [{ grant: { kind, target }, at: field.place }],
  );
}

function toolGrants(fields: Field<TemplateFile>): Granted[] {
  return fields
    .get("preinstalledTools")
    .items()
    .filter((tool) => tool.get("fromHost").value)
    .flatMap((tool) => {
      const name = tool.get("name");
      const grant = parseGrant(`tool:${name.value ?? ""}`);
      return grant instanceof Invalid ? [] : [{ grant, at: name.place }];
    });
}

function namedGrants(
  kind: "ingress" | "secret" | "gap",
  items: readonly Given<string | number>[],
): Granted[] {
  return items.map(({ value, place }) => ({ grant: { kind, name: String(value) }, at: place }));
}

function egressGrants(envelope: Field<TrustEnvelope>, entries: readonly EgressEntry[]): Granted[] {
  const allow = envelope.get("allowNetworkEgress");
  if (!allow.value) return [];
  const lists = [envelope.get("allowedEgressDomains"), envelope.get("allowedRequests")];
  if (lists.every((each) => !each.isUnreadable && each.items().length === 0)) {
    const at = lists.find((each) => !each.isAbsent)?.key ?? allow.place;
    return [{ grant: { kind: "egress", target: ANYWHERE }, at }];
  }
  return targetGrants("egress", entries);
}

function readMount(item: Field<MountEntry>, list: DeclaredMount["list"]): DeclaredMount[] {
  const isOnePath = item.node?.kind === "scalar";
  const host = isOnePath ? (item as Field<string>) : item.get("hostPath");
  if (!host.isGiven()) return [];
  const guest = isOnePath ? host : item.get("containerPath");
  const readOnly = item.get("readOnly");
  const path = parseHostPath(host.value);
  // Where the list and the flag disagree, the wider of the two is what gets judged.
  const mode = list === "writableMounts" || readOnly.value === false ? "rw" : "ro";
  const guestPath = isOnePath ? defaultGuestPath(path) : absolutePath(guest.value);
  return [{ list, host, guest, readOnly, path, guestPath, mode }];
}

function defaultGuestPath(path: HostPath | Invalid): string | undefined {
  if (path instanceof Invalid || path.up > 0) return undefined;
  return posix.join(
    { "/": "/", "~": GUEST_HOME, ".": GUEST_WORKSPACE }[path.base],
    ...path.segments,
  );
}

function absolutePath(text: string | undefined): string | undefined {
  return text?.startsWith("/") && !/[$\p{Cc}]/u.test(text) ? posix.resolve(text) : undefined;
}

function mountGrant({ path, mode, host }: DeclaredMount): Granted[] {
  return path instanceof Invalid ? [] : [{ grant: { kind: "mount", mode, path }, at: host.place }];
}

function capabilityGrants(envelope: Field<TrustEnvelope>): Granted[] {
  const grantsAt = (at: Place, names: readonly string[]) =>
    names.map((name): Granted => ({ grant: { kind: "cap", name }, at }));
  const drop = envelope.get("capDrop");
  // An unknown name may be a misspelt ALL. It is reported, and nothing is concluded from it.
  const dropped = (drop.value ?? [ALL]).map((spelling) => capabilityName(spelling) ?? ALL);
  const added = envelope
    .get("capAdd")
    .givenItems()
    .flatMap(({ value, place }) => {
      const name = capabilityName(value);
      return name ? grantsAt(place, name === ALL ? CAPABILITIES : [name]) : [];
    });
  return [...grantsAt(drop.key, defaultsKept(dropped)), ...added];
}

function gapGrants(
  envelope: Field<TrustEnvelope>,
  requests: readonly RequestEntry[],
  forSetup: readonly Granted[],
): Granted[] {
  const letThrough: Partial<Record<PlanField, Grant[]>> = {
    egress: [{ kind: "egress", target: ANYWHERE }],
    root: [{ kind: "root" }],
    setup: forSetup.flatMap(({ grant }) =>
      grant.kind === "setup" ? { kind: "egress", target: grant.target } : [],
    ),
    requests: valid(requests.map(({ site }) => site)).map(({ value }) => ({
      kind: "egress",
      target: targetOf(value),
    })),
  };
  const fields = envelope
    .get("acceptedGaps")
    .items()
    .map((gap) => gap.get("field"))
    .filter((field) => field.isGiven());
  return fields.flatMap((field) => [
    ...namedGrants("gap", [field]),
    ...(letThrough[field.value] ?? []).map((grant) => ({ grant, at: field.place })),
  ]);
}
