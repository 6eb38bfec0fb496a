import { extname } from "node:path";
import { parseEnvFile } from "../../document/env-file.js";
import type { Node } from "../../document/node.js";
import { type Parser, parseDocument, readText, type TextFile } from "../../document/read.js";
import { parseToml } from "../../document/toml.js";
import { COMPOSE_TAGS, parseYamlStream } from "../../document/yaml-stream.js";
import { maskSecrets } from "../../finding/secrets.js";
import { count } from "../../finding/words.js";
import type { OtherChange } from "../../generated/types.js";
import type { Input, NativeFile } from "../../native/sandbox.js";
import { differs, type FileAt } from "../../source/differs.js";
import { labelOf } from "../../source/tree.js";
import { HIDDEN, isReordered, type SettingChange, settingChanges } from "./setting-changes.js";

const MOST_LISTED = 20;
const FROM = /^FROM[ \t]+(?:--\S+[ \t]+)?([\w.:/@${}-]+)/;

const yaml: Parser = (file, text, problems) => parseYamlStream(file, text, problems, COMPOSE_TAGS);
const SYNTAXES = new Map<string, "json" | Parser>([
  [".json", "json"],
  [".yaml", yaml],
  [".yml", yaml],
  [".toml", parseToml],
]);

/** Every file that defines or feeds the sandboxes of some native files, once. */
export function sourcesOf(files: readonly (NativeFile | undefined)[]): Input[] {
  const all = files.flatMap((each): Input[] =>
    each
      ? [...[each.file.path, ...each.parts].map((path) => ({ path })), ...(each.inputs ?? [])]
      : [],
  );
  const envFiles = all.filter(({ isEnvFile }) => isEnvFile);
  return [...new Map([...all, ...envFiles].map((input) => [input.path, input])).values()];
}

/**
 * What differs in one such file. It asks no reader, so a setting that no reader knows is listed too.
 * Empty only if both sides have the same bytes, or were read in full and say the same.
 */
export function fileChanges(
  before: FileAt,
  after: FileAt,
  isEnvFile = false,
): Omit<OtherChange, "template">[] {
  if (!differs(before, after)) return [];
  const changes = changesIn(before, after, isEnvFile);
  const more = {
    what: count(changes.length - MOST_LISTED, "more setting"),
    from: HIDDEN,
    to: HIDDEN,
  };
  const file = labelOf(after.tree, after.path);
  return (changes.length > MOST_LISTED ? [...changes.slice(0, MOST_LISTED), more] : changes).map(
    (change) => ({ file, ...change }),
  );
}

function changesIn(base: FileAt, head: FileAt, isEnvFile: boolean): SettingChange[] {
  if (!base.tree.kind(base.path)) return [{ what: "file", from: null, to: "added" }];
  if (!head.tree.kind(head.path)) return [{ what: "file", from: "present", to: null }];
  const [before, after] = [readText(base.tree, base.path), readText(head.tree, head.path)];
  if (before.failure || after.failure)
    return [{ what: "contents that cannot be compared", from: HIDDEN, to: HIDDEN }];
  const byLine = lineChanges(before.file.text, after.file.text);
  const [olds, news] = isEnvFile ? [before, after].map(variablesIn) : [];
  if (olds && news) return variableChanges(olds, news);
  const [old, now] = isEnvFile ? [] : [before, after].map(settingsIn);
  return old && now ? settingChanges(old, now) : byLine;
}

function settingsIn(source: TextFile): Node | undefined {
  const syntax = SYNTAXES.get(extname(source.file.path).toLowerCase());
  const document = syntax && parseDocument(source, syntax);
  if (!document || document.problems.length > 0) return undefined;
  const { root } = document;
  const [only, second] = root.kind === "list" ? root.items : [];
  // A file of one document with no name of its own, such as a compose file, is that document.
  const isNamed = only?.kind === "map" && only.entries.has("metadata");
  return syntax === yaml && only && !second && !isNamed ? only : root;
}

/** Undefined if it cannot be parsed. */
function variablesIn({ file }: TextFile): Map<string, string> | undefined {
  const { variables, fault } = parseEnvFile(file.text, "compose");
  if (fault) return undefined;
  const values = new Map<string, string>();
  for (const { name, ...value } of variables)
    values.set(name, (values.get(name) ?? "") + JSON.stringify(value));
  return values;
}

function variableChanges(olds: Map<string, string>, news: Map<string, string>): SettingChange[] {
  // A value may refer to the variables above it.
  if (isReordered(olds, news))
    return [{ what: "order of the variables", from: HIDDEN, to: HIDDEN }];
  return [...new Set([...olds.keys(), ...news.keys()])]
    .filter((name) => olds.get(name) !== news.get(name))
    .map((name) => ({
      // A line of a key that lacks its quotes can pass for a name.
      what: /^[A-Z_][A-Z\d_]*$/.test(name) ? maskSecrets(name) : "a variable",
      from: olds.has(name) ? HIDDEN : null,
      to: news.has(name) ? HIDDEN : null,
    }));
}

/** For a Dockerfile, a script, or a file that does not parse. */
function lineChanges(before: string, after: string): SettingChange[] {
  if (before === after) return [];
  const [olds, news] = [before.split("\n"), after.split("\n")];
  const first = [...news, undefined].findIndex((line, index) => line !== olds[index]);
  const images = (lines: string[]) =>
    maskSecrets(lines.flatMap((line) => FROM.exec(line)?.[1] ?? []).join(", ")) || null;
  const [from, to] = [images(olds), images(news)];
  return [
    { what: `text from line ${first + 1}`, from: HIDDEN, to: HIDDEN },
    ...(from === to ? [] : [{ what: "FROM", from, to }]),
  ];
}
