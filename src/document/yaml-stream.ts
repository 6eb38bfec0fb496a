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
  const converter = new Converter(file, problems, { doubtsMerges: true });
  const items = [...yamlDocuments(file, text, tags)].flatMap(({ contents }) =>
    contents ? [converter.convert(contents, 0)] : [],
  );
  return { kind: "list", place: startOf(file), items };
}
