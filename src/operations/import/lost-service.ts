import type { Node } from "../../document/node.js";
import { quote } from "../../finding/words.js";
import {
  itemsOf,
  type Member,
  membersOf,
  textOf,
  textsIn,
  valueAt,
} from "../../native/docker/nodes.js";
import { type Losses, words } from "./lost.js";

const KEYS = {
  // The docker runtime always has a read-only root. The rest are grants, stated or left over.
  carried:
    words(`image extends read_only privileged use_api_socket cap_add cap_drop pid ipc uts cgroup
    userns_mode network_mode ports secrets devices device_cgroup_rules gpus provider`),
  omitted: words("dns_opt dns_search mac_address platform shm_size"),
  ignored: words(`annotations attach container_name cpu_shares develop domainname expose healthcheck
    hostname init label_file labels logging mem_reservation mem_swappiness memswap_limit networks
    oom_score_adj profiles pull_policy restart scale stdin_open stop_grace_period stop_signal tty
    user working_dir`),
};

const SIZES = new Map(
  Object.entries({
    cpus: "cpu",
    mem_limit: "memoryMb",
    memory: "memoryMb",
    pids_limit: "maxProcesses",
    pids: "maxProcesses",
  } as const),
);
const OTHER_LIMIT = /^(?:cpu|blkio_config|ulimits|storage_opt)/;

/** What a compose service loses as a template of the docker runtime. */
export function sortService(service: Node, losses: Losses): void {
  for (const member of losses.rest(service, KEYS)) sortKey(member, losses);
  // These may have names and no values, or no keys at all.
  for (const { name, key, node } of membersOf(service)) {
    if (name === "environment") losses.variables(name, key, namesIn(node));
    if (name === "build" && valueAt(service, name)) losses.build(key);
    if (["depends_on", "links"].includes(name) && namesIn(node).length > 0)
      losses.sidecar(name, key, namesIn(node));
  }
}

function namesIn(node: Node): string[] {
  if (node.kind === "map") return membersOf(node).map(({ name }) => name);
  return textsIn(node).map((text) => text.split("=", 1).join());
}

function sortKey({ name, key, node }: Member, losses: Losses): void {
  if (/^(?:x-.*|environment|build|depends_on|links)$/.test(name)) return;
  if (name === "runtime") sortRuntime(node, losses);
  else if (name === "deploy") sortDeploy(node, losses);
  else if (SIZES.has(name) || OTHER_LIMIT.test(name)) losses.limit(name, key, SIZES.get(name));
  else if (["command", "entrypoint", "post_start", "pre_stop"].includes(name))
    losses.command(name, key, textsIn(node));
  else if (name === "env_file")
    losses.omit(name, key, "its plain variables are not copied; put them in env");
  else if (["volumes", "tmpfs", "security_opt"].includes(name)) {
    for (const item of itemsOf(node)) sortItem(name, item, losses);
  } else if (isGranted({ name, key, node }, losses)) return;
  else if (["configs", "extra_hosts", "group_add"].includes(name)) losses.omit(name, key);
  else losses.lose(name, key);
}

/** A key that the reader does not know is an unresolved grant, and a config from a file is a mount. */
function isGranted({ name, key, node }: Member, losses: Losses): boolean {
  // A template may reach a host of this list, and still does not know it by that name.
  if (name === "extra_hosts") return false;
  if (name !== "configs")
    return losses.grantsIn(node) || losses.granted.some(({ at }) => at === key);
  const mounts = losses.granted.filter(({ cause }) => cause === "through configs");
  return mounts.length >= itemsOf(node).length;
}

function sortItem(name: string, item: Node, losses: Losses): void {
  if (losses.grantsIn(item) || /^(?:no-new-privileges\b|\/tmp$)/.test(textOf(item) ?? "")) return;
  if (name === "security_opt")
    losses.lose(name, item.place, "a template has the engine's own profiles");
  else losses.volume(name, item.place);
}

function sortRuntime(node: Node, losses: Losses): void {
  const name = textOf(node) ?? "";
  if (/^(?:runc|crun)$/.test(name)) losses.ignored.push("runtime");
  else if (name !== "nvidia") {
    const cause = `the template runs without ${quote(name)}, and may isolate less; the kubernetes runtime takes a runtimeClass`;
    losses.lose("runtime", node.place, cause);
  }
}

function sortDeploy(deploy: Node, losses: Losses): void {
  for (const { name } of losses.rest(deploy, { carried: ["resources"] }))
    losses.ignored.push(`deploy.${name}`);
  if (valueAt(deploy, "resources", "reservations"))
    losses.ignored.push("deploy.resources.reservations");
  for (const { name, key } of membersOf(valueAt(deploy, "resources", "limits")))
    losses.limit(`deploy.resources.limits.${name}`, key, SIZES.get(name));
}
