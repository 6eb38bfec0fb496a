import { commandLine } from "../docker/commands.js";
import type { Container } from "../docker/container.js";
import { membersOf, textsIn, valueAt } from "../docker/nodes.js";
import type { Config } from "./config.js";

/** `initializeCommand` runs on the host. As an object, it holds several commands. */
export function readHostCommands(container: Container, config: Config): void {
  const given = valueAt(config.node, "initializeCommand");
  if (!given) return;
  const commands = given.kind === "map" ? membersOf(given).map(({ node }) => node) : [given];
  for (const command of commands) {
    const origin = { at: command.place, cause: "through initializeCommand" };
    if (command.kind === "unreadable") container.host("command", origin);
    else if (textsIn(command).some(Boolean))
      container.host("command", origin, commandLine(command));
  }
}
