import { parseHostPath } from "../../../envelope/host-path.js";
import { Invalid } from "../../../envelope/invalid.js";
import { holdsEngineSocket } from "../../../envelope/sensitive-paths.js";
import { ANYWHERE } from "../../../envelope/target.js";
import { quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { exactChoice, exactFlag } from "../exact.js";
import { grantHostLists, type ListedHosts } from "../host-lists.js";
import type { AgentTally } from "../tally.js";
import { type Layer, mergeTables } from "./layers.js";

/** `enabled` opens the network. Only the proxy, which is a feature of its own, narrows it again. */
export function readNetwork(
  enabled: Setting,
  ofProfile: Setting | undefined,
  { top, layers }: { top: Setting; layers: readonly Layer[] },
  tally: AgentTally,
): void {
  if (!exactFlag(enabled)) return;
  const feature = top.get("features", "network_proxy");
  const hasProxy = exactFlag(feature.node?.kind === "map" ? feature.get("enabled") : feature);
  const tables = [ofProfile?.node, feature.node];
  const network = tally.read(mergeTables(tables, enabled.key), ofProfile?.name ?? feature.name);
  const domains = network.get("domains");
  if (hasProxy) {
    const { allow, deny } = listsIn(domains, tally);
    // A rule's denial earns no credit, since a later rule or a person's answer replaces it.
    grantHostLists(tally, [...allow, ...allowedByRules(layers)], deny);
    readWaysOut(network, tally);
    return;
  }
  tally.grant({ kind: "egress", target: ANYWHERE }, enabled.place, `through ${enabled.name}`);
  if (domains.entries().length === 0) return;
  const message = "these domains limit nothing: Codex's proxy is off, so every host is open";
  tally.remark("false-limit", domains, message, "Set network_proxy = true under [features].");
}

function allowedByRules(layers: readonly Layer[]): ListedHosts[] {
  return layers
    .flatMap(({ rules }) => rules.flatMap((file) => file.get("network_rule").items()))
    .filter((rule) => rule.get("decision").written === "allow")
    .map((rule) => ({
      setting: rule,
      hosts: [hostOf(rule.get("host").text() ?? "")],
      cause: "through a network_rule",
    }));
}

function listsIn(domains: Setting, tally: AgentTally) {
  const lists = { allow: new Map<string, ListedHosts>(), deny: new Map<string, ListedHosts>() };
  for (const [key, setting] of domains.entries()) {
    const [host, decision] = [hostOf(key), exactChoice(setting, ["allow", "deny"])];
    const hosts = host.startsWith("**.") ? [host.slice(1), host.slice(3)] : [host];
    if (host.includes("/") || (host === "*" && decision === "deny"))
      tally.unresolved(setting.name, setting.key, "since Codex refuses that entry");
    else if (decision) lists[decision].set(host, { setting, hosts, cause: "through domains" });
  }
  // Of two spellings of one entry Codex keeps one, and it need not be the deny.
  for (const [host, { setting }] of lists.deny) {
    if (!lists.allow.has(host)) continue;
    lists.deny.delete(host);
    const message = `${quote(host)} is denied, and allowed in another spelling, which may win`;
    tally.remark("conflict", setting, message, "Spell it in one way.");
  }
  return { allow: [...lists.allow.values()], deny: [...lists.deny.values()] };
}

/** Codex drops a port, and opens or closes them all. */
function hostOf(key: string): string {
  const [, bare = key.trim()] = /^([^:]*):\d+$/.exec(key.trim()) ?? [];
  return bare.toLowerCase().replace(/\.$/, "");
}

function readWaysOut(network: Setting, tally: AgentTally): void {
  const local = network.get("allow_local_binding");
  if (exactFlag(local)) {
    tally.egress("localhost:*", local, "through allow_local_binding");
    const message = "allow_local_binding lets commands reach every service on the host's loopback";
    tally.remark("way-out", local, message, "Remove it, unless a test must start a server.");
  }
  const all = network.get("dangerously_allow_all_unix_sockets");
  if (exactFlag(all)) {
    tally.grant({ kind: "host", name: "engine-socket" }, all.place, `through ${all.name}`);
    const message = "commands can reach every socket of the host, a container engine's too";
    tally.remark("way-out", all, message, "List the sockets that they need in unix_sockets.");
  }
  for (const [written, socket] of network.get("unix_sockets").entries()) {
    if (exactChoice(socket, ["allow", "deny"]) !== "allow") continue;
    const [path, cause] = [parseHostPath(written), "through unix_sockets"];
    tally.mount("rw", written, socket.key, cause);
    if (!(path instanceof Invalid) && holdsEngineSocket(path))
      tally.grant({ kind: "host", name: "engine-socket" }, socket.key, cause);
    const message = `commands can reach the socket ${quote(written)}, whose server is outside the sandbox`;
    tally.remark(
      "way-out",
      socket,
      message,
      "Remove it, unless that server runs nothing for them.",
    );
  }
}
