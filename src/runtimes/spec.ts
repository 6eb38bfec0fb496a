import { namedProperty, withDefaults } from "../document/schema.js";
import type { Brokered } from "../egress/brokered.js";
import { formatGrant, type Grant } from "../envelope/grant.js";
import type { HostPath } from "../envelope/host-path.js";
import { Invalid } from "../envelope/invalid.js";
import type { RequestRule } from "../envelope/request.js";
import type { Target } from "../envelope/target.js";
import { schema } from "../generated/template.js";
import type { PlanField, Tool } from "../generated/types.js";
import type { OwnFile } from "../native/template-devcontainer.js";
import type { BuildContext } from "../registry/build-context.js";
import { type NamedImage, namedImageOf } from "../registry/image.js";
import { grantsOf } from "../registry/listed-grants.js";
import { brokerGrants } from "../registry/requests.js";
import type { Template } from "../registry/template.js";
import type { ResolvedTemplate } from "../resolved-template.js";

export interface Mount {
  readonly path: HostPath;
  readonly guestPath: string;
  readonly mode: "ro" | "rw";
}

export interface Setup {
  readonly run: string;
  /** All that it may reach. The spec's own `egress` and `requests` are closed to it. */
  readonly egress: readonly Target[];
  readonly cacheKey: readonly string[];
  readonly cachePaths: readonly string[];
}

/**
 * What a runtime is asked to create. It is built from the template's grants and not from its text,
 * so a plan can hold nothing that a gate or a policy did not get to judge.
 */
export interface Spec {
  readonly id: string;
  /** With `build`, its `source` is the name that is derived from the content. */
  readonly image?: NamedImage;
  /** What `sandpact build` makes the image from. Only a runtime that builds is given it. */
  readonly build?: BuildContext;
  readonly compute: ResolvedTemplate["compute"];
  readonly egress: readonly Target[];
  /** Their hosts are reachable by these requests only, and so are not in `egress`. */
  readonly requests: readonly RequestRule[];
  readonly ingressPorts: readonly number[];
  readonly mounts: readonly Mount[];
  readonly secretSlots: readonly string[];
  readonly brokered: readonly Brokered[];
  readonly capabilities: readonly string[];
  readonly root: boolean;
  readonly env: Readonly<Record<string, string>>;
  readonly tools: readonly Tool[];
  /** Those of the tools that are granted from the host. */
  readonly hostTools?: readonly string[];
  readonly setup?: Setup;
  /** The `runtimeOptions`, which fit the runtime's own schema. */
  readonly options?: Readonly<Record<string, unknown>>;
  /** The template's devcontainer.json, which boots as it is. */
  readonly ownFile?: OwnFile;
}

/** The kinds of grant that every plan answers for. A runtime names any other in `handles`. */
export const COMMON_KINDS: readonly Grant["kind"][] = [
  "egress",
  "ingress",
  "mount",
  "secret",
  "cap",
  "root",
  "tool",
];

/** The row of a plan that answers for each kind. */
export const FIELD_OF_KIND: Readonly<Record<Grant["kind"], PlanField>> = {
  egress: "egress",
  request: "requests",
  broker: "brokering",
  setup: "setup",
  tool: "tools",
  ingress: "ingress",
  mount: "mounts",
  secret: "secrets",
  cap: "capabilities",
  root: "root",
  // No template asks a runtime for these.
  host: "capabilities",
  gap: "image",
  unresolved: "image",
};

/** Undefined when part of the template cannot be read. */
export function specOf(template: Template): Spec | undefined {
  const { fields, envelope } = template;
  if (!fields.isGiven()) return undefined;
  const resolved = <Key extends "compute" | "env" | "preinstalledTools">(key: Key) =>
    withDefaults(fields.get(key).value, namedProperty(schema, key)) as ResolvedTemplate[Key];
  const grants = distinct(grantsOf(template.requested));
  const names = (kind: Grant["kind"]) =>
    grants.flatMap((grant) => (grant.kind === kind && "name" in grant ? grant.name : []));
  const hostTools = names("tool");
  const setup = fields.get("setup").value;
  return {
    id: template.folder.id,
    image: namedImageOf(template),
    compute: resolved("compute"),
    egress: grants.flatMap((grant) => (grant.kind === "egress" ? grant.target : [])),
    requests: grants.filter((grant) => grant.kind === "request"),
    ingressPorts: names("ingress").map(Number),
    mounts: envelope.get("allowHostMounts").value ? mountsOf(template) : [],
    secretSlots: names("secret"),
    brokered: brokeredOf(template),
    capabilities: names("cap"),
    root: envelope.get("allowRoot").value ?? false,
    env: resolved("env") ?? {},
    tools: resolved("preinstalledTools") ?? [],
    ...(hostTools.length > 0 && { hostTools }),
    ...(setup && {
      setup: {
        run: setup.run,
        egress: grants.flatMap((grant) => (grant.kind === "setup" ? grant.target : [])),
        cacheKey: setup.cacheKey ?? [],
        cachePaths: setup.cachePaths ?? [],
      },
    }),
  };
}

/** The end of a plan's `image` row. */
export function builtFrom({ build }: Spec): string {
  return build ? `; \`sandpact build\` makes it from ${build.dockerfile.path}` : "";
}

function distinct(grants: readonly Grant[]): Grant[] {
  return [...new Map(grants.map((grant) => [formatGrant(grant), grant])).values()];
}

function mountsOf({ mounts }: Template): Mount[] {
  return mounts.flatMap(({ path, guestPath, mode }) =>
    path instanceof Invalid || !guestPath ? [] : { path, guestPath, mode },
  );
}

function brokeredOf({ brokered }: Template): Brokered[] {
  return brokered.flatMap((entry) => {
    const { name, scheme, field } = entry;
    const how = { name: name.value, scheme, username: field.get("username").value };
    return grantsOf(brokerGrants(entry)).flatMap((grant) =>
      grant.kind === "broker" && grant.to ? { ...how, ...grant.to } : [],
    );
  });
}
