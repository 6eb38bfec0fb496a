import type { Node, ScalarNode } from "../../document/node.js";
import type { Place } from "../../finding/place.js";
import { isSecretName } from "../../finding/secrets.js";
import { type Container, type Scope, settingOf } from "./container.js";
import { device, deviceRule, gpus } from "./devices.js";
import { passAssignment, realText } from "./environment.js";
import { splitOnce } from "./nodes.js";
import * as options from "./options.js";
import { publish } from "./ports.js";

const words = (text: string) => text.trim().split(/\s+/);

const OPTIONS = new Map<string, options.Option>(
  Object.entries({
    privileged: options.privileged,
    "use-api-socket": options.engineSocket,
    "cap-add": options.capAdd,
    "cap-drop": options.capDrop,
    "security-opt": options.securityOpt,
    net: options.network,
    network: options.network,
    "add-host": options.addHost,
    publish: publish,
    pid: options.namespace("pid"),
    ipc: options.namespace("ipc"),
    userns: options.namespace("userns"),
    uts: options.namespace("uts"),
    cgroupns: options.namespace("cgroupns"),
    device,
    "device-cgroup-rule": deviceRule,
    gpus,
    runtime: options.runtime,
    "read-only": options.readOnly,
    volume: options.volume,
    mount: options.mount,
    tmpfs: options.tmpfs,
    "volumes-from": options.volumesFrom,
    "env-file": options.envFile("docker"),
    user: options.user,
    cpus: options.cpus,
    memory: options.memory,
    "pids-limit": options.pids,
  }),
);

export const HARMLESS_SWITCHES = words(`
  rm init interactive tty detach quiet no-healthcheck oom-kill-disable sig-proxy replace`);
export const HARMLESS_OPTIONS = words(`
  name hostname domainname label annotation workdir entrypoint platform pull restart attach expose
  dns dns-search dns-option dns-opt network-alias net-alias ip ip6 mac-address group-add sysctl ulimit
  shm-size memory-swap memory-reservation memory-swappiness cpu-shares cpu-period cpu-quota
  cpuset-cpus cpuset-mems blkio-weight oom-score-adj storage-opt stop-signal stop-timeout timeout
  log-driver log-opt health-cmd health-interval health-retries health-timeout health-start-period`);
const SWITCHES = [...HARMLESS_SWITCHES, "privileged", "read-only", "use-api-socket", "publish-all"];

export const KNOWN_FLAGS = [...OPTIONS.keys(), ...SWITCHES, ...HARMLESS_OPTIONS, "env"];

const DEFAULT_CPU_PERIOD = 100_000;

const SHORT = new Map(
  Object.entries({
    ...{ v: "volume", e: "env", p: "publish", P: "publish-all", u: "user", m: "memory" },
    ...{ h: "hostname", l: "label", w: "workdir", c: "cpu-shares", a: "attach" },
    ...{ i: "interactive", t: "tty", d: "detach", q: "quiet" },
  }),
);

/** The flags in one argument, each with the value that is joined to it. */
function flagsIn(argument: string): [name: string, value?: string][] {
  if (argument.startsWith("--")) return [splitOnce(argument.slice(2), "=")];
  if (!/^-./.test(argument)) return [[""]];
  const flags: [string, string?][] = [];
  for (let index = 1; index < argument.length; index++) {
    const name = SHORT.get(argument.charAt(index)) ?? "";
    const rest = argument.slice(index + 1);
    if (SWITCHES.includes(name) && !rest.startsWith("=")) flags.push([name]);
    else return [...flags, rest === "" ? [name] : [name, rest.replace(/^=/, "")]];
  }
  return flags;
}

interface Flag {
  readonly name: string;
  readonly value?: string;
  readonly at: Place;
  /** The argument that holds the value. */
  readonly holder: ScalarNode;
  readonly written: string;
  /** The host's variables that chose the flag itself. */
  readonly chosenBy?: readonly string[];
}

const takesValue = (name: string) =>
  OPTIONS.has(name) || name === "env" || HARMLESS_OPTIONS.includes(name);

/** Reads the arguments of `docker run` or `podman run`. */
export function readRunArgs(container: Container, items: readonly Node[], scope: Scope): void {
  const waiting = items.toReversed();
  const flags: Flag[] = [];
  for (let item = waiting.pop(); item; item = waiting.pop()) {
    const whole = container.read(item, "runArgs", scope);
    if (!whole || item.kind !== "scalar") continue;
    // A variable may stand for a whole flag.
    const isVariable = item.text.startsWith("$");
    if (isVariable) container.doubt(whole, whole.defaulted);
    if (isVariable && whole.text === "") continue;
    const argument = isVariable ? { ...item, text: whole.text, unmasked: undefined } : item;
    const chosenBy = isVariable ? whole.defaulted : [];
    for (const [name, joined] of flagsIn(argument.text))
      flags.push({ ...takeFlag(name, joined, argument, waiting), chosenBy });
  }
  applyAll(container, flags, scope);
}

/** What a flag sets, if the engine keeps only the last that does. */
function soleSetting({ name, value = "" }: Flag): string | undefined {
  if (name === "security-opt" && options.NO_NEW_PRIVILEGES.test(value)) return "no-new-privileges";
  return ["privileged", "read-only", "runtime"].includes(name) ? name : undefined;
}

function applyAll(container: Container, flags: readonly Flag[], scope: Scope): void {
  const last = (wanted: string) => flags.findLast(({ name }) => name === wanted);
  const kept = new Map(flags.map((flag) => [soleSetting(flag) ?? flag, flag]));
  for (const flag of kept.values()) apply(container, flag, scope);
  const cpu =
    Number(last("cpu-quota")?.value) / Number(last("cpu-period")?.value ?? DEFAULT_CPU_PERIOD);
  if (cpu > 0 && Number.isFinite(cpu)) container.limits.cpu ??= cpu;
}

/** A flag with its value, which may be the next argument. An unknown flag swallows no other flag. */
function takeFlag(
  name: string,
  joined: string | undefined,
  argument: ScalarNode,
  waiting: Node[],
): Flag {
  const flag = {
    name,
    value: joined,
    at: argument.place,
    holder: argument,
    written: argument.text,
  };
  if (SWITCHES.includes(name)) return { ...flag, value: joined ?? "true" };
  const next = waiting.at(-1);
  if (joined !== undefined || next?.kind !== "scalar") return flag;
  if (!takesValue(name) && /^[-$]/.test(next.text)) return flag;
  waiting.pop();
  return { ...flag, value: next.text, holder: next, written: `${argument.text} ${next.text}` };
}

function apply(
  container: Container,
  { name, value, at, holder, written, chosenBy = [] }: Flag,
  scope: Scope,
): void {
  const origin = { at, cause: `through --${name} in runArgs` };
  if (value === undefined || !KNOWN_FLAGS.includes(name)) {
    const [flag = ""] = written.split(/[= ]/, 1);
    const cause = "through runArgs: the flag is not known, or lacks its value";
    container.unresolved(isSecretName(flag) ? flag : written, { at, cause });
  } else if (name === "env") {
    // Masking keeps a text's length, so the value is the same tail of the real text.
    passAssignment(container, (realText(holder) ?? "").slice(-value.length), origin, scope);
  } else if (name === "publish-all" && options.isTrue(value)) {
    container.unresolved("--publish-all", origin, "the image decides which ports these are");
  } else {
    const setting = settingOf(value, origin, scope);
    const variables = [...setting.variables, ...chosenBy];
    const defaulted = [...setting.defaulted, ...chosenBy];
    OPTIONS.get(name)?.(container, { ...setting, variables, defaulted });
  }
}
