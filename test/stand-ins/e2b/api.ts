import type { Call, Reply, Route } from "../shared/server.js";
import type { Account, Vm } from "./account.js";
import { type Order, objectionTo } from "./rules.js";
import type { Secret } from "./secrets.js";

export const KEY = "made-up-key-for-the-stand-in";
const HOBBY = { longestSeconds: 3600, mostConcurrent: 20 };

export function refusal(status: number, message: string, headers?: Reply["headers"]): Reply {
  return { status, headers, json: { code: status, message } };
}

const identityOf = (vm: Vm) => ({
  sandboxID: vm.id,
  templateID: vm.order.templateID,
  clientID: "stand-in",
  envdVersion: vm.envdVersion,
});

const accessTo = (vm: Vm) => ({ ...identityOf(vm), envdAccessToken: vm.token });

const summaryOf = (vm: Vm) => ({
  ...identityOf(vm),
  ...vm.size,
  state: "running",
  startedAt: new Date(vm.startedAt),
  endAt: new Date(vm.endAt),
  metadata: vm.order.metadata,
});

function create(account: Account, { body }: Call): Reply {
  const order: Order = JSON.parse(body.toString());
  const objection = objectionTo(order, HOBBY.longestSeconds);
  if (objection) return refusal(400, objection);
  if (account.running().length >= (account.behaviour.mostConcurrent ?? HOBBY.mostConcurrent)) {
    return refusal(429, "you have reached the maximum number of concurrent sandboxes");
  }
  const vm = account.create(order);
  if (!vm) return refusal(404, `template '${order.templateID}' not found`);
  return { status: 201, json: accessTo(vm) };
}

function list(account: Account, { url: { searchParams: query } }: Call): Reply {
  const pairs = decodeURIComponent(query.get("metadata") ?? "")
    .split("&")
    .filter(Boolean)
    .map((pair) => pair.split("=").map(decodeURIComponent));
  const found = account
    .running()
    .filter(({ order }) => pairs.every(([key = "", value]) => order.metadata?.[key] === value));
  return pageOf(account, found.map(summaryOf), query);
}

function pageOf(account: Account, found: readonly object[], query: URLSearchParams): Reply {
  const start = Number(query.get("nextToken"));
  const end = start + (account.behaviour.pageSize ?? 100);
  const headers = end < found.length ? { "x-next-token": String(end) } : undefined;
  return { status: 200, headers, json: found.slice(start, end) };
}

function infoOf({ versions, ...secret }: Secret) {
  const now = new Date();
  return { ...secret, currentVersion: versions.length, createdAt: now, updatedAt: now };
}

function secretRoutes(account: Account) {
  const { secrets } = account.store;
  const ifOpen = (method: string, path: RegExp, handle: Route["handle"]) =>
    route(method, path, (call, ...groups) =>
      account.behaviour.lacksStore
        ? refusal(403, "this team has no secrets")
        : handle(call, ...groups),
    );
  const ofOne = (method: string, handle: (secret: Secret, call: Call) => Reply) =>
    ifOpen(method, /^\/secrets\/([^/]+)$/, (call, name = "") => {
      const secret = secrets.get(name);
      return secret ? handle(secret, call) : refusal(404, "no such secret");
    });
  return {
    createSecret: ifOpen("POST", /^\/secrets$/, ({ body }) => {
      const { name, value, metadata } = JSON.parse(body.toString());
      if (!/^(?!sec_)[\w-]{1,128}$/.test(name)) return refusal(400, "invalid request");
      if (secrets.has(name.toLowerCase())) return refusal(409, "the name is taken");
      return { status: 201, json: infoOf(account.store.add(name, value, metadata)) };
    }),
    listSecrets: ifOpen("GET", /^\/secrets$/, ({ url }) =>
      pageOf(account, [...secrets.values()].map(infoOf), url.searchParams),
    ),
    updateSecret: ofOne("POST", (secret, { body }) => {
      secret.versions.push(JSON.parse(body.toString()).value);
      return { status: 200, json: infoOf(secret) };
    }),
    destroySecret: ofOne("DELETE", ({ name }) => {
      secrets.delete(name);
      return { status: 204 };
    }),
  };
}

/** One that takes the team's key. */
export const route = (method: string, path: RegExp, handle: Route["handle"]): Route => ({
  method,
  path,
  handle(call, ...groups) {
    const key = call.headers["x-api-key"];
    // It echoes a wrong key, so that a test can see whether sandpact would print one.
    return key === KEY ? handle(call, ...groups) : refusal(401, `invalid API key ${key}`);
  },
});

/** The management API. */
export function apiRoutes(account: Account) {
  const onVm =
    (handle: (vm: Vm, call: Call) => ReturnType<Route["handle"]>): Route["handle"] =>
    (call, id) => {
      const vm = account.find(id);
      return vm ? handle(vm, call) : refusal(404, `sandbox ${id} not found`);
    };
  const one = /^\/sandboxes\/(\w+)$/;
  const info = onVm((vm) => ({
    status: 200,
    json: { ...summaryOf(vm), network: vm.inForce.network },
  }));
  const kill = onVm((vm) => vm.kill().then(() => ({ status: 204 })));
  const connect = onVm((vm, { body }) => {
    vm.endIn(JSON.parse(body.toString()).timeout ?? 300);
    return { status: 200, json: accessTo(vm) };
  });
  // After the server's own handler: all that is left out of the lists and rules is cleared.
  const network = onVm((vm, { body }) => {
    const { allow_internet_access, ...network } = JSON.parse(body.toString());
    const objection = objectionTo({ ...vm.order, network }, HOBBY.longestSeconds);
    if (objection) return refusal(400, objection);
    vm.useNetwork({ allow_internet_access, network });
    return { status: 204 };
  });
  return {
    network: route("PUT", /^\/sandboxes\/(\w+)\/network$/, network),
    create: route("POST", /^\/v2\/sandboxes$/, (call) => create(account, call)),
    list: route("GET", /^\/v2\/sandboxes$/, (call) => list(account, call)),
    ...secretRoutes(account),
    info: route("GET", one, info),
    kill: route("DELETE", one, kill),
    connect: route("POST", /^(?:\/v2)?\/sandboxes\/(\w+)\/connect$/, connect),
  };
}
