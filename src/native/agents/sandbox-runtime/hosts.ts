import { Bound } from "../../../envelope/bound.js";
import type { Grant } from "../../../envelope/grant.js";
import { Invalid } from "../../../envelope/invalid.js";
import { parseTarget, type Target } from "../../../envelope/target.js";
import { quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import type { AgentTally } from "../tally.js";

/** A host or a path, taken out of a list's item or a rule. */
export interface Entry {
  readonly text: string;
  readonly setting: Setting;
  readonly cause: string;
}

export function entriesOf(items: readonly Setting[], where = ""): Entry[] {
  return items.map((setting) => ({
    text: setting.written ?? "",
    setting,
    cause: `through ${setting.name}${where}`,
  }));
}

/** An item is a name, or a map with one name or several under `key`. */
export function named(items: readonly Setting[], key: string, where = ""): Entry[] {
  const names = items.map((item) => (item.node?.kind === "map" ? item.get(key) : item));
  return entriesOf(
    names.flatMap((name) => (name.node?.kind === "list" ? name.items() : name)),
    where,
  );
}

/** Grants the allowed hosts that no deny takes away whole. True if the denies close every host. */
export function grantHosts(tally: AgentTally, allowed: Entry[], denied: Entry[]): boolean {
  const closed = new Bound(denied.flatMap((entry) => closedBy(tally, entry)));
  if (denied.some(({ text }) => text === "*")) return true;
  for (const { text, setting, cause } of allowed) {
    const target = targetOf(text);
    if (!target) setting.doubt("a host name, with or without a port");
    else if (!closed.covers({ kind: "egress", target }))
      tally.grant({ kind: "egress", target }, setting.place, cause);
  }
  return false;
}

function closedBy(tally: AgentTally, { text, setting, cause }: Entry): Grant[] {
  // The tool compares names as they are written, so another spelling of a host closes nothing.
  const target = /[^!-~]|\.(?::|$)/.test(text) ? undefined : targetOf(text);
  if (target) {
    tally.deny({ kind: "egress", target }, setting.place, cause);
    return [{ kind: "egress", target }];
  }
  const message = `${quote(text)} in ${setting.name} matches no host, so it closes nothing`;
  const help = "Write a name, or *. and a name.";
  // Only a network rule may have a star anywhere.
  if (/^[\w.*:-]+$/.test(text) && text.includes("*") && !setting.name.endsWith("Domains"))
    tally.deny({ kind: "unresolved", name: `egress:${text}` }, setting.place, cause);
  else tally.remarkOnItem("false-limit", setting, message, help);
  return [];
}

/** With no port, an entry stands for every port. There are no ranges of addresses. */
function targetOf(text: string): Target | undefined {
  const target = /\/|:\*$/.test(text) ? undefined : parseTarget(text);
  if (!target || target instanceof Invalid) return undefined;
  return target.port === "web" ? { ...target, port: "any" } : target;
}
