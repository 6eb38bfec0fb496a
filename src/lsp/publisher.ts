import { setTimeout } from "node:timers/promises";
import type { PublishDiagnosticsParams } from "vscode-languageserver";
import { diagnosticsOf } from "./diagnostics.js";
import type { OpenFile, OpenFiles } from "./open-files.js";

/** A check waits this long for the next key. */
const PAUSE_MS = 150;
/** A check cannot be interrupted, so it also waits as long as it last took, up to this. */
const LONGEST_WAIT_MS = 400;

interface Editor {
  openFiles(): OpenFiles;
  send(diagnostics: PublishDiagnosticsParams): Promise<void>;
  showFailure(error: unknown): void;
}

/** Decides when each open file is checked. Any may bear on any other, so a round checks all. */
export class Publisher {
  #files: OpenFiles | undefined;
  #round = 0;
  #lastEdited: string | undefined;
  /** By address, how long a file's last check took. */
  readonly #costs = new Map<string, number>();
  /** The open files that the last round did not read, such as most prose. */
  readonly #unread = new Set<string>();

  constructor(private readonly editor: Editor) {}

  /** What the editor is shown the findings of. */
  get files(): OpenFiles {
    this.#files ??= this.editor.openFiles();
    return this.#files;
  }

  edited(uri: string): void {
    this.#lastEdited = uri;
    if (!this.#unread.has(uri)) this.restart();
  }

  changedOnDisk(path: string, isEdit: boolean): void {
    if (this.#files?.footprint.holds(path, isEdit)) this.restart();
  }

  restart(): void {
    this.stop();
    this.#publish(this.#round).catch(this.editor.showFailure);
  }

  stop(): void {
    this.#round++;
    this.#files = undefined;
    this.#unread.clear();
  }

  async #publish(round: number): Promise<void> {
    const isStale = () => round !== this.#round;
    await setTimeout(PAUSE_MS);
    if (isStale()) return;
    const { files } = this;
    const costOf = ({ uri }: OpenFile) => this.#costs.get(uri) ?? 0;
    const rank = (file: OpenFile) => (file.uri === this.#lastEdited ? -1 : costOf(file));
    const clean: OpenFile[] = [];
    for (const file of files.all.toSorted((a, b) => rank(a) - rank(b))) {
      await setTimeout(Math.min(costOf(file), LONGEST_WAIT_MS));
      if (isStale()) return;
      const start = performance.now();
      const diagnostics = await diagnosticsOf(files, file);
      this.#costs.set(file.uri, performance.now() - start);
      if (isStale()) return;
      await this.editor.send({ uri: file.uri, version: file.version, diagnostics });
      if (diagnostics.length === 0) clean.push(file);
    }
    if (isStale()) return;
    for (const { uri, path } of clean)
      if (!files.footprint.holds(path, true)) this.#unread.add(uri);
  }
}
