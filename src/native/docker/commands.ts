import type { Node } from "../../document/node.js";
import { shellQuoted, shellWord } from "../../finding/words.js";
import { textsIn } from "./nodes.js";

/** A command as one line of shell, whether it is written as text or as a list of words. */
export function commandLine(command: Node | undefined): string {
  const words = textsIn(command);
  if (command?.kind === "list") return words.map(quoted).join(" ");
  const text = words.join(" ").trim();
  // Between quotes, and around a line break, a space may mean something.
  return /["'`\\\n]/.test(text) ? text : text.replace(/[ \t]+/g, " ");
}

/** To a shell, a first word with `=` in it would set a variable. */
function quoted(word: string, index: number): string {
  return index === 0 && word.includes("=") ? shellQuoted(word) : shellWord(word);
}
