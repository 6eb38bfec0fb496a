import { maskAssignments } from "../../finding/secrets.js";
import { quote } from "../../finding/words.js";
import { commandLine } from "../docker/commands.js";
import type { NativeGrant } from "../sandbox.js";
import type { Setting } from "../setting.js";
import type { AgentTally } from "./tally.js";

type More = Partial<NativeGrant>;

export function grantCommand(tally: AgentTally, command: Setting, cause: string, more?: More) {
  if (!command.isGiven) return;
  if (command.written === undefined) command.doubt("text");
  else if (command.written.trim() !== "")
    tally.hostCommand(maskAssignments(commandLine(command.node)), command.place, cause, more);
}

/** Each event has a list of hooks, or of groups that each have one. */
export function grantHooks(tally: AgentTally, events: [string, Setting][], more?: More): void {
  for (const [event, list] of events) {
    for (const hook of list.items().flatMap((each) => [each, ...each.get("hooks").items()])) {
      for (const key of ["command", "commandWindows", "command_windows"])
        grantCommand(tally, hook.get(key), `through a hook on ${quote(event)}`, more);
    }
  }
}

export function grantServer(tally: AgentTally, name: string, server: Setting, more?: More): void {
  const cause = `through the MCP server ${quote(name)}`;
  const command = server.get("command");
  const args = server.get("args").items();
  if (command.node?.kind !== "scalar" || args.length === 0)
    grantCommand(tally, command, cause, more);
  else {
    const items = [command, ...args].flatMap(({ node }) => node ?? []);
    const line = commandLine({ kind: "list", place: command.place, items });
    tally.hostCommand(maskAssignments(line), command.place, cause, more);
  }
}
