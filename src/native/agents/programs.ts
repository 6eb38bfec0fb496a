import { Invalid } from "../../envelope/invalid.js";
import { parseTarget } from "../../envelope/target.js";
import { holdsSecret, isSecretName } from "../../finding/secrets.js";
import { shellWord } from "../../finding/words.js";
import { commandLine } from "../docker/commands.js";
import type { NativeGrant } from "../sandbox.js";
import { type Setting, secretNamed } from "../setting.js";
import type { AgentTally } from "./tally.js";

export type More = Pick<NativeGrant, "asksOnce">;

export const OUTSIDE = ", which works outside the sandbox";

export function grantServer(tally: AgentTally, name: string, server: Setting, more: More): void {
  const cause = `through the MCP server ${shellWord(name)}${OUTSIDE}`;
  const [command, url] = [server.get("command"), server.get("url")];
  if (!command.isGiven && !url.isGiven) server.doubt("a server with a command or a url");
  grantCommand(tally, command, cause, more, server.get("args"));
  grantCommand(tally, server.get("headersHelper"), cause, more);
  if (url.isGiven) grantUrl(tally, url, cause, more);

  const pass = (secret: string, { place }: Setting) =>
    tally.grant(secretNamed(secret), place, cause, more);
  const given = [...server.get("env").entries(), ...server.get("headers").entries()];
  const words = [command, url, ...server.get("args").items()].map((word) => ["", word] as const);
  for (const [key, value] of [...given, ...words]) {
    const text = value.node?.kind === "scalar" ? (value.node.unmasked ?? value.node.text) : "";
    const variables = Array.from(
      text.matchAll(/\$\{(\w{1,128})(?:\}|:-)/g),
      ([, each = ""]) => each,
    );
    const secrets = variables.filter(isSecretName);
    for (const secret of secrets) pass(secret, value);
    if (secrets.length === 0 && text && holdsSecret(key, text)) pass(key, value);
  }
}

export function grantCommand(
  tally: AgentTally,
  command: Setting,
  cause: string,
  more: More,
  args?: Setting,
): void {
  if (command.node?.kind !== "scalar") command.doubt("text");
  else if (command.isGiven && command.written?.trim()) {
    const words = [command, ...(args?.items() ?? [])].flatMap(({ node }) => node ?? []);
    const list = { kind: "list", place: command.place, items: words } as const;
    const line = commandLine(args?.isGiven ? list : command.node);
    tally.hostCommand(line, command.place, cause, more);
  }
}

const PORTS: Readonly<Record<string, number>> = { http: 80, ws: 80, https: 443, wss: 443 };

export function grantUrl(tally: AgentTally, url: Setting, cause: string, more: More): void {
  // Only the host is taken, since the rest may hold a secret or a variable.
  const [, scheme = "", login = ""] = /^(\w{1,8}):\/\/([^/?#\\]*)/.exec(url.written ?? "") ?? [];
  const host = login.slice(login.lastIndexOf("@") + 1);
  const port = /:\d+$/.test(host) ? "" : `:${PORTS[scheme.toLowerCase()]}`;
  const target = parseTarget(host + port);
  if (target instanceof Invalid)
    tally.unresolved(url.name, url.place, `since the host in ${url.name} cannot be known here`);
  else tally.grant({ kind: "egress", target }, url.place, cause, more);
}
