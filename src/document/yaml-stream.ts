import { type SourceFile, startOf } from "../finding/place.js";
import type { ListNode } from "./node.js";
import type { Problem } from "./problem.js";
import { Converter } from "./yaml.js";
import { yamlDocuments } from "./yaml-syntax.js";

/** Compose's own tags, with which a later file takes back what an earlier one said. */
export const COMPOSE_TAGS = ["!reset", "!override"];

/** Reads YAML that may hold several documents, as a list of them. The limits are for the whole file. */
export function parseYamlStream(
  file: SourceFile,
  text: string,
  problems: Problem[],
  tags?: readonly string[],
): ListNode {
  problems.push(...hiddenLines(file, text));
  const converter = new Converter(file, problems, { doubtsMerges: true });
  const items = [...yamlDocuments(file, text, tags)].flatMap(({ contents }) =>
    contents ? [converter.convert(contents, 0)] : [],
  );
  return { kind: "list", place: startOf(file), items };
}

/** Go's YAML readers, which kubectl and compose use, also end a line at these. Ours does not. */
export function hiddenLines(file: SourceFile, text: string): Problem[] {
  const breaks = Array.from(text.matchAll(/[\u0085\u2028\u2029][^\n]*/g));
  const start = breaks.find(([rest]) => /[:,]|- /.test(rest))?.index;
  if (start === undefined) return [];
  const at = { file, start, end: start + 1 };
  const message = "some readers end the line at this Unicode separator, and so see another setting";
  return [{ kind: "parse-error", at, message, help: "Remove it, or write a real line break." }];
}
