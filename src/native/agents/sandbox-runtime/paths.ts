import { posix } from "node:path";
import { Bound } from "../../../envelope/bound.js";
import type { Grant } from "../../../envelope/grant.js";
import { Invalid } from "../../../envelope/invalid.js";
import type { AgentTally } from "../tally.js";
import type { Entry } from "./hosts.js";

export interface PathEntry extends Entry {
  readonly byDefault?: boolean;
}

const GLOB = /[*?[\]]/;

/** Grants the paths that no deny takes away whole. A glob counts as the folder that it starts in. */
export function grantPaths(
  tally: AgentTally,
  mode: "ro" | "rw",
  allowed: readonly PathEntry[],
  denied: readonly Entry[],
): void {
  const mountOf = (text: string): Grant[] => {
    const path = tally.pathOf(text);
    return path instanceof Invalid ? [] : [{ kind: "mount", mode, path }];
  };
  for (const { text, setting, cause } of denied) tally.denyPath(mode, text, setting.place, cause);
  // The tool expands no variable, so a deny that has one closes nothing.
  const plain = denied.map(({ text }) => folderOf(text)).filter((text) => !/[*?[\]$%]/.test(text));
  const closed = new Bound(plain.flatMap(mountOf));
  for (const { text, setting, cause, byDefault } of allowed) {
    const whole = folderOf(text);
    const start = beforeGlob(whole);
    if (mountOf(start).some((grant) => closed.covers(grant))) continue;
    const part = start === whole ? "" : ", for the files there that its pattern matches";
    tally.mount(mode, start, setting.place, cause + part, byDefault ? { byDefault } : {});
  }
}

/** `folder/**` is the folder itself. */
const folderOf = (text: string) => (text.endsWith("/**") ? text.slice(0, -2) : text);

/** The folder that holds all that a glob matches. A later `..` may lead above where it starts. */
export function beforeGlob(text: string): string {
  const glob = text.search(GLOB);
  if (glob < 0) return text;
  const cut = text.lastIndexOf("/", glob) + 1;
  // `**` may stand for no folder at all.
  const rest = text
    .slice(cut)
    .split("/")
    .filter((step) => step !== "**");
  const ups = posix
    .normalize(rest.join("/"))
    .split("/")
    .filter((step) => step === "..");
  return text.slice(0, cut) + ups.join("/") || ".";
}
