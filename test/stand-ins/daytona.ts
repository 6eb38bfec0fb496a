// What Daytona's server accepts and lets out, after daytonaio/daytona v0.190.0. It shares no code with the plan.
import { BlockList, isIPv4 } from "node:net";
import type { CreateSandbox } from "@daytona/api-client";
import { onTestFinished } from "vitest";
import { busyboxRoot } from "../support/loose-sandbox.js";
import { FAR } from "../support/network.js";
import type { Attempt } from "./shared/guest.js";
import { Instance } from "./shared/instance.js";
import { type Call, type Reply, type Route, serve } from "./shared/server.js";
import { intoSysbox, outOfSysbox, sysboxFiles } from "./sysbox.js";

export const KEY = "a-made-up-daytona-key";

export interface Behaviour {
  /** Plays an account of tier 1 or 2. */
  readonly isLowTier?: boolean;
  /** Shows an API key its organisation, which v0.190.0 shows only to a user who has logged in. */
  readonly showsOrganization?: boolean;
  /** Plays a runner that records the network rules and fails to install them. */
  readonly ignoresNetwork?: boolean;
  /** Plays a runner that takes a delete and never finishes it. */
  readonly neverDestroys?: boolean;
  /** Gives the guest this machine's programs, in place of a busybox image. */
  readonly hasGit?: boolean;
  /** Rows of the mount table, beyond Sysbox's and Daytona's own. */
  readonly moreMounts?: readonly string[];
  /** What the server's record says, whatever was ordered. */
  readonly record?: object;
}

type Box = Instance<CreateSandbox>;

const refusal = (status: number, message: string): Reply => ({
  status,
  json: { statusCode: status, message },
});
const LOW_TIER = "Network access is restricted and cannot be overridden at the sandbox level";
const entriesOf = (list = "") => list.split(",").filter(Boolean);

/** An empty list installs no rule. Whether a wildcard covers its apex is not documented, so here it does. */
export function admits(order: CreateSandbox, { address, name }: Attempt): boolean {
  const [ranges, names] = [entriesOf(order.networkAllowList), entriesOf(order.domainAllowList)];
  if (order.networkBlockAll) return false;
  if (ranges.length + names.length === 0) return true;
  const list = new BlockList();
  for (const [start = "", bits] of ranges.map((range) => range.split("/"))) {
    list.addSubnet(start, Number(bits));
  }
  const matches = (entry: string) =>
    entry.startsWith("*.") ? `.${name}`.endsWith(entry.slice(1)) : entry === name;
  return (isIPv4(address) && list.check(address)) || names.some(matches);
}

function objectionTo(order: CreateSandbox, { isLowTier }: Behaviour): string | undefined {
  const [ranges, names] = [entriesOf(order.networkAllowList), entriesOf(order.domainAllowList)];
  if (![order.cpu, order.memory, order.disk, order.ttlMinutes ?? 0].every(Number.isInteger)) {
    return "resources and ttlMinutes must be integers";
  }
  if (order.snapshot) return "Cannot specify Sandbox resources when using a snapshot";
  if (Math.max(ranges.length, names.length) > 10) return "a list cannot have more than 10 entries";
  if (!ranges.every((range) => /^[\d.]+\/\d+$/.test(range))) return "invalid CIDR";
  if (!names.every((name) => /^(\*\.)?[\w.-]+$/.test(name))) return "invalid domain";
  return isLowTier && ranges.length + names.length > 0 ? LOW_TIER : undefined;
}

/**
 * The daemon logs a request's path and query (apps/daemon/pkg/toolbox/server.go), and the proxy no
 * more than that. The API audits bodies too, and a sandbox's record keeps its variables.
 */
function loggedOf({ method, url, body }: Call): string {
  const line = `${method} ${decodeURIComponent(url.pathname + url.search)}`;
  return url.pathname.startsWith("/api/") ? `${line} ${body}` : line;
}

/** Daytona's API and toolbox on one loopback port, until the test ends. `env` points sandpact at it. */
export async function startDaytona(behaviour: Behaviour = {}) {
  const created: Box[] = [];
  /** The runner is as slow as it may be: a create's own rules never arrive. */
  const installed = new Map<Box, CreateSandbox>();
  /** What Daytona keeps of the requests: its daemon's log, and its API's audit log. */
  const logs: string[] = [];
  /** A deleted sandbox is shown as `destroying` once more, and then not at all. */
  const forgotten = new Set<Box>();
  const running = () => created.filter(({ isAlive }) => isAlive);
  const recordOf = ({ id, order, createdAt, isAlive }: Box, state = "started") => ({
    ...order,
    id,
    state: isAlive ? state : "destroying",
    createdAt: new Date(createdAt),
    autoDestroyAt: order.ttlMinutes ? new Date(createdAt + order.ttlMinutes * 60_000) : undefined,
    toolboxProxyUrl: `${server.url}/toolbox`,
    ...behaviour.record,
  });
  const route = (method: string, path: RegExp, handle: Route["handle"]): Route => ({
    method,
    path,
    handle(call, ...groups) {
      logs.push(loggedOf(call));
      return call.headers.authorization === `Bearer ${KEY}`
        ? handle(call, ...groups)
        : refusal(401, `Invalid credentials: ${call.headers.authorization}`);
    },
  });
  const onBox =
    (handle: (box: Box, call: Call) => Reply | Promise<Reply>): Route["handle"] =>
    (call, id) => {
      const box = created.find((each) => each.id === id && !forgotten.has(each));
      return box ? handle(box, call) : refusal(404, `Sandbox ${id} not found`);
    };

  function create({ body }: Call): Reply {
    const order: CreateSandbox = JSON.parse(String(body));
    const objection = objectionTo(order, behaviour);
    if (objection) return refusal(400, objection);
    const files = {
      ...sysboxFiles(behaviour.moreMounts),
      "/root/.profile": "",
      "/sys/fs/cgroup/cpu.max": `${Number(order.cpu) * 100_000} 100000\n`,
      "/sys/fs/cgroup/memory.max": `${Number(order.memory) * 2 ** 30}\n`,
    };
    const filter = (attempt: Attempt) => admits(installed.get(box) ?? {}, attempt);
    const guest = {
      cpu: 64,
      memoryMb: 2 ** 18,
      hosts: { "allowed.test": FAR.ipv4 },
      files,
      image: behaviour.hasGit ? undefined : busyboxRoot,
      admits: filter,
    };
    const box: Box = new Instance(order, guest, (order.ttlMinutes ?? 0) * 60);
    created.push(box);
    return { status: 200, json: recordOf(box, "pending_build") };
  }

  /** One to a page, so that every list follows cursors. */
  function list({ url: { searchParams } }: Call): Reply {
    const wanted = Object.entries(JSON.parse(searchParams.get("labels") ?? "{}"));
    const found = created.filter(({ order }) => wanted.every(([k, v]) => order.labels?.[k] === v));
    const at = Number(searchParams.get("cursor") ?? 0);
    const items = found.slice(at, at + 1).map((box) => recordOf(box));
    return { status: 200, json: { items, nextCursor: at + 1 < found.length ? `${at + 1}` : null } };
  }

  async function remove(box: Box): Promise<Reply> {
    if (!box.isAlive) return refusal(409, "Sandbox state change in progress");
    await box.end();
    return { status: 200, json: recordOf(box) };
  }

  function setRules(box: Box, { body }: Call): Reply {
    if (behaviour.isLowTier) return refusal(400, LOW_TIER);
    if (!behaviour.ignoresNetwork) installed.set(box, JSON.parse(String(body)));
    return { status: 200, json: recordOf(box) };
  }

  async function exec(box: Box, { body }: Call): Promise<Reply> {
    const { command, envs } = JSON.parse(String(body));
    const argv = ["/bin/sh", "-c", `exec 2>&1; ${command}`];
    const env = { ...box.order.env, ...envs, SANDPACT_SCRIPT: intoSysbox(envs.SANDPACT_SCRIPT) };
    const ended = box.isAlive && (await box.run({ argv, env, user: "root" }));
    if (!ended) return refusal(400, "Sandbox is not started");
    return { status: 200, json: { exitCode: ended.code, result: outOfSysbox(ended.stdout) } };
  }

  async function upload(box: Box, { headers, body }: Call): Promise<Reply> {
    const type = { "content-type": headers["content-type"] ?? "" };
    const form = await new Response(new Uint8Array(body), { headers: type }).formData();
    const bytes = Buffer.from(await (form.get("files[0].file") as Blob).arrayBuffer());
    const write = 'mkdir -p "${1%/*}" && base64 -d >"$1"';
    const argv = ["/bin/sh", "-c", write, "sh", String(form.get("files[0].path"))];
    const command = { argv, env: {}, user: "root" } as const;
    const ended = box.isAlive && (await box.run(command, bytes.toString("base64")));
    if (!ended) return refusal(400, "Sandbox is not started");
    return ended.code === 0 ? { status: 200, json: {} } : refusal(400, ended.stderr);
  }

  function show(box: Box): Reply {
    if (!box.isAlive && !behaviour.neverDestroys) forgotten.add(box);
    return { status: 200, json: recordOf(box) };
  }

  function showOrganization(): Reply {
    const json = { id: "acme", sandboxLimitedNetworkEgress: Boolean(behaviour.isLowTier) };
    return behaviour.showsOrganization ? { status: 200, json } : refusal(401, "Unauthorized");
  }

  const server = await serve({
    key: route("GET", /^\/api\/api-keys\/current$/, () => ({
      status: 200,
      json: { name: "test", organizationId: "acme" },
    })),
    organization: route("GET", /^\/api\/organizations\/acme$/, showOrganization),
    create: route("POST", /^\/api\/sandbox$/, create),
    list: route("GET", /^\/api\/sandbox$/, list),
    get: route("GET", /^\/api\/sandbox\/(\w+)$/, onBox(show)),
    delete: route("DELETE", /^\/api\/sandbox\/(\w+)$/, onBox(remove)),
    setRules: route("POST", /^\/api\/sandbox\/(\w+)\/network-settings$/, onBox(setRules)),
    exec: route("POST", /^\/toolbox\/(\w+)\/process\/execute$/, onBox(exec)),
    upload: route("POST", /^\/toolbox\/(\w+)\/files\/bulk-upload$/, onBox(upload)),
  });
  onTestFinished(async () => {
    await Promise.all(created.map((box) => box.end()));
    await server.close();
  });
  const env = { DAYTONA_API_KEY: KEY, DAYTONA_API_URL: `${server.url}/api` };
  return { ...server, created, running, installed, forgotten, logs, env };
}
