import { basename, dirname, join } from "node:path";
import { quote } from "../../../finding/words.js";
import type { NativeFormat } from "../../sandbox.js";
import type { Setting } from "../../setting.js";
import { grantHooks } from "../hooks.js";
import { grantCommand, grantServer, grantUrl, OUTSIDE } from "../programs.js";
import { SettingsFolder } from "../settings-folder.js";
import type { AgentTally } from "../tally.js";
import { checkKeys } from "./keys.js";
import { readSandbox } from "./sandbox.js";
import { readVariables } from "./variables.js";

const SETTINGS = ".gemini/settings.json";

export const geminiFormat: NativeFormat = {
  name: "gemini",
  mayRead: (fileName) => fileName === "settings.json" || fileName === ".env",
  read(path, context) {
    const isInFolder = basename(dirname(path)) === ".gemini";
    const isEnvFile = basename(path) === ".env";
    if (!isInFolder && !isEnvFile) return undefined;
    const project = isInFolder ? dirname(dirname(path)) : dirname(path);
    const folder = new SettingsFolder("Gemini CLI", project, path, context);
    const { tally, files } = folder;
    // An env file speaks only where no settings do, and a plain one may as well be compose's.
    const isOwn = () =>
      isInFolder ||
      (files.mentions(path, "GEMINI_SANDBOX") && !files.mentions(path, "COMPOSE_FILE"));
    if (
      isEnvFile &&
      (folder.has(join(project, SETTINGS)) || !files.inputs.admits(path) || !isOwn())
    )
      return undefined;
    const top = folder.open(SETTINGS);
    const variables = readVariables(top, folder);
    if (isEnvFile && variables.file?.path !== path) return undefined;
    if (isEnvFile && variables.file) folder.add(variables.file);
    const isMentioned = checkKeys(top, folder);
    const container = readSandbox(top, variables, folder);
    readHostCommands(top, tally);
    return folder.result(isMentioned || variables.file !== undefined, container);
  },
};

function readHostCommands(top: Setting, tally: AgentTally): void {
  const commands = [
    ...["discoveryCommand", "callCommand"].map((name) => top.get("tools", name)),
    top.get("mcp", "serverCommand"),
  ];
  for (const command of commands) grantCommand(tally, command, `through ${command.name}`, {});
  const [allowed, excluded] = ["allowed", "excluded"].map(
    (list) => new Set(top.get("mcp", list).texts()),
  );
  for (const [name, server] of top.get("mcpServers").entries()) {
    const isLeftOut = excluded?.has(name) || (allowed?.size && !allowed.has(name));
    if (isLeftOut) continue;
    const url = server.get("httpUrl");
    if (url.isGiven) grantUrl(tally, url, `through the MCP server ${quote(name)}${OUTSIDE}`, {});
    if (!url.isGiven || server.get("command").isGiven) grantServer(tally, name, server, {});
  }
  if (top.get("hooksConfig", "enabled").flag() === false) return;
  // Older versions kept these three beside the events.
  const events = top
    .get("hooks")
    .entries()
    .filter(([name]) => !["enabled", "disabled", "notifications"].includes(name));
  grantHooks(tally, events);
}
