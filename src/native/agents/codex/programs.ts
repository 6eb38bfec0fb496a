import { isSecretName } from "../../../finding/secrets.js";
import { quote } from "../../../finding/words.js";
import { type Setting, secretNamed } from "../../setting.js";
import { exactFlag } from "../exact.js";
import { grantHooks } from "../hooks.js";
import { grantCommand, grantServer, OUTSIDE } from "../programs.js";
import type { AgentTally } from "../tally.js";
import type { Layer } from "./layers.js";

const isOn = ([, table]: [string, Setting]) => exactFlag(table.get("enabled")) !== false;

/** What Codex itself starts or calls: MCP servers, plugins and hooks. */
export function readPrograms(top: Setting, layers: readonly Layer[], tally: AgentTally): void {
  for (const [name, server] of top.get("mcp_servers").entries().filter(isOn))
    readServer(name, server, tally);
  for (const [name, { key }] of top.get("plugins").entries().filter(isOn))
    tally.hostCommand(`plugin ${name}`, key, "since a plugin may bring hooks and MCP servers");
  const features = top.get("features");
  if (exactFlag(features.get("hooks").or(features.get("codex_hooks"))) === false) return;
  // Hooks do not replace each other: those of every layer run.
  const events = layers
    .flatMap(({ config, hooks }) => [config, hooks])
    .flatMap((file) => file?.get("hooks").entries() ?? [])
    .filter(([event]) => event !== "state");
  grantHooks(tally, events, { asksOnce: true });
}

function readServer(name: string, server: Setting, tally: AgentTally): void {
  const cause = `through the MCP server ${quote(name)}${OUTSIDE}`;
  grantServer(tally, name, server, {});
  grantCommand(tally, server.get("http_headers_helper"), cause, {});
  const variables = [
    server.get("bearer_token_env_var"),
    ...server
      .get("env_http_headers")
      .entries()
      .map(([, variable]) => variable),
    ...server
      .get("env_vars")
      .items()
      .map((item) => (item.node?.kind === "map" ? item.get("name") : item)),
  ];
  for (const { written, place, name: key } of variables) {
    // Whatever its name, a variable that is sent as a token is one.
    if (written && (isSecretName(written) || key.endsWith(".bearer_token_env_var")))
      tally.grant(secretNamed(written), place, cause);
  }
}
