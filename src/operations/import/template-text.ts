import { defaultsKept } from "../../envelope/capabilities.js";
import { formatGrant } from "../../envelope/grant.js";
import { formatHostPath } from "../../envelope/host-path.js";
import { formatTarget } from "../../envelope/target.js";
import { printable } from "../../finding/printable.js";
import type { AcceptedGap, OwnFirewall } from "../../generated/types.js";
import type { NativeGrant } from "../../native/sandbox.js";
import { yamlText } from "../../registry/gate-draft.js";
import type { NamedImage } from "../../registry/image.js";
import { RUNTIMES } from "../../runtimes/index.js";
import type { Losses } from "./lost.js";
import type { Importable } from "./source.js";

export interface Draft {
  readonly id: string;
  readonly schemaPointer: string;
  /** The original, from the root. */
  readonly source: string;
  readonly devcontainerJson?: string;
  readonly sandbox: Importable;
  /** Those of the sandbox's grants that are to be stated. */
  readonly granted: readonly NativeGrant[];
  readonly gaps: readonly AcceptedGap[];
  readonly losses: Losses;
  readonly firewall?: OwnFirewall;
}

export const OPEN_EGRESS = "egress:*";

const MARK = "# default: not in the original";
const COMPUTE_DEFAULTS = {
  cpu: 2,
  memoryMb: 2048,
  timeoutSeconds: 3600,
  estimatedHourlyCost: "unknown",
};
const IMAGE = /^(\w[\w.:/-]*?)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$/;

/** A template.yaml, and the fields in it that are marked as defaults. */
export function templateText(draft: Draft): { text: string; defaults: string[] } {
  const { id, source, sandbox, devcontainerJson, granted, gaps, losses, firewall } = draft;
  const defaults: string[] = [];
  const marked = (path: string, value: string | number) => {
    defaults.push(path);
    return `${path.split(".").at(-1)}: ${value} ${MARK}`;
  };
  const given = new Map(Object.entries(sandbox.limits).filter(([, value]) => value !== undefined));
  // With no baseImage the runtime's own would boot. This name boots nothing until it is built.
  const known = losses.lacksImage ? { source: `localhost/${id}` } : imageParts(sandbox.image);
  const image = losses.carried ? { dockerfile: losses.carried.dockerfile } : known;
  const baseImage = losses.lacksImage
    ? [marked("baseImage.source", yamlText(`localhost/${id}`))]
    : Object.entries(image ?? {}).flatMap(([key, value]) =>
        value ? `${key}: ${yamlText(value)}` : [],
      );
  const noImage =
    image || devcontainerJson ? [] : [`# ${marked("baseImage", "the runtime's own")}`];
  const fixed = losses.carried ? undefined : RUNTIMES[sandbox.runtime].fixedSize?.(known);
  const compute = [
    ...Array.from(given, ([name, value]) => `${name}: ${value}`),
    ...Object.entries({ ...COMPUTE_DEFAULTS, ...fixed?.size })
      .filter(([name]) => !given.has(name))
      .map(([name, value]) => marked(`compute.${name}`, value)),
  ];
  const hasEgress = granted.some(({ grant }) => grant.kind === "egress");
  const envelope = [
    ...egressLines(granted),
    ...firewallLines(firewall),
    ...mountLines(granted),
    ...list("secretSlots", named(granted, "secret", yamlText)),
    ...capabilityLines(granted),
    ...list("ingressPorts", named(granted, "ingress", String)),
    ...granted
      .filter(({ grant }) => grant.kind === "root")
      .slice(0, 1)
      .map((root) => `allowRoot: true${why(root)}`),
    ...list(
      "acceptedGaps",
      gaps.map(({ field, reason }) => `{ field: ${field}, reason: ${JSON.stringify(reason)} }`),
    ),
    ...(hasEgress
      ? [marked("trustEnvelope.notes", "The original allows this egress, and gives no reason.")]
      : []),
  ];
  const lines = [
    draft.schemaPointer,
    `id: ${yamlText(id)}`,
    "version: 1.0.0",
    `runtime: ${sandbox.runtime}`,
    `description: ${JSON.stringify(`Imported from ${source}.`)}`,
    "status: active",
    ...(devcontainerJson ? [`devcontainerJson: ${yamlText(devcontainerJson)}`] : []),
    ...section("baseImage", baseImage),
    ...noImage,
    ...section("compute", compute),
    ...section("trustEnvelope", envelope),
    ...section(
      "runtimeOptions",
      Object.entries(losses.runtimeOptions).map(
        ([name, value]) => `${name}: ${JSON.stringify(value)}`,
      ),
    ),
  ];
  return { text: `${lines.map(printable).join("\n")}\n`, defaults };
}

const section = (key: string, lines: readonly string[]) =>
  lines.length > 0 ? [`${key}:`, ...lines.map((line) => `  ${line}`)] : [];

const list = (key: string, items: readonly string[]) =>
  section(
    key,
    items.map((item) => `- ${item}`),
  );

const why = ({ cause, byDefault }: NativeGrant) => ` # ${byDefault ? "undeclared: " : ""}${cause}`;

function named(
  granted: readonly NativeGrant[],
  kind: "secret" | "ingress",
  write: (name: string) => string,
): string[] {
  return granted.flatMap((each) =>
    each.grant.kind === kind ? write(each.grant.name) + why(each) : [],
  );
}

export function imageParts(image = ""): NamedImage | undefined {
  const [, source, tag, digest] = IMAGE.exec(image) ?? [];
  return source ? { source, tag, digest } : undefined;
}

/** Comments only: a guess at what a script does must not become a grant. */
function firewallLines(firewall: OwnFirewall | undefined): string[] {
  if (!firewall) return [];
  const hosts = firewall.hosts.map(
    ({ host, file }) => `#   - ${yamlText(host)} # named in ${file}`,
  );
  return [
    "# The original fences itself with NET_ADMIN. README.md shows the way to a real allowlist.",
    ...(hosts.length > 0 ? ["# allowedEgressDomains:", ...hosts] : []),
  ];
}

function egressLines(granted: readonly NativeGrant[]): string[] {
  const open = granted.find(({ grant }) => formatGrant(grant) === OPEN_EGRESS);
  if (open) return [`allowNetworkEgress: true${why(open)}`];
  const targets = granted.flatMap((each) =>
    each.grant.kind === "egress" ? yamlText(formatTarget(each.grant.target)) + why(each) : [],
  );
  return [`allowNetworkEgress: ${targets.length > 0}`, ...list("allowedEgressDomains", targets)];
}

function mountLines(granted: readonly NativeGrant[]): string[] {
  const mounts = { ro: [] as string[], rw: [] as string[] };
  const taken = new Set<string>();
  for (const each of granted) {
    const { grant, guestPath = "" } = each;
    if (grant.kind !== "mount") continue;
    const isUsable = /^\/[^$\p{Cc}]+$/u.test(guestPath) && !taken.has(guestPath);
    const guest = isUsable ? guestPath : `/mnt/${taken.size + 1}`;
    taken.add(guest);
    const paths = `hostPath: ${JSON.stringify(formatHostPath(grant.path))}, containerPath: ${JSON.stringify(guest)}`;
    mounts[grant.mode].push(
      `{ ${paths} }${why(each)}${isUsable ? "" : "; containerPath is a default"}`,
    );
  }
  if (taken.size === 0) return [];
  return [
    "allowHostMounts: true",
    ...list("readOnlyMounts", mounts.ro),
    ...list("writableMounts", mounts.rw),
  ];
}

function capabilityLines(granted: readonly NativeGrant[]): string[] {
  const names = granted.flatMap(({ grant }) => (grant.kind === "cap" ? grant.name : []));
  const usual = defaultsKept([]);
  const keepsUsual = usual.every((name) => names.includes(name));
  const added = keepsUsual ? names.filter((name) => !usual.includes(name)) : names;
  return [
    keepsUsual ? "capDrop: [] # the original keeps the default capabilities" : "capDrop: [ALL]",
    `capAdd: [${added.join(", ")}]`,
  ];
}
