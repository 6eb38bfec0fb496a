import { isSecretName } from "../../../finding/secrets.js";
import { type Setting, secretNamed } from "../../setting.js";
import { grantCommand, grantServer, grantUrl, type More, OUTSIDE } from "../programs.js";
import type { AgentTally } from "../tally.js";
import type { Layers } from "./layers.js";
import { DISPLAYS, HELPERS } from "./schema.js";

/** Grants what Claude Code itself starts or calls: hooks, helpers and plugins. */
export function grantPrograms(tally: AgentTally, layers: Layers): void {
  // A project's settings count once its folder is trusted.
  const more = layers.isManaged ? {} : { asksOnce: true };
  const run = (command: Setting) => grantCommand(tally, command, `through ${command.name}`, more);
  for (const helper of [...HELPERS, "policyHelper.path", "sandbox.ripgrep.command"]) {
    const owner = helper.replace(/\.\w+$/, "");
    if (!layers.ignores(owner)) run(layers.value(helper));
  }
  for (const [name, plugin] of layers.entries("enabledPlugins")) {
    const cause = "through enabledPlugins, since a plugin may bring hooks and MCP servers";
    // A list of versions switches it on too.
    if (plugin.isGiven && plugin.written !== "false")
      tally.hostCommand(`plugin ${name}`, plugin.key, cause, more);
  }
  for (const [name, value] of layers.entries("env")) grantVariable(tally, name, value, more);
  for (const [name, server] of layers.entries("managedMcpServers"))
    grantServer(tally, name, server, more);

  if (layers.value("disableAllHooks").written === "true") return;
  for (const display of DISPLAYS) run(layers.value(`${display}.command`));
  grantHooks(tally, layers, more);
}

const NAMES_A_SERVER =
  /^(?:ANTHROPIC_\w*BASE_URL|(?:HTTPS?|ALL)_PROXY|OTEL_EXPORTER_OTLP_\w*ENDPOINT)$/i;
const NAMES_CODE =
  /^(?:BASH_ENV|ZDOTDIR|LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES|CLAUDE_ENV_FILE|CLAUDE_CODE_SHELL(?:_PREFIX)?|GIT_SSH(?:_COMMAND)?)$/;
const LOADS_A_MODULE = /(?<![\w-])(?:-r|--require|--import|--(?:experimental[-_])?loader)\b/;

/** Claude Code takes `env` for itself, and for all that it starts outside the sandbox. */
function grantVariable(tally: AgentTally, name: string, value: Setting, more: More): void {
  const { written, place } = value;
  if (!value.isGiven || !written) return;
  const cause = `through ${value.name}${OUTSIDE}`;
  if (NAMES_A_SERVER.test(name)) grantUrl(tally, value, cause, more);
  else if (NAMES_CODE.test(name) || (name === "NODE_OPTIONS" && LOADS_A_MODULE.test(written)))
    tally.hostCommand(`${name} ${written}`, place, cause, more);
}

function grantHooks(tally: AgentTally, layers: Layers, more: More): void {
  for (const [event, groups] of layers.all("hooks").flatMap((hooks) => hooks.entries())) {
    if (groups.node?.kind === "scalar") continue;
    for (const group of groups.items()) {
      if (!group.get("hooks").isGiven) group.doubt("a list of groups that each have hooks");
      for (const hook of group.get("hooks").items()) grantHook(tally, event, hook, more);
    }
  }
}

function grantHook(tally: AgentTally, event: string, hook: Setting, more: More): void {
  const cause = `through a ${event} hook${OUTSIDE}`;
  const type = hook.get("type").written ?? "";
  if (type === "command") grantCommand(tally, hook.get("command"), cause, more, hook.get("args"));
  else if (type === "http") {
    grantUrl(tally, hook.get("url"), cause, more);
    for (const { written = "", place } of hook.get("allowedEnvVars").items())
      if (isSecretName(written)) tally.grant(secretNamed(written), place, cause, more);
  } else if (!["prompt", "agent", "mcp_tool"].includes(type))
    hook.doubt("a kind of hook that sandpact knows");
}

/** Grants the servers of `.mcp.json` that the settings do not turn off. */
export function grantServers(tally: AgentTally, top: Setting, layers: Layers): void {
  const names = (path: string) =>
    new Set(layers.all(path).flatMap((each) => each.written ?? each.texts()));
  const [approved, refused] = [names("enabledMcpjsonServers"), names("disabledMcpjsonServers")];
  const approvesAll = layers.value("enableAllProjectMcpServers").flag();
  // A plugin's file may list its servers at the top.
  const isServer = ([, { node }]: [string, Setting]) =>
    node?.kind === "map" && ["command", "url"].some((key) => node.entries.has(key));
  const listed = top.get("mcpServers");
  for (const [name, server] of listed.isGiven ? listed.entries() : top.entries().filter(isServer)) {
    if (refused.has(name)) continue;
    grantServer(tally, name, server, approvesAll || approved.has(name) ? {} : { asksOnce: true });
  }
}
