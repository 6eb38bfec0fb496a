import { basename, dirname, relative, resolve, sep } from "node:path";
import type { Problem } from "../../document/problem.js";
import { type Document, parseDocument, readText } from "../../document/read.js";
import { parseYaml } from "../../document/yaml.js";
import { COMPOSE_TAGS } from "../../document/yaml-stream.js";
import type { Fault } from "../../finding/finding.js";
import type { SourceFile } from "../../finding/place.js";
import { isGitTop, upToGitTop } from "../../source/ancestors.js";
import { isWithin, type Tree } from "../../source/tree.js";
import type { NativeFile, NativeSandbox, ReadContext } from "../sandbox.js";

const parseCompose = (file: SourceFile, text: string, problems: Problem[]) =>
  parseYaml(file, text, problems, COMPOSE_TAGS);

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
  readonly #opened = new Set<string>();

  constructor({ tree, root }: ReadContext) {
    this.tree = tree;
    this.root = root;
    this.gitTop = gitTopOf(tree, root);
  }

  get opened(): string[] {
    return [...this.#opened];
  }

  /** A path as grants spell it, from the root. */
  nameOf(path: string): string {
    return relative(this.root, path).replaceAll(sep, "/") || ".";
  }

  /** Where a file's reference leads. Windows users write backslashes. */
  locate(folder: string, reference: string): string {
    return resolve(folder, reference.replaceAll("\\", "/"));
  }

  isInRepository(path: string): boolean {
    return isWithin(path, this.gitTop ?? this.root);
  }

  has(path: string): boolean {
    if (!this.isInRepository(path)) return false;
    // What may be there is tried, and so fails as unreadable rather than as missing.
    return this.tree.kind(path) !== undefined || this.tree.hides?.(path) === true;
  }

  /** Whether a link in the repository lies on the way to a path. */
  passesLink(path: string): boolean {
    const top = this.gitTop ?? this.root;
    for (let step = path; step !== top && isWithin(step, top); step = dirname(step)) {
      if (this.#linksIn(dirname(step)).includes(basename(step))) return true;
    }
    return false;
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
    this.#opened.add(path);
    return failure ? undefined : file.text;
  }

  result(file: SourceFile, sandboxes: readonly NativeSandbox[]): NativeFile {
    const parts = this.opened.filter((path) => path !== file.path);
    return { file, sandboxes, problems: this.problems, parts };
  }
}
