import { basename, dirname, relative, resolve, sep } from "node:path";
import { type EnvDialect, type EnvVariable, parseEnvFile } from "../../document/env-file.js";
import type { Problem } from "../../document/problem.js";
import { type Document, parseDocument, readText } from "../../document/read.js";
import { parseYaml } from "../../document/yaml.js";
import { COMPOSE_TAGS, hiddenLines } from "../../document/yaml-stream.js";
import type { Fault } from "../../finding/finding.js";
import { type Place, SourceFile } from "../../finding/place.js";
import { isGitTop, upToGitTop } from "../../source/ancestors.js";
import { bytesOf } from "../../source/git-index.js";
import { isWithin, type Tree } from "../../source/tree.js";
import type { NativeFile, NativeSandbox, ReadContext } from "../sandbox.js";
import { Inputs } from "./inputs.js";

interface ReadEnvFile {
  /** Its text is not masked, so no place may point into it. */
  readonly file: SourceFile;
  readonly variables: readonly EnvVariable[];
  readonly isBroken: boolean;
}

const parseCompose = (file: SourceFile, text: string, problems: Problem[]) => {
  problems.push(...hiddenLines(file, text));
  return parseYaml(file, text, problems, COMPOSE_TAGS);
};

export function gitTopOf(tree: Tree, folder: string): string | undefined {
  const last = [...upToGitTop(tree, folder)].at(-1);
  return last !== undefined && isGitTop(tree, last) ? last : undefined;
}

/** Opens the files that one config refers to, never outside its repository, and keeps account. */
export class Files {
  readonly tree: Tree;
  readonly root: string;
  readonly gitTop: string | undefined;
  readonly problems: Fault[] = [];
  readonly inputs: Inputs;
  readonly #envFiles = new Map<string, ReadEnvFile>();
  readonly #opened = new Set<string>();

  constructor({ tree, root }: ReadContext) {
    this.tree = tree;
    this.root = root;
    this.gitTop = gitTopOf(tree, root);
    this.inputs = new Inputs(tree, this.gitTop ?? root);
  }

  get opened(): string[] {
    return [...this.#opened];
  }

  /** A path as grants spell it, from the root. */
  nameOf(path: string): string {
    return relative(this.root, path).replaceAll(sep, "/") || ".";
  }

  /** Where a file's reference leads. Windows users write backslashes, which elsewhere are part of a name. */
  locate(folder: string, reference: string): string {
    const portable = resolve(folder, reference.replaceAll("\\", "/"));
    const literal = resolve(folder, reference);
    if (literal === portable || !this.has(literal)) return portable;
    this.inputs.add(portable);
    return literal;
  }

  isInRepository(path: string): boolean {
    return isWithin(path, this.gitTop ?? this.root);
  }

  has(path: string): boolean {
    if (!this.isInRepository(path)) return false;
    // What may be there is tried, and so fails as unreadable rather than as missing.
    return this.tree.kind(path) !== undefined || this.tree.hides?.(path) === true;
  }

  /** The links in the repository that lie on the way to a path. */
  *linksTo(path: string): Generator<string> {
    const top = this.gitTop ?? this.root;
    for (let step = path; step !== top && isWithin(step, top); step = dirname(step)) {
      if (this.#linksIn(dirname(step)).includes(basename(step))) yield step;
    }
  }

  passesLink(path: string): boolean {
    return !this.linksTo(path).next().done;
  }

  #linksIn(folder: string): string[] {
    try {
      return this.tree.list(folder).flatMap(({ name, isLink }) => (isLink ? name : []));
    } catch {
      // The engine makes a folder that is missing.
      return [];
    }
  }

  parse(path: string, syntax: "json" | "compose"): Document {
    const document = parseDocument(
      readText(this.tree, path),
      syntax === "json" ? syntax : parseCompose,
    );
    const { root, problems } = document;
    if (this.#opened.has(path)) return document;
    this.#opened.add(path);
    this.problems.push(...problems);
    if (root.kind === "list" || root.kind === "scalar")
      this.problems.push({ at: root.place, message: "the file does not hold a map of settings" });
    return document;
  }

  /** Undefined if it cannot be read. The text is not masked, so no place may point into it. */
  text(path: string): string | undefined {
    if (!this.has(path)) return undefined;
    const { file, failure } = readText(this.tree, path);
    if (failure && !this.#opened.has(path) && this.tree.kind(path) === "file")
      this.#fail(file, failure.at.start, failure);
    this.#opened.add(path);
    return failure ? undefined : file.text;
  }

  /** Whether a word is in a file, even one that is too large to parse. */
  mentions(path: string, word: string): boolean {
    const bytes = bytesOf(this.tree, path);
    return bytes.includes(word) || bytes.includes(word, 0, "utf16le");
  }

  /** Undefined if there is none, or git ignores it. */
  envFile(path: string, dialect: EnvDialect): ReadEnvFile | undefined {
    const key = `${dialect}\n${path}`;
    if (this.#envFiles.has(key) || !this.inputs.add(path, { isEnvFile: true }))
      return this.#envFiles.get(key);
    const { file, failure } = readText(this.tree, path);
    const { variables, fault } = parseEnvFile(file.text, dialect);
    if (failure) this.#fail(file, failure.at.start, failure);
    else if (fault) this.#fail(file, fault.offset, fault);
    const read = { file, variables, isBroken: Boolean(failure ?? fault) };
    this.#envFiles.set(key, read);
    return read;
  }

  #fail(file: SourceFile, offset: number, { message, help }: Omit<Fault, "at">): void {
    this.problems.push({ at: unquoted(file, offset), message, help });
  }

  result(file: SourceFile, sandboxes: readonly NativeSandbox[]): NativeFile {
    const parts = this.opened.filter((path) => path !== file.path);
    return { file, sandboxes, problems: this.problems, parts, inputs: this.inputs.all };
  }
}

/** A place in a file that is not masked. It has a line and a column, and no excerpt. */
export function unquoted({ path, label, text }: SourceFile, offset: number): Place {
  const file = new SourceFile(path, label, text.replace(/[^\n]/g, " "));
  return { file, start: offset, end: offset };
}
