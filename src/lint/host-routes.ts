import { FORBIDDEN_CAPABILITIES } from "../envelope/capabilities.js";
import { formatHostPath, type HostPath } from "../envelope/host-path.js";
import { exposedBy } from "../envelope/sensitive-paths.js";
import { placeKey } from "../finding/place.js";
import type { NativeGrant, NativeSandbox } from "../native/sandbox.js";
import { byPlace } from "./by-place.js";
import type { RuleFault } from "./rule.js";

/** Files that are commonly shared read-only, and that hold nothing to steal. */
const HARMLESS_TO_READ =
  /^\/(?:etc\/(?:localtime|timezone|os-release|ssl\/certs(?:\/.*)?)|dev\/u?random)$|\/\.ssh\/(?:known_hosts|[^/]+\.pub)$/;

/** What the host runs, or reads to decide what to run. Reading it is harmless, and writing it is not. */
const RUN_BY_THE_HOST = [
  /^\/(?:usr|s?bin|lib(?:64)?|boot|var\/spool)(?:\/|$)/,
  /^(?:~|\/root|\/(?:home|Users)\/[^/]+)\/(?:\.(?:bash(?:rc|_profile|_login|_aliases)|z(?:shrc|shenv|profile|login)|profile|gitconfig|local\/bin|config\/(?:git|fish|systemd|autostart))|bin|Library\/LaunchAgents)(?:\/|$)/,
];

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
  const path = formatHostPath(grant.path);
  const isHarmless = path === "/dev/null" || (grant.mode === "ro" && HARMLESS_TO_READ.test(path));
  if (isHarmless) return undefined;
  const isRun = grant.mode === "rw" && RUN_BY_THE_HOST.some((pattern) => pattern.test(path));
  return exposedBy(grant.path) ?? (isRun ? "files that the host runs" : undefined);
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
  return {
    at: each.at,
    grants: [each.grant],
    message: `${sandbox.isSidecar ? `the sidecar ${who}` : who} ${what}, ${each.cause}`,
  };
}
