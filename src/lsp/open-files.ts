import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Position, Range } from "vscode-languageserver";
import type { Location } from "../finding/place.js";
import { checkOpenFiles, type Verdict } from "../operations/editor/check.js";
import { Locator } from "../registry/locator.js";
import { DiskTree } from "../source/disk.js";
import { labelOf } from "../source/tree.js";
import { withUnsaved } from "../source/unsaved.js";

export interface OpenFile {
  readonly uri: string;
  readonly path: string;
  readonly version: number;
  readonly text: string;
}

/** Undefined for what is no file on this machine, such as a nameless buffer or an old revision. */
export function pathOf(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

/** The editor's files at one moment, laid over the disk. */
export class OpenFiles {
  readonly locator: Locator;
  readonly #byLabel: ReadonlyMap<string, OpenFile>;
  #verdicts: Promise<Map<string, Verdict>> | undefined;

  constructor(
    cwd: string,
    readonly all: readonly OpenFile[],
  ) {
    const bytes = new Map(all.map(({ path, text }) => [path, Buffer.from(text)]));
    this.locator = new Locator(withUnsaved(new DiskTree(cwd), bytes));
    this.#byLabel = new Map(all.map((file) => [labelOf({ cwd }, file.path), file]));
  }

  async verdictOn({ path }: OpenFile): Promise<Verdict> {
    this.#verdicts ??= checkOpenFiles(
      this.locator,
      this.all.map((file) => file.path),
    );
    const verdict = (await this.#verdicts).get(path);
    if (!verdict) throw new Error("a file that is not open has no verdict");
    return verdict;
  }

  /** An open file keeps the editor's own spelling of its address. */
  uriOf({ file }: Location): string {
    return this.#byLabel.get(file)?.uri ?? pathToFileURL(resolve(this.locator.tree.cwd, file)).href;
  }

  /** Both count UTF-16 units, but a finding starts from 1 and does not count a byte order mark. */
  rangeOf({ file, line, column, endLine, endColumn }: Location): Range {
    const mark = this.#byLabel.get(file)?.text.startsWith("\ufeff") ? 1 : 0;
    const position = (line: number, column: number) => ({
      line: line - 1,
      character: column - 1 + (line === 1 ? mark : 0),
    });
    return { start: position(line, column), end: position(endLine, endColumn) };
  }

  touches(location: Location, { start, end }: Range): boolean {
    const own = this.rangeOf(location);
    return !isBefore(own.end, start) && !isBefore(end, own.start);
  }
}

const isBefore = (a: Position, b: Position) => (a.line - b.line || a.character - b.character) < 0;
