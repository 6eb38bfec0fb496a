import { codeOf, messageOf } from "../finding/error.js";
import { SourceFile, startOf } from "../finding/place.js";
import { maskSecrets } from "../finding/secrets.js";
import { labelOf, type Tree } from "../source/tree.js";
import { decode } from "./decode.js";
import { parseJson } from "./json.js";
import { MAX_BYTES } from "./limits.js";
import { type FoundSecret, maskDocument } from "./mask-document.js";
import { type Node, unreadable } from "./node.js";
import { ParseFailure, type Problem } from "./problem.js";
import { parseYaml } from "./yaml.js";

export interface Document {
  readonly file: SourceFile;
  /** Unreadable when the file could not be parsed. */
  readonly root: Node;
  readonly problems: readonly Problem[];
  readonly secrets: readonly FoundSecret[];
}

export interface TextFile {
  readonly file: SourceFile;
  readonly failure?: ParseFailure;
}

/** Undefined means that the file holds no value. */
export type Parser = (file: SourceFile, text: string, problems: Problem[]) => Node | undefined;

const PARSERS = { json: parseJson, yaml: parseYaml };

const READ_ERRORS: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist, or is a link to nothing",
  ELOOP: "it is a link that leads back to itself",
  ENOTDIR: "a part of its path is not a folder",
  EACCES: "permission is denied",
  EEXIST: "it exists already",
  ENOSPC: "there is no space left",
  EROFS: "its file system is read-only",
};

/** Why a tree could not read a path, without the absolute path that Node's own message has. */
export function whyUnreadable(error: unknown): string {
  const code = codeOf(error);
  return code === undefined ? messageOf(error) : (READ_ERRORS[code] ?? code);
}

export function readText(tree: Tree, path: string, limit = MAX_BYTES): TextFile {
  const file = new SourceFile(path, labelOf(tree, path));
  const failed = (message: string, help: string, offset = 0) => ({
    file,
    failure: new ParseFailure({ file, start: offset, end: offset }, message, help),
  });
  try {
    const bytes = tree.read(path, limit);
    if (!bytes)
      return failed(
        `the file is larger than ${limit / MAX_BYTES} MiB`,
        "Keep large data in a file of its own.",
      );
    const { text, fault } = decode(bytes);
    file.text = text;
    return fault ? failed(fault.message, "Save it as UTF-8.", fault.offset) : { file };
  } catch (error) {
    return failed(
      `the file cannot be read: ${whyUnreadable(error)}`,
      "Make it a readable, regular file.",
    );
  }
}

/** Never throws for bad input: whatever is wrong with the file is among the problems. */
export function readDocument(tree: Tree, path: string): Document {
  const source = readText(tree, path);
  return parseDocument(source, syntaxOf(path));
}

export function syntaxOf(path: string): "json" | "yaml" {
  return path.endsWith(".json") ? "json" : "yaml";
}

/** Parses the file's text, or only its first `length` characters. */
export function parseDocument(
  { file, failure }: TextFile,
  syntax: "json" | "yaml" | Parser,
  length?: number,
): Document {
  const problems: Problem[] = [];
  try {
    if (failure) throw failure;
    const parsed = (typeof syntax === "string" ? PARSERS[syntax] : syntax)(
      file,
      file.text.slice(0, length),
      problems,
    );
    if (!parsed)
      throw new ParseFailure(startOf(file), "the file is empty", "Fill it in, or delete it.");
    const { root = parsed, secrets } = maskDocument(file, parsed);
    return { file, root, problems: problems.map(withoutSecrets), secrets };
  } catch (error) {
    if (!(error instanceof ParseFailure)) throw error;
    const { at, message, help } = error;
    const { secrets } = maskDocument(file, undefined);
    return {
      file,
      root: unreadable(at),
      problems: [{ kind: "parse-error", at, message: maskSecrets(message), help }],
      secrets,
    };
  }
}

/** A duplicate key is quoted before the document is masked. */
function withoutSecrets(problem: Problem): Problem {
  return {
    ...problem,
    message: maskSecrets(problem.message),
    subject: maskSecrets(problem.subject ?? ""),
  };
}
