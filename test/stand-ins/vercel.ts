// Vercel Sandbox's API on the Hobby plan, after @vercel/sandbox 3.9.1. It shares no code with the plan.
import { BlockList, isIP } from "node:net";
import type { NetworkPolicy } from "@vercel/sandbox";
import { onTestFinished } from "vitest";
import { FAR } from "../support/network.js";
import type { Interception } from "./shared/gateway.js";
import type { Attempt, GuestOptions } from "./shared/guest.js";
import { type Route, serve } from "./shared/server.js";
import { StreamingInstance as Instance } from "./shared/streaming.js";
import { refusal, sessionRoutes } from "./vercel-commands.js";
import { handle, rulesFor } from "./vercel-rules.js";

const KEY = "fake-vercel-token";
const [TEAM, PROJECT] = ["team_fake", "prj_fake"];

interface Order {
  readonly name: string;
  readonly resources: { readonly vcpus: number };
  readonly timeout: number;
  readonly networkPolicy?: Exclude<NetworkPolicy, string> | { mode: "allow-all" | "deny-all" };
  readonly persistent?: boolean;
  readonly ports?: number[];
  readonly env?: Record<string, string>;
  readonly tags?: Record<string, string>;
}

export interface Behaviour {
  /** Plays a provider that accepts the policy and does not apply it. */
  readonly ignoresNetwork?: boolean;
  /** Plays one that filters ports 80 and 443, and lets all else through. */
  readonly opensOtherPorts?: boolean;
  /** The test's network, whose far host then gets what leaves on ports 80 and 443. */
  readonly network?: Interception["network"];
}

/** What is undocumented is read at its widest: an empty list is open, and a wildcard matches its apex. */
export function admits(policy: NetworkPolicy, { address, name, isPlain }: Attempt): boolean {
  if (typeof policy === "string") return policy === "allow-all";
  const names = Array.isArray(policy.allow) ? policy.allow : Object.keys(policy.allow ?? {});
  const ranges = policy.subnets?.allow ?? [];
  const subnets = new BlockList();
  for (const [start = "", bits] of ranges.map((each) => each.split("/")))
    subnets.addSubnet(start, Number(bits));
  const matches = (each: string) =>
    each === name || each === "*" || (each.startsWith("*.") && `.${name}`.endsWith(each.slice(1)));
  return (
    names.length + ranges.length === 0 ||
    (!isPlain && names.some(matches)) ||
    (isIP(address) === 4 && subnets.check(address))
  );
}

function objectionTo({ resources, timeout, ports = [], tags = {} }: Order): string | undefined {
  if (![1, 2, 4].includes(resources.vcpus)) return "vcpus must be 1, 2 or 4";
  if (timeout > 45 * 60_000) return "timeout must be at most 45m";
  if (ports.length > 15) return "at most 15 ports";
  return Object.keys(tags).length > 5 ? "at most 5 tags" : undefined;
}

function describe({ id, order, createdAt, isAlive }: Instance<Order>) {
  const {
    name,
    tags,
    timeout,
    persistent = true,
    resources: { vcpus },
  } = order;
  const both = { createdAt, updatedAt: createdAt, status: isAlive ? "running" : "stopped" };
  const size = { vcpus, memory: vcpus * 2048, timeout };
  return {
    sandbox: { ...both, name, tags, persistent, currentSessionId: id },
    session: { ...both, ...size, id, region: "iad1", requestedAt: createdAt, cwd: "/home/user" },
    routes: [],
  };
}

const policyOf = (sent: Order["networkPolicy"] = { mode: "allow-all" }) =>
  "mode" in sent ? sent.mode : sent;

function guestOf(order: Order, policy: () => NetworkPolicy, behaviour: Behaviour): GuestOptions {
  const { ignoresNetwork, opensOtherPorts, network } = behaviour;
  const { vcpus } = order.resources;
  return {
    cpu: vcpus,
    memoryMb: vcpus * 2048,
    hosts: { "allowed.test": FAR.ipv4, ...(network && { "apart.test": FAR.apart }) },
    admits: (attempt) =>
      ignoresNetwork || (opensOtherPorts && !attempt.isWeb) || admits(policy(), attempt),
    interception: network && {
      network,
      decrypts: (name) => !ignoresNetwork && rulesFor(policy(), name).length > 0,
      handle: (name, request) => handle(rulesFor(policy(), name), request),
    },
  };
}

export async function startVercel(behaviour: Behaviour = {}) {
  /** By session, those that have replaced the order's. */
  const policies = new Map<string, NetworkPolicy>();
  const created: Instance<Order>[] = [];
  /** A sandbox that has stopped is kept until it is deleted. */
  const kept = new Map<string, Instance<Order>>();
  const route = (method: string, path: string, handle: Route["handle"]): Route => ({
    method,
    path: new RegExp(`^${path}$`),
    handle: (call, ...groups) =>
      call.headers.authorization === `Bearer ${KEY}` && call.url.searchParams.get("teamId") === TEAM
        ? handle(call, ...groups)
        : refusal(403, "Not authorized"),
  });
  const named = (method: string, act?: (sandbox: Instance<Order>) => Promise<void>) =>
    route(method, "/v2/sandboxes/([^/]+)", async (_, name = "") => {
      const sandbox = kept.get(name);
      if (!sandbox) return refusal(404, "Sandbox not found");
      await act?.(sandbox);
      return { status: 200, json: describe(sandbox) };
    });

  const { routes, history } = sessionRoutes(route, (id) =>
    created.find((each) => each.id === id && each.isAlive),
  );
  const server = await serve({
    create: route("POST", "/v3/sandboxes", ({ body }) => {
      const order: Order = JSON.parse(body.toString());
      const objection = kept.has(order.name) ? "the name is taken" : objectionTo(order);
      if (objection) return refusal(400, objection);
      const policy = (): NetworkPolicy => policies.get(sandbox.id) ?? policyOf(order.networkPolicy);
      const sandbox = new Instance(order, guestOf(order, policy, behaviour), order.timeout / 1000);
      created.push(sandbox);
      kept.set(order.name, sandbox);
      return { status: 200, json: describe(sandbox) };
    }),
    list: route("GET", "/v2/sandboxes", ({ url: { searchParams } }) => {
      const [tag = "", ...more] = searchParams.getAll("tags");
      if (more.length > 0) return refusal(400, "only one tag filter is supported");
      const [key = "", value] = tag.split(":");
      const all = [...kept.values()].filter(({ order }) => order.tags?.[key] === value);
      const at = Number(searchParams.get("cursor"));
      const sandboxes = all.slice(at, at + 1).map((each) => describe(each).sandbox);
      const pagination = {
        count: sandboxes.length,
        next: at + 1 < all.length ? `${at + 1}` : null,
      };
      return { status: 200, json: { sandboxes, pagination } };
    }),
    policy: route("POST", "/v2/sandboxes/sessions/([^/]+)/network-policy", ({ body }, id) => {
      const sandbox = created.find((each) => each.id === id && each.isAlive);
      if (!sandbox) return refusal(410, "Sandbox has stopped");
      policies.set(sandbox.id, policyOf(JSON.parse(body.toString())));
      return { status: 200, json: { session: describe(sandbox).session } };
    }),
    get: named("GET"),
    delete: named("DELETE", (sandbox) => {
      kept.delete(sandbox.order.name);
      return sandbox.end();
    }),
    ...routes,
  });
  onTestFinished(async () => {
    await server.close();
    await Promise.all(created.map((sandbox) => sandbox.end()));
  });
  const ids = { VERCEL_TEAM_ID: TEAM, VERCEL_PROJECT_ID: PROJECT };
  return {
    ...server,
    created,
    kept,
    /** What was created, every address that was asked for, and the command history. */
    records: () =>
      JSON.stringify([
        created.map(({ order }) => order),
        server.calls().map(({ url }) => url),
        history(),
      ]),
    env: { VERCEL_TOKEN: KEY, ...ids, SANDPACT_VERCEL_API_URL: server.url },
  };
}
