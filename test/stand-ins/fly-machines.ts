// What Fly's Machines API accepts, after superfly/docs (2026-08-07). It shares no code with the plan.
import { onTestFinished } from "vitest";
import type { MachineConfig, Rule } from "../../src/runtimes/fly-machines/api.js";
import { Instance } from "./shared/instance.js";
import { type Call, type Reply, type Route, serve } from "./shared/server.js";

export const KEY = "a-made-up-fly-token";
const APP_SECRETS = { APP_SECRET: "of-the-app" };

/** The guest has one user id to give out, so a user namespace plays the change of user. */
const SETPRIV = `#!/bin/sh
uid=\${1#--reuid=} gid=\${2#--regid=}
shift 3
exec /usr/bin/unshare --map-user="$uid" --map-group="$gid" /usr/bin/setpriv "$@"
`;

export interface Behaviour {
  /** Plays an exec that drops the `stdin` field without a word. */
  readonly ignoresStdin?: boolean;
  /** What the server's record of a config says, whatever was ordered. */
  readonly config?: Partial<MachineConfig>;
}

interface Policy {
  readonly id: string;
  readonly name: string;
  readonly selector: { readonly metadata: Record<string, string> };
  readonly rules: readonly Rule[];
}

type Vm = Instance<{ config: MachineConfig; policies: Policy[] }>;

const refusal = (status: number, error: string): Reply => ({ status, json: { error } });

/** A direction that has no rule is open. */
export function allowsPort(rules: readonly Rule[], port: number): boolean {
  const outward = rules.filter(({ direction }) => direction === "egress");
  const ports = outward.flatMap((rule) => rule.ports);
  return ports.length === 0 || ports.some((each) => each.protocol === "tcp" && each.port === port);
}

export function isValidSize({ cpus, memory_mb }: MachineConfig["guest"]): boolean {
  const fits = memory_mb % 256 === 0 && memory_mb >= 256 * cpus && memory_mb <= 2048 * cpus;
  return [1, 2, 4, 6, 8].includes(cpus) && fits;
}

/** One Fly app, `jobs`, on a loopback port until the test ends. Its guests' egress is not filtered. */
export async function startFly(behaviour: Behaviour = {}) {
  const created: Vm[] = [];
  const policies = new Map<string, Policy>();
  let posted = 0;
  const running = () => created.filter(({ isAlive }) => isAlive);
  const recordOf = ({ id, order }: Vm, state = "started") => ({ id, state, config: order.config });
  const route = (method: string, path: string, handle: Route["handle"]): Route => ({
    method,
    path: new RegExp(`^/v1/apps/([^/]+)/${path}$`),
    handle(call, app, ...groups) {
      const { authorization = "" } = call.headers;
      if (![`Bearer ${KEY}`, `FlyV1 ${KEY}`].includes(authorization)) {
        return refusal(401, `invalid token: ${authorization}`);
      }
      return app === "jobs" ? handle(call, ...groups) : refusal(404, "app not found");
    },
  });
  const onVm =
    (handle: (vm: Vm, call: Call) => Reply | Promise<Reply>): Route["handle"] =>
    (call, id) => {
      const vm = running().find((each) => each.id === id);
      return vm ? handle(vm, call) : refusal(404, "machine not found");
    };

  function create({ body }: Call): Reply {
    const config: MachineConfig = { ...JSON.parse(String(body)).config, ...behaviour.config };
    if (!isValidSize(config.guest)) return refusal(400, "invalid config.guest");
    // A policy binds only a machine that starts after it.
    const binding = [...policies.values()].filter(({ selector }) =>
      Object.entries(selector.metadata).every(([key, value]) => config.metadata?.[key] === value),
    );
    const { cpus: cpu, memory_mb: memoryMb } = config.guest;
    const files = { "/usr/local/bin/setpriv": SETPRIV };
    const guest = { cpu, memoryMb, hosts: {}, files, admits: () => true };
    const ends = config.auto_destroy && config.restart.policy === "no";
    const lifetime = ends ? Number(config.init.exec[1]) : undefined;
    const vm = new Instance({ config, policies: binding }, guest, lifetime);
    created.push(vm);
    return { status: 200, json: recordOf(vm, "created") };
  }

  function list({ url }: Call): Reply {
    const found = running().filter(({ order: { config } }) =>
      [...url.searchParams].every(
        ([key, value]) => config.metadata?.[key.split(".")[1] ?? ""] === value,
      ),
    );
    return { status: 200, json: found.map((vm) => recordOf(vm)) };
  }

  async function remove(vm: Vm, { url }: Call): Promise<Reply> {
    if (url.searchParams.get("force") !== "true") return refusal(412, "machine is running");
    await vm.end();
    return { status: 200, json: { ok: true } };
  }

  async function exec(vm: Vm, { body }: Call): Promise<Reply> {
    const { command, stdin } = JSON.parse(String(body));
    const { env: plain, processes } = vm.order.config;
    const env = { ...plain, ...(!processes[0]?.ignore_app_secrets && APP_SECRETS) };
    const input = behaviour.ignoresStdin ? undefined : stdin;
    const ended = await vm.run({ argv: command, env, user: "root" }, input);
    if (!ended) return refusal(412, "machine not running");
    const { code, ...output } = ended;
    return { status: 200, json: { exit_code: code, ...output } };
  }

  function postPolicy({ body }: Call): Reply {
    const policy = { ...JSON.parse(String(body)), id: `p${++posted}` };
    policies.set(policy.id, policy);
    return { status: 201, json: policy };
  }

  const show = (vm: Vm): Reply => ({ status: 200, json: recordOf(vm) });
  const server = await serve({
    create: route("POST", "machines", create),
    list: route("GET", "machines", list),
    get: route("GET", "machines/(\\w+)", onVm(show)),
    delete: route("DELETE", "machines/(\\w+)", onVm(remove)),
    exec: route("POST", "machines/(\\w+)/exec", onVm(exec)),
    postPolicy: route("POST", "network_policies", postPolicy),
    listPolicies: route("GET", "network_policies", () => ({
      status: 200,
      json: [...policies.values()],
    })),
    deletePolicy: route("DELETE", "network_policies/(\\w+)", (_, id) =>
      policies.delete(id) ? { status: 204 } : refusal(404, "policy not found"),
    ),
  });
  onTestFinished(async () => {
    await Promise.all(created.map((vm) => vm.end()));
    await server.close();
  });
  const env = { FLY_API_TOKEN: KEY, FLY_FLAPS_BASE_URL: server.url, FLY_APP: "jobs" };
  return { ...server, created, running, policies, env };
}
