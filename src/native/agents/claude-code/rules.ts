import { quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import type { Entry } from "../sandbox-runtime/hosts.js";
import type { Layers } from "./layers.js";

/** A permission rule: `Tool`, or `Tool(text)`. */
export interface Rule extends Entry {
  readonly tool: string;
}

type Verdict = "allow" | "ask" | "deny";

/** The rules of one list for one tool. A rule for the whole tool has the text "". */
export function rulesOf(layers: Layers, verdict: Verdict, tool: string): Rule[] {
  return layers
    .items(`permissions.${verdict}`)
    .flatMap((setting) => parse(setting) ?? [])
    .filter((rule) => rule.tool === tool);
}

/** The allow rules that no equal or whole-tool rule overrides: a deny or an ask beats an allow. */
export function approvals(layers: Layers, tool: string): Rule[] {
  const stricter = [...rulesOf(layers, "deny", tool), ...rulesOf(layers, "ask", tool)];
  const texts = new Set(stricter.map(({ text }) => text));
  return texts.has("") ? [] : rulesOf(layers, "allow", tool).filter(({ text }) => !texts.has(text));
}

function parse(setting: Setting): Rule | undefined {
  const { written = "" } = setting;
  const [, tool, text = ""] = /^(\w+)(?:\((.+)\))?$/s.exec(written) ?? [];
  const cause = `through the rule ${quote(written)}`;
  return tool ? { tool, text: text === "*" ? "" : text, setting, cause } : undefined;
}

export function hostsIn(rules: readonly Rule[]): Entry[] {
  return rules
    .filter(({ text }) => text.startsWith("domain:"))
    .map((rule) => ({ ...rule, text: rule.text.slice("domain:".length) }));
}

/** In a rule, `//x` is absolute and `/x` is in the project. */
export function pathsIn(rules: readonly Rule[]): Entry[] {
  const spelt = (text: string) => (/^\/(?!\/)/.test(text) ? `.${text}` : text);
  return rules.filter(({ text }) => text).map((rule) => ({ ...rule, text: spelt(rule.text) }));
}
