import type { Grant } from "../../../envelope/grant.js";
import { Invalid } from "../../../envelope/invalid.js";
import { holdsEngineSocket } from "../../../envelope/sensitive-paths.js";
import { ANYWHERE } from "../../../envelope/target.js";
import { quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import type { AgentTally } from "../tally.js";
import { beforeGlob } from "./paths.js";

/** The settings that sandbox-runtime and Claude Code, which is built on it, have in common. */
export interface Section {
  /** The value that counts. */
  value(path: string): Setting;
  /** The items that count. */
  items(path: string): Setting[];
}

export const ENGINE_SOCKET: Grant = { kind: "host", name: "engine-socket" };
export const WHOLE_DISK: Grant = {
  kind: "mount",
  mode: "rw",
  path: { base: "/", up: 0, segments: [] },
};
const unconfined = (value: string): Grant => ({ kind: "host", name: "unconfined", value });

const SWITCHES: readonly (readonly [path: string, grant: Grant, effect: string])[] = [
  ["network.allowAllUnixSockets", ENGINE_SOCKET, "opens every socket, a container engine's too"],
  ["filesystem.disabled", WHOLE_DISK, "lifts every limit on files"],
  ["enableWeakerNestedSandbox", unconfined("proc"), "shows the host's processes, on Linux"],
  ["enableWeakerNetworkIsolation", unconfined("trustd"), "opens a way past the proxy, on macOS"],
  ["allowNestedUserNamespaces", unconfined("userns"), "lets commands undo the denies, on Linux"],
  ["allowAppleEvents", unconfined("apple-events"), "lets commands start apps outside, on macOS"],
  ["allowNewRepositories", unconfined("git"), "lets commands write git hooks, on macOS"],
  ["filesystem.allowGitConfig", unconfined("git"), "lets commands set what git runs on the host"],
];

export function wayOut(tally: AgentTally, setting: Setting, grant: Grant, effect: string): void {
  tally.grant(grant, setting.place, `through ${setting.name}, which ${effect}`);
  tally.remark("way-out", setting, `${setting.name} ${effect}`, "Remove it if the work allows.");
}

export function grantWaysOut(tally: AgentTally, section: Section): void {
  for (const [path, grant, effect] of SWITCHES) {
    const setting = section.value(path);
    if (setting.flag()) wayOut(tally, setting, grant, effect);
  }
  for (const port of ["network.httpProxyPort", "network.socksProxyPort"].map(section.value)) {
    const effect = "leaves it to another proxy to filter hosts";
    if (port.isGiven) wayOut(tally, port, { kind: "egress", target: ANYWHERE }, effect);
  }
  for (const socket of section.items("network.allowUnixSockets")) grantSocket(tally, socket);
  for (const service of section.items("network.allowMachLookup")) {
    const { written: value = "", name, place } = service;
    tally.grant({ kind: "host", name: "ipc", value }, place, `through ${name}, on macOS`);
    const message = `on macOS, commands can call ${quote(value)}, which runs outside the sandbox`;
    tally.remarkOnItem("way-out", service, message, "Remove it if the work allows.");
  }
  const binding = section.value("network.allowLocalBinding");
  if (binding.flag()) tally.egress("localhost:*", binding, `through ${binding.name}, on macOS`);
  for (const port of section.items("network.allowLocalPorts"))
    tally.egress(`localhost:${port.written}`, port, `through ${port.name}, on macOS`);
}

function grantSocket(tally: AgentTally, socket: Setting): void {
  const { written = "", name, place } = socket;
  const path = tally.pathOf(beforeGlob(written));
  const isEngine = !(path instanceof Invalid) && holdsEngineSocket(path);
  const cause = `through ${name}, on macOS`;
  if (isEngine) tally.grant(ENGINE_SOCKET, place, cause);
  else tally.mount("rw", beforeGlob(written), place, cause);
  const server = isEngine ? "a container engine" : "a program outside the sandbox";
  const message = `on macOS, commands can give orders to ${server} through ${quote(written)}`;
  tally.remarkOnItem("way-out", socket, message, "Remove the socket if the work allows.");
}
