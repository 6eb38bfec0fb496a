import type { PlanField } from "../generated/types.js";
import { ALL, capabilityName } from "./capabilities.js";
import { formatHostPath, type HostPath, parseHostPath } from "./host-path.js";
import { Invalid } from "./invalid.js";
import {
  DEFAULT_HEADER,
  formatSite,
  parseHeader,
  parseMethod,
  parsePath,
  parseSite,
  type RequestRule,
  type Site,
} from "./request.js";
import { formatTarget, parsePort, parseTarget, type Target } from "./target.js";

/** One thing that a sandbox may do. The name `*` stands for every name, in a policy only. */
export type Grant =
  | { readonly kind: "egress"; readonly target: Target }
  /** Egress during set-up only. */
  | { readonly kind: "setup"; readonly target: Target }
  | ({ readonly kind: "request" } & RequestRule)
  | {
      readonly kind: "broker";
      readonly name: string;
      /** Only a policy's `broker:*` has none. */
      readonly to?: Site & { readonly header: string };
    }
  | { readonly kind: "mount"; readonly mode: "ro" | "rw"; readonly path: HostPath }
  | {
      readonly kind: "host" | "ingress";
      readonly name: string;
      /** Which device, command or profile, or the address that a port is bound to. None means any. */
      readonly value?: string;
    }
  | { readonly kind: "secret" | "cap" | "tool" | "gap" | "unresolved"; readonly name: string }
  | { readonly kind: "root" };

export const PLAN_FIELDS: readonly PlanField[] = [
  ...(["image", "cpu", "memory", "timeout", "egress", "ingress", "mounts", "secrets"] as const),
  ...(["capabilities", "root", "disk", "processes", "requests", "brokering"] as const),
  ...(["setup", "tools"] as const),
];

const HOST_ROUTES = [
  "privileged",
  "engine-socket",
  "network",
  "pid",
  "ipc",
  "userns",
  "device",
  "unconfined",
  "command",
  "unsandboxed",
];

const oneOf = (names: readonly string[]) => (text: string) =>
  names.find((name) => name === text.toLowerCase());

/** For each kind that is just a name: how to read it, and what it must be. */
const NAMED = {
  ingress: [(text: string) => parsePort(text)?.toString(), "a port"],
  secret: [(text: string) => /^[A-Za-z_]\w*$/.exec(text)?.[0], "a variable"],
  cap: [
    (text: string) => [capabilityName(text)].find((name) => name !== ALL),
    "a single capability",
  ],
  tool: [(text: string) => /^\w[\w.@+-]*$/.exec(text)?.[0], "a program, with no folder"],
  gap: [oneOf(PLAN_FIELDS), "a field of a plan"],
  host: [oneOf(HOST_ROUTES), "a route to the host"],
} as const;

const isNamed = (kind: string): kind is keyof typeof NAMED => Object.hasOwn(NAMED, kind);
const takesWildcard = (kind: string): kind is keyof typeof NAMED | "broker" =>
  kind === "broker" || (isNamed(kind) && kind !== "host");

export function parseGrant(text: string, { wildcards = false } = {}): Grant | Invalid {
  const [kind, rest] = splitAtColon(text);
  if (kind === "root" && rest === "") return { kind };
  if (rest === "*" && takesWildcard(kind)) {
    return wildcards
      ? { kind, name: "*" }
      : new Invalid("has a wildcard that only a policy may use");
  }
  if (kind === "mount") return parseMount(rest);
  if (kind === "egress") return parseEgress(rest);
  if (kind === "setup") return parseSetup(rest);
  if (kind === "request") return parseRequest(rest);
  if (kind === "broker") return parseBroker(rest);
  if (kind === "unresolved")
    return new Invalid("stands for something unread, which nothing can approve");
  if (!isNamed(kind))
    return new Invalid(
      "is not egress:, request:, ingress:, mount:, secret:, broker:, setup:, tool:, cap:, gap: or root",
    );
  const [read, what] = NAMED[kind];
  const name = read(rest);
  return name === undefined ? new Invalid(`does not name ${what}`) : { kind, name };
}

function splitAtColon(text: string): [head: string, rest: string] {
  const [head = "", ...rest] = text.split(":");
  return [head.trim().toLowerCase(), rest.join(":").trim()];
}

function parseEgress(text: string): Grant | Invalid {
  const target = parseTarget(text);
  return target instanceof Invalid ? target : { kind: "egress", target };
}

function parseSetup(text: string): Grant | Invalid {
  const [kind, rest] = splitAtColon(text);
  const target = kind === "egress" ? parseTarget(rest) : new Invalid("is not setup:egress:HOST");
  return target instanceof Invalid ? target : { kind: "setup", target };
}

function parseMount(text: string): Grant | Invalid {
  const [mode, rest] = splitAtColon(text);
  if (mode !== "ro" && mode !== "rw") return new Invalid("is not mount:ro:PATH or mount:rw:PATH");
  const path = parseHostPath(rest);
  return path instanceof Invalid ? path : { kind: "mount", mode, path };
}

function parseRequest(text: string): Grant | Invalid {
  const [, methodText = "", siteText = "", pathText] = /^([^:]*):([^/]*)(\/.*)$/s.exec(text) ?? [];
  if (pathText === undefined) return new Invalid("is not request:METHOD:HOST/PATH");
  const [method, site, path] = [parseMethod(methodText), parseSite(siteText), parsePath(pathText)];
  if (method instanceof Invalid) return new Invalid(`has a method that ${method.reason}`);
  if (site instanceof Invalid) return new Invalid(`has a host that ${site.reason}`);
  if (path instanceof Invalid) return new Invalid(`has a path that ${path.reason}`);
  return { kind: "request", ...site, method, path };
}

function parseBroker(text: string): Grant | Invalid {
  const [, name, siteText = "", headerText = DEFAULT_HEADER] =
    /^([A-Za-z_]\w*)@([^/]*)(?:\/(.*))?$/s.exec(text) ?? [];
  if (name === undefined) return new Invalid("is not broker:NAME@HOST or broker:NAME@HOST/HEADER");
  const [site, header] = [parseSite(siteText), parseHeader(headerText)];
  if (site instanceof Invalid) return new Invalid(`has a host that ${site.reason}`);
  if (header instanceof Invalid) return new Invalid(`has a header that ${header.reason}`);
  return { kind: "broker", name, to: { ...site, header } };
}

/** The one spelling of a grant, as gates, policies and waivers write it. It leaves out the value. */
export function formatGrant(grant: Grant): string {
  switch (grant.kind) {
    case "egress":
      return `egress:${formatTarget(grant.target)}`;
    case "setup":
      return `setup:egress:${formatTarget(grant.target)}`;
    case "request":
      return `request:${grant.method}:${formatSite(grant)}${grant.path}`;
    case "broker": {
      const { name, to } = grant;
      const header = to && to.header !== DEFAULT_HEADER ? `/${to.header}` : "";
      return `broker:${name}${to ? `@${formatSite(to)}` : ""}${header}`;
    }
    case "mount":
      return `mount:${grant.mode}:${formatHostPath(grant.path)}`;
    case "root":
      return "root";
    default:
      return `${grant.kind}:${grant.name}`;
  }
}

export function grantValue(grant: Grant): string | undefined {
  return "value" in grant ? grant.value : undefined;
}

/** Two grants mean the same exactly when these are equal. */
export function grantKey(grant: Grant): string {
  const value = grantValue(grant);
  return value === undefined ? formatGrant(grant) : `${formatGrant(grant)}\0${value}`;
}

/** Sorted and without repeats, so that the order in a file changes nothing. */
export function formatGrants(grants: readonly Grant[]): string[] {
  return [...new Set(grants.map(formatGrant))].sort();
}
