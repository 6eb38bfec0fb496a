import { basename, dirname } from "node:path";
import type { NativeFormat } from "../../sandbox.js";
import { grantHooks } from "../hooks.js";
import { grantServer } from "../programs.js";
import { SettingsFolder } from "../settings-folder.js";
import { readSandbox } from "./sandbox.js";

const NAMES = ["sandbox.json", "permissions.json", "hooks.json", "mcp.json"];

export const cursorFormat: NativeFormat = {
  name: "cursor",
  mayRead: (fileName) => NAMES.includes(fileName),
  read(path, context) {
    if (basename(dirname(path)) !== ".cursor") return undefined;
    const folder = new SettingsFolder("Cursor", dirname(dirname(path)), path, context);
    const { tally } = folder;
    const top = folder.open(".cursor/sandbox.json");
    readSandbox(top, folder.open(".cursor/permissions.json"), tally);
    grantHooks(tally, folder.open(".cursor/hooks.json").get("hooks").entries());
    for (const [name, server] of folder.open(".cursor/mcp.json").get("mcpServers").entries())
      grantServer(tally, name, server, { asksOnce: true });
    return folder.result(top.entries().some(([name]) => name !== "$schema"));
  },
};
