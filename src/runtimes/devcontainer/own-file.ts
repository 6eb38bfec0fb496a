import { posix } from "node:path";
import { Bound } from "../../envelope/bound.js";
import type { LimitName, Protection } from "../../envelope/envelope.js";
import { formatGrant, formatGrants, type Grant, grantValue } from "../../envelope/grant.js";
import { ANYWHERE } from "../../envelope/target.js";
import { listed } from "../../finding/words.js";
import { LOOPBACK } from "../../native/docker/ports.js";
import type { NativeSandbox } from "../../native/sandbox.js";
import type { OwnFile } from "../../native/template-devcontainer.js";
import { grantsOf } from "../../registry/listed-grants.js";
import {
  type EnforcementTable,
  enforced,
  type FieldEnforcement,
  type Plan,
  partial,
  unbounded,
  unsupported,
} from "../runtime.js";
import type { Mount, Spec } from "../spec.js";
import { imageName } from "../support/engine/plan.js";
import { OWN_MACHINE } from "../support/local-plan.js";
import { NO_ALLOWLIST, OPEN_NETWORK, TIMEOUT } from "./format.js";

interface Containers {
  readonly main: NativeSandbox;
  readonly sidecars: readonly NativeSandbox[];
}

/** Says what a template's own file does. Nothing of the template is added to it at boot. */
export function planOwnFile(spec: Spec, { settings, sandboxes }: OwnFile): Plan {
  const [main, ...sidecars] = sandboxes;
  const plan = { options: settings, price: OWN_MACHINE };
  if (!main) return { ...plan, enforcement: UNREAD };
  const containers = { main, sidecars };
  const size = (name: keyof typeof SIZES) => sizeRow(name, spec, containers);
  const larger = Object.entries(main.limits).filter(
    ([name, value]) => value > (spec.compute[name as LimitName] ?? Infinity),
  );
  return {
    ...plan,
    enforcement: {
      image: imageRow(spec, containers),
      cpu: size("cpu"),
      memory: size("memoryMb"),
      processes: size("maxProcesses"),
      disk: unsupported("no limit on disk is read from a template's own file"),
      timeout: TIMEOUT,
      ...grantRows(spec, containers),
    },
    limits: Object.fromEntries(larger),
    probed: withoutSidecarsShare(spec, containers),
  };
}

/** The file has a finding of its own, and does not boot. */
const unread = partial("not known, since the file cannot be read");
const UNREAD: EnforcementTable = {
  ...{ image: unread, cpu: unread, memory: unread, processes: unread, disk: unread },
  ...{ timeout: unread, egress: unread, ingress: unread, mounts: unread, secrets: unread },
  ...{ capabilities: unread, root: unread },
};

const namesOf = (sandboxes: readonly NativeSandbox[]) =>
  listed(
    sandboxes.map(({ name, isSidecar }) =>
      isSidecar ? `the sidecar ${name}` : "the dev container",
    ),
  );

function imageRow({ image }: Spec, { main, sidecars }: Containers): FieldEnforcement {
  const built = "an image that it builds";
  const own = `the file boots ${main.image ?? built}`;
  // The file may pin the template's tag to a digest.
  const spellings = main.image ? [imageName({ source: main.image }), main.image.split("@")[0]] : [];
  if (image && !spellings.includes(imageName(image)))
    return unsupported(`${own}, and not the template's ${imageName(image)}`);
  const root = has(main, "read-only-root") ? "read-only" : "with a writable root";
  const beside = listed(sidecars.map(({ name, image }) => `${name} (${image ?? built})`));
  return enforced(`${own}, ${root}${beside && `, beside ${beside}`}`);
}

const has = ({ protections = [] }: NativeSandbox, name: Protection["name"]) =>
  protections.some((each) => each.name === name);

const SIZES = {
  cpu: { flag: "--cpus", key: "cpus", unit: "" },
  memoryMb: { flag: "--memory", key: "mem_limit", unit: "m" },
  maxProcesses: { flag: "--pids-limit", key: "pids_limit", unit: "" },
};

function sizeRow(
  name: keyof typeof SIZES,
  { compute }: Spec,
  containers: Containers,
): FieldEnforcement {
  const { main, sidecars } = containers;
  const { flag, key, unit } = SIZES[name];
  const [set, asked] = [main.limits[name], compute[name]];
  const isComposed = main.name !== undefined;
  const setting = (value = asked) => `${isComposed ? `${key}: ` : `${flag}=`}${value}${unit}`;
  if (set === undefined) {
    const where = isComposed ? `the service ${main.name}` : "runArgs";
    return unsupported(`the file sets no limit${asked ? `; add ${setting()} to ${where}` : ""}`);
  }
  const how = `the file sets ${setting(set)}`;
  if (asked === undefined) return enforced(how);
  const loose = sidecars.filter(({ limits }) => (limits[name] ?? Infinity) > asked);
  if (loose.length > 0) return unbounded(`${how}, but does not hold ${namesOf(loose)} to ${asked}`);
  if (set > asked) return partial(`${how}, which is above the template's ${asked}`);
  return enforced(`${how}; an engine with no cgroups ignores it, which boot tests`);
}

function grantRows(spec: Spec, containers: Containers) {
  const all = [containers.main, ...containers.sidecars];
  const stated = new Bound(statedIn(spec));
  const granted = all.flatMap((sandbox) => grantsOf(sandbox.granted));
  const unbounded = granted.filter(({ kind }) => kind === "host" || kind === "unresolved");
  // A plan with such grants is shown only where their drift is waived.
  const unlessDrifting = (kind: Grant["kind"], row: FieldEnforcement) => {
    const beyond = granted.filter((grant) => grant.kind === kind && !stated.covers(grant));
    const names = listed(formatGrants([...beyond, ...unbounded]));
    if (!names || row.status === "unsupported") return row;
    return partial(`the file grants ${names}, which the template does not`);
  };
  const given = (kind: Grant["kind"], none: string) => {
    const shares = all.flatMap((sandbox) => {
      const names = formatGrants(grantsOf(sandbox.granted).filter((each) => each.kind === kind));
      return names.length > 0 ? `${namesOf([sandbox])} gets ${listed(names)}` : [];
    });
    return shares.join("; ") || none;
  };
  const ports = given("ingress", "no port is published");
  const mounts = given("mount", "none of your files is mounted");
  return {
    egress: unlessDrifting("egress", egressRow(spec, all, stated)),
    ingress: unlessDrifting("ingress", ingressRow(spec, granted, ports)),
    mounts: unlessDrifting("mount", mountsRow(spec, granted, mounts)),
    secrets: unlessDrifting("secret", enforced(given("secret", "the file reads no secret"))),
    capabilities: unlessDrifting("cap", enforced(given("cap", "the file drops all"))),
    root: unlessDrifting("root", rootRow(spec, all, given("root", "the file names a user"))),
  };
}

const mountGrant = ({ mode, path }: Mount): Grant => ({ kind: "mount", mode, path });
const portGrant = (port: number): Grant => ({ kind: "ingress", name: String(port) });
const secretGrant = (name: string): Grant => ({ kind: "secret", name });
const capabilityGrant = (name: string): Grant => ({ kind: "cap", name });
const ROOT: Grant = { kind: "root" };
const OPEN: Grant = { kind: "egress", target: ANYWHERE };

function statedIn(spec: Spec): Grant[] {
  return [
    ...spec.egress.map((target): Grant => ({ kind: "egress", target })),
    ...spec.ingressPorts.map(portGrant),
    ...spec.mounts.map(mountGrant),
    ...spec.secretSlots.map(secretGrant),
    ...spec.capabilities.map(capabilityGrant),
    ...(spec.root ? [ROOT] : []),
  ];
}

function egressRow(
  { egress }: Spec,
  all: readonly NativeSandbox[],
  stated: Bound,
): FieldEnforcement {
  const opening = ({ granted }: NativeSandbox) =>
    granted.find(({ grant }) => formatGrant(grant) === formatGrant(OPEN));
  const open = all.filter(opening);
  const isAllowlist = egress.length > 0 && !stated.covers(OPEN);
  if (open[0]) {
    const row = unsupported(`${namesOf(open)} ${open[1] ? "get" : "gets"} ${OPEN_NETWORK}`, OPEN);
    return egress.length === 0 ? { ...row, at: opening(open[0])?.at } : row;
  }
  if (isAllowlist) return unsupported(NO_ALLOWLIST);
  const closed = "the file gives no network that leads out";
  return egress.length > 0 ? partial(`${closed}, though the template allows it`) : enforced(closed);
}

function ingressRow(
  { ingressPorts }: Spec,
  granted: readonly Grant[],
  how: string,
): FieldEnforcement {
  const ports = granted.filter(({ kind }) => kind === "ingress");
  const exposed = formatGrants(ports.filter((each) => grantValue(each) !== LOOPBACK));
  if (exposed.length > 0) return partial(`${how}; other machines may reach ${listed(exposed)}`);
  const published = formatGrants(ports);
  const missing = ingressPorts.filter((port) => !published.includes(formatGrant(portGrant(port))));
  if (missing.length > 0)
    return partial(`${how}; the file leaves out ${listed(missing.map(String))}`);
  return enforced(ports.length > 0 ? `${how}, on the host's loopback only` : how);
}

function mountsRow({ mounts }: Spec, granted: readonly Grant[], how: string): FieldEnforcement {
  const made = new Set(formatGrants(granted));
  const missing = listed(formatGrants(mounts.map(mountGrant)).filter((name) => !made.has(name)));
  return missing ? partial(`${how}; the file leaves out ${missing}`) : enforced(how);
}

function rootRow({ root }: Spec, all: readonly NativeSandbox[], how: string): FieldEnforcement {
  if (root) return enforced(how);
  const loose = namesOf(all.filter((sandbox) => !has(sandbox, "no-new-privileges")));
  return loose
    ? partial(`${how}, but without no-new-privileges a setuid program may give root in ${loose}`)
    : enforced(`${how}, who cannot gain root`);
}

/** A database's root or a proxy's network is stated in the envelope, and excuses nothing in the dev container. */
function withoutSidecarsShare(spec: Spec, { main, sidecars }: Containers): Partial<Spec> {
  const own = new Set(formatGrants(grantsOf(main.granted)));
  const theirs = new Set(formatGrants(sidecars.flatMap(({ granted }) => grantsOf(granted))));
  const stays = (grant: Grant) => own.has(formatGrant(grant)) || !theirs.has(formatGrant(grant));
  return {
    egress: stays(OPEN) ? spec.egress : [],
    mounts: spec.mounts.filter(
      (mount) => isMountedIn([main], mount) || !isMountedIn(sidecars, mount),
    ),
    secretSlots: spec.secretSlots.filter((name) => stays(secretGrant(name))),
    capabilities: spec.capabilities.filter((name) => stays(capabilityGrant(name))),
    root: spec.root && stays(ROOT),
  };
}

function isMountedIn(sandboxes: readonly NativeSandbox[], mount: Mount): boolean {
  const stated = new Bound([mountGrant(mount)]);
  return sandboxes.some(({ granted, isSidecar }) =>
    granted.some(
      // Only the dev container is probed, so only there does the place inside matter.
      ({ grant, guestPath = "" }) =>
        stated.covers(grant) && (isSidecar || posix.resolve("/", guestPath) === mount.guestPath),
    ),
  );
}
