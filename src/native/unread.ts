import { basename } from "node:path";
import { readText } from "../document/read.js";
import { count, listed } from "../finding/words.js";
import { labelOf, type Tree } from "../source/tree.js";
import { mayHoldSign, SIGNS } from "./unread-signs.js";
import { filesUnder } from "./walk.js";

interface UnreadFile {
  readonly file: string;
  /** Of the first sign in it. */
  readonly line: number;
  /** In our own words and never the file's, such as "docker run". */
  readonly holds: string[];
}

export interface Unread {
  readonly files: UnreadFile[];
  /** How many files the limits kept from the search. */
  readonly unsearched: number;
}

const MOST_FILES = 20_000;
const MOST_CHARACTERS = 200 * 2 ** 20;

/** Prose, other people's code and what a build writes. */
const PASSED_OVER =
  /\.(?:min|bundle|d)\.[cm]?[jt]s$|(?:^|\/)(?:node_modules|site-packages|vendor|\.yarn)\//;
const COMMENT = /^[ \t]*(?:#|\/\/|\/?\*|<!--|::|rem\s).*/gim;

const NAMES = [...new Set(SIGNS.map(({ names }) => names))];
const isWanted = (name: string) => NAMES.some((names) => names.test(name));

/** The files at or below some paths that seem to define or create a sandbox that no format reads. */
export function findUnread(tree: Tree, paths: readonly string[]): Unread {
  const found = paths.flatMap((start) =>
    tree.kind(start) === "folder"
      ? filesUnder(tree, start, { isWanted, allTracked: false }).flatMap(({ path, whyUnlisted }) =>
          whyUnlisted || PASSED_OVER.test(labelOf({ cwd: start }, path)) ? [] : path,
        )
      : [start].filter((path) => isWanted(basename(path))),
  );
  // What is near the top is most often the project's own, so the limits cut off the deepest.
  const queue = Array.from(new Set(found), (path) => ({ path, depth: path.split(/[/\\]/).length }));
  queue.sort((a, b) => a.depth - b.depth);

  const files: UnreadFile[] = [];
  let [searched, characters] = [0, 0];
  for (const { path } of queue.slice(0, MOST_FILES)) {
    if (characters > MOST_CHARACTERS) break;
    const { file } = readText(tree, path);
    searched += 1;
    characters += file.text.length;
    const held = heldIn(basename(path), file.text);
    if (held[0]) files.push({ file: file.label, line: held[0].line, holds: namesOf(held) });
  }
  return { files, unsearched: queue.length - searched };
}

const namesOf = (held: readonly { name: string }[]) => [...new Set(held.map(({ name }) => name))];

function heldIn(fileName: string, text: string): { name: string; line: number }[] {
  if (!mayHoldSign(fileName, text)) return [];
  const likely = SIGNS.filter(
    ({ names, needs, pattern }) =>
      names.test(fileName) && pattern.test(text) && needs?.test(text) !== false,
  );
  if (likely.length === 0) return [];
  const code = text.replace(COMMENT, "");
  return likely
    .flatMap(({ holds, pattern }) => {
      const index = code.search(pattern);
      return index < 0 ? [] : { name: holds, line: code.slice(0, index).split("\n").length };
    })
    .sort((a, b) => a.line - b.line);
}

const MOST_NAMED = 5;

/** The one note on them all, or none if there is nothing to say. */
export function unreadNote({ files, unsearched }: Unread): string[] {
  const named = files.map(({ file, line, holds }) => `${file}:${line} (${holds.join(", ")})`);
  const sentences = [
    files.length > 0 &&
      `Not read, though they seem to define or create sandboxes: ${listed(named, "and", MOST_NAMED)}.`,
    files.length > MOST_NAMED && "The JSON lists them all.",
    unsearched > 0 &&
      `The search for sandboxes in scripts and code left out ${count(unsearched, "file")}: audit a smaller folder.`,
  ].filter(Boolean);
  return sentences.length > 0 ? [sentences.join(" ")] : [];
}
