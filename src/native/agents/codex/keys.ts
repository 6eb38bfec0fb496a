import { didYouMean, quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import type { AgentTally } from "../tally.js";

const words = (text: string) => text.trim().split(/\s+/);

/** Codex drops these from a project's file, so that a repository cannot choose them. */
export const NOT_FOR_PROJECTS = words(`
  notify profile profiles model_provider model_providers openai_base_url chatgpt_base_url otel
  apps_mcp_product_sku responses_api_metadata experimental_realtime_ws_base_url
  experimental_realtime_webrtc_call_base_url features.respect_system_proxy
  features.network_proxy.credential_broker`);

const AT_THE_TOP = words(`
  sandbox_mode sandbox_workspace_write default_permissions permissions approval_policy
  approvals_reviewer shell_environment_policy`);
const WORKSPACE_WRITE = words(
  "writable_roots network_access exclude_slash_tmp exclude_tmpdir_env_var",
);
const NETWORK = words(`
  enabled domains unix_sockets allow_local_binding dangerously_allow_all_unix_sockets mode
  dangerously_allow_non_loopback_proxy proxy_url socks_url enable_socks5 enable_socks5_udp
  allow_upstream_proxy`);

/** The keys of each table that bears on the sandbox. `*` is a profile's name. */
export const KEYS_OF = new Map(
  Object.entries({
    sandbox_workspace_write: WORKSPACE_WRITE,
    shell_environment_policy: words(`
    inherit ignore_default_excludes exclude include_only filters set experimental_use_profile`),
    "approval_policy.granular": words(
      "sandbox_approval rules mcp_elicitations request_permissions skill_approval",
    ),
    "features.network_proxy": NETWORK,
    "permissions.*": words("description extends workspace_roots filesystem network"),
    "permissions.*.network": [...NETWORK, "mitm"],
  }),
);

/** Where a key counts. TOML puts one that follows a table's header in that table. */
const HOMES = new Map([
  ...AT_THE_TOP.filter((name) => name !== "permissions").map((name) => [name, ""] as const),
  ...WORKSPACE_WRITE.map((name) => [name, "sandbox_workspace_write"] as const),
  ["network_proxy", "features"],
]);

/** Codex gains keys often, so at the top only those that sound like a limit are judged. */
const SOUNDS_LIKE_A_LIMIT = /sandbox|approv|permission|network|writ|^allow|^deny|filesystem/i;
export const NO_LIMITS = words(
  "allow_login_shell allow_symlinked_codex_home include_permissions_instructions",
);

/** Each remark repeats its table's name. */
const LONGEST_NAME = 300;

const soundsLikeLimit = (name: string) =>
  SOUNDS_LIKE_A_LIMIT.test(name) && !NO_LIMITS.includes(name);

/** Notes each key of one file that Codex passes over. True if the file speaks of a sandbox. */
export function checkKeys(config: Setting, tally: AgentTally): boolean {
  checkTable(config, "", tally);
  return holdsLimit(config) || config.entries().some(([name]) => soundsLikeLimit(name));
}

function checkTable(table: Setting, path: string, tally: AgentTally): void {
  for (const [name, setting] of table.entries()) {
    const fault =
      ignored(setting) ??
      (path === "" ? faultAtTop(name, setting) : faultBelow(name, setting, path));
    const step = path === "permissions" ? "*" : name;
    if (fault) tally.remark("false-limit", setting, ...fault);
    else if (setting.node?.kind === "map" && setting.name.length < LONGEST_NAME)
      checkTable(setting, path === "" ? step : `${path}.${step}`, tally);
  }
}

type Fault = [message: string, help: string] | undefined;

function ignored({ name }: Setting): Fault {
  if (!NOT_FOR_PROJECTS.includes(name)) return undefined;
  return [`Codex ignores ${name} in a project's file`, "Move it to the user's own config."];
}

function faultAtTop(name: string, setting: Setting): Fault {
  if (HOMES.get(name)) return misplaced(name, "at the top level");
  return soundsLikeLimit(name) ? unknown(name, setting, AT_THE_TOP) : undefined;
}

function faultBelow(name: string, setting: Setting, path: string): Fault {
  // A profile or a server may have any name.
  const isKey = !["permissions", "mcp_servers"].includes(path) || setting.node?.kind !== "map";
  const isOfApp = name === "approvals_reviewer" && path.startsWith("apps.");
  if (isKey && !isOfApp && HOMES.has(name) && HOMES.get(name) !== path)
    return misplaced(name, `under [${setting.name.slice(0, -name.length - 1)}]`);
  const known = KEYS_OF.get(path);
  return known && unknown(name, setting, known);
}

function misplaced(name: string, where: string): Fault {
  const home = HOMES.get(name);
  const help = home ? `Move it under [${home}].` : "Move it above the first table.";
  return [`Codex does not read ${name} ${where}`, help];
}

function unknown(name: string, setting: Setting, known: readonly string[]): Fault {
  if (known.includes(name)) return undefined;
  const message = `Codex has no setting ${quote(setting.name)}, so it limits nothing`;
  return [message + didYouMean(name, known), "Correct it, or remove it."];
}

function holdsLimit(setting: Setting): boolean {
  if (setting.node?.kind !== "map") return false;
  return setting.entries().some(([name, each]) => HOMES.has(name) || holdsLimit(each));
}
