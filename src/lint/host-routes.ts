import { FORBIDDEN_CAPABILITIES } from "../envelope/capabilities.js";
import type { HostPath } from "../envelope/host-path.js";
import { exposedByMount } from "../envelope/sensitive-paths.js";
import { placeKey } from "../finding/place.js";
import type { NativeGrant, NativeSandbox } from "../native/sandbox.js";
import { byPlace } from "./by-place.js";
import type { RuleFault } from "./rule.js";

export function hostGrants({ granted }: NativeSandbox, ...names: string[]): NativeGrant[] {
  return granted.filter(({ grant }) => grant.kind === "host" && names.includes(grant.name));
}

export function hostNamespaces(sandbox: NativeSandbox): NativeGrant[] {
  return hostGrants(sandbox, "pid", "network", "ipc", "userns");
}

/** Without those that come with privileged mode or an engine's socket, which say it all. */
export function notImplied(sandbox: NativeSandbox, granted: NativeGrant[]): NativeGrant[] {
  const worst = hostGrants(sandbox, "privileged", "engine-socket").map(({ at }) => placeKey(at));
  return granted.filter(({ at }) => !worst.includes(placeKey(at)));
}

function forbiddenCapabilities(sandbox: NativeSandbox): NativeGrant[] {
  const forbidden = sandbox.granted.filter(
    ({ grant }) => grant.kind === "cap" && FORBIDDEN_CAPABILITIES.has(grant.name),
  );
  return notImplied(sandbox, forbidden);
}

/** NET_ADMIN over the container's own network, as a firewall inside it needs, and not as part of ALL. */
export function firewallCapability(sandbox: NativeSandbox): NativeGrant[] {
  if (hostGrants(sandbox, "network").length > 0) return [];
  return byPlace(forbiddenCapabilities(sandbox)).flatMap(({ first, grants }) =>
    grants.every((grant) => grant.kind === "cap" && grant.name === "NET_ADMIN") ? first : [],
  );
}

export function dangerousCapabilities(sandbox: NativeSandbox): NativeGrant[] {
  const confined = new Set(firewallCapability(sandbox).map(({ at }) => placeKey(at)));
  return forbiddenCapabilities(sandbox).filter(({ at }) => !confined.has(placeKey(at)));
}

export const isParentFolder = ({ base, up, segments }: HostPath) =>
  base === "." && up === 1 && segments.length === 0;

/** What a mount exposes of the host, if that is worth an error. */
export function exposure({ grant }: NativeGrant): string | undefined {
  if (grant.kind !== "mount" || isParentFolder(grant.path)) return undefined;
  return exposedByMount(grant);
}

export function exposingMounts(sandbox: NativeSandbox): NativeGrant[] {
  return notImplied(sandbox, sandbox.granted.filter(exposure));
}

/** Each kind of route to the host, the worst first. */
export const HOST_ROUTES: readonly ((sandbox: NativeSandbox) => NativeGrant[])[] = [
  (sandbox) => hostGrants(sandbox, "privileged"),
  (sandbox) => hostGrants(sandbox, "engine-socket"),
  exposingMounts,
  dangerousCapabilities,
  hostNamespaces,
];

/** A finding about one grant. `what` reads on from the sandbox, as in "is privileged". */
export function grantFault(sandbox: NativeSandbox, each: NativeGrant, what: string): RuleFault {
  const who = sandbox.name ?? "the sandbox";
  // "is privileged, through privileged" would say it twice.
  const isEcho = what.split(" ").some((word) => each.cause === `through ${word}`);
  return {
    at: each.at,
    grants: [each.grant],
    message: `${sandbox.isSidecar ? `the sidecar ${who}` : who} ${what}${isEcho ? "" : `, ${each.cause}`}`,
  };
}
