import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Position, Range } from "vscode-languageserver";
import { decode } from "../document/decode.js";
import { MAX_BUNDLE_BYTES } from "../document/limits.js";
import type { Location } from "../finding/place.js";
import { checkerOf, type Verdict } from "../operations/editor/check.js";
import { Locator } from "../registry/locator.js";
import { DiskTree } from "../source/disk.js";
import { remembered } from "../source/remembered.js";
import { labelOf } from "../source/tree.js";
import { withUnsaved } from "../source/unsaved.js";
import { Footprint } from "./footprint.js";

export interface OpenFile {
  readonly uri: string;
  readonly path: string;
  readonly version: number;
  readonly text: string;
}

/** The editor's files at one moment, laid over the disk. */
export class OpenFiles {
  readonly locator: Locator;
  readonly footprint: Footprint;
  readonly #byLabel: ReadonlyMap<string, OpenFile>;
  readonly #check: (path: string) => Promise<Verdict>;

  constructor(
    cwd: string,
    readonly all: readonly OpenFile[],
  ) {
    const disk = new DiskTree(cwd);
    const edited = all.filter((file) => !isSaved(disk, file));
    const bytes = new Map(edited.map(({ path, text }) => [path, Buffer.from(text)]));
    this.footprint = new Footprint(withUnsaved(disk, bytes));
    this.locator = new Locator(remembered(this.footprint.tree));
    this.#byLabel = new Map(all.map((file) => [labelOf({ cwd }, file.path), file]));
    this.#check = checkerOf(
      this.locator,
      all.map(({ path }) => path),
    );
  }

  /** The same texts over the disk as it is now, since not every editor says when that changes. */
  anew(): OpenFiles {
    return new OpenFiles(this.locator.tree.cwd, this.all);
  }

  verdictOn({ path }: OpenFile): Promise<Verdict> {
    return this.#check(path);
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

/** An editor's text has lost the file's encoding, its mark and its line ends, on which a digest rests. */
function isSaved(disk: DiskTree, { path, text }: OpenFile): boolean {
  try {
    const bytes = disk.read(path, MAX_BUNDLE_BYTES);
    if (!bytes) return false;
    const saved = decode(bytes);
    const readings = [saved.text, ...(saved.fault ? [Buffer.from(bytes).toString("latin1")] : [])];
    return readings.map(plain).includes(plain(text));
  } catch {
    return false;
  }
}

const plain = (text: string) => text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");

const isBefore = (a: Position, b: Position) => (a.line - b.line || a.character - b.character) < 0;
