import { maskAssignments } from "../../../finding/secrets.js";
import { quote, shellWord } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { exactChoice } from "../exact.js";
import type { AgentTally } from "../tally.js";

/** A rule with more commands than this is shown as one, with its choices in braces. */
const MOST_COMMANDS = 16;

/** The prefixes that a stricter rule takes back, word by word. */
interface Stricter {
  endsHere?: boolean;
  readonly next: Map<string, Stricter>;
}

/** A command that a rule allows runs outside the sandbox, unasked. The strictest match wins. */
export function grantRules(files: readonly Setting[], tally: AgentTally): void {
  for (const code of files.flatMap((file) => file.get("unread").items())) {
    const name = maskAssignments(`${code.written}`.slice(0, 200)).replace(/\s+/g, " ");
    tally.unresolved(
      `rules:${name}`,
      code.place,
      "since sandpact reads plain rules, and runs no Starlark",
    );
  }
  const rules = files
    .flatMap((file) => file.get("prefix_rule").items())
    .map((rule) => ({
      rule,
      decision: exactChoice(rule.get("decision"), ["allow", "prompt", "forbidden"]) ?? "allow",
      commands: commandsOf(rule.get("pattern")),
    }));
  const stricter: Stricter = { next: new Map() };
  for (const { decision, commands } of rules)
    if (decision !== "allow") for (const words of commands) remember(stricter, words);
  for (const { rule, decision, commands } of rules) {
    if (decision !== "allow") continue;
    for (const words of commands.filter((each) => !isTakenBack(stricter, each))) {
      const value = maskAssignments(words.join(" "));
      tally.grant({ kind: "host", name: "unsandboxed", value }, rule.key, "through an allow rule");
      tally.remarks.push({
        kind: "way-out",
        at: rule.key,
        subject: value,
        message: `a rule lets ${quote(value)} run outside the sandbox, unasked and with any arguments`,
        help: 'Give it decision = "prompt", or remove it.',
      });
    }
  }
}

function commandsOf(pattern: Setting): string[][] {
  const choices = pattern
    .items()
    .map((word) => (word.node?.kind === "list" ? word.items() : [word]))
    .map((words) => words.map((word) => shellWord(word.written ?? word.doubt("text") ?? "")));
  if (choices.length === 0) return pattern.doubt("a list of words") ?? [];
  const total = choices.reduce((product, { length }) => product * length, 1);
  if (total > MOST_COMMANDS)
    return [choices.map((words) => (words.length > 1 ? `{${words}}` : `${words}`))];
  return Array.from({ length: total }, (_, index) => {
    let rest = index;
    return choices.map((words) => {
      const word = words[rest % words.length] ?? "";
      rest = Math.floor(rest / words.length);
      return word;
    });
  });
}

function remember(top: Stricter, words: readonly string[]): void {
  let node = top;
  for (const word of words) {
    const next = node.next.get(word) ?? { next: new Map() };
    node.next.set(word, next);
    node = next;
  }
  node.endsHere = true;
}

function isTakenBack(top: Stricter, words: readonly string[]): boolean {
  let node: Stricter | undefined = top;
  return words.some((word) => {
    node = node?.next.get(word);
    return node?.endsHere;
  });
}
