import { accessSync, constants, mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { readText, whyUnreadable } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { validate } from "../../generated/evidence.js";
import type { BootStatement } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";
import { DiskTree } from "../../source/disk.js";
import { labelOf } from "../../source/tree.js";

const MAX_BYTES = 16 * 1024 * 1024;

/** The folder of `--evidence`, with a file for each template. */
export class EvidenceFolder {
  readonly #disk: DiskTree;
  readonly #path: string;

  constructor(
    private readonly name: string,
    cwd = ".",
  ) {
    if (name === "") throw new SandpactError("usage", "--evidence needs a folder's name");
    this.#disk = new DiskTree(resolve(cwd));
    this.#path = resolve(cwd, name);
  }

  labelFor(id: string): string {
    return labelOf(this.#disk, this.#fileFor(id));
  }

  /** Done before the boots, so that not even one that is killed leaves an older pass standing. */
  clear(ids: readonly string[]): void {
    const foreign = ids.find((id) => this.#holdsOtherData(id));
    if (foreign !== undefined) {
      const message = `${quote(this.labelFor(foreign))} is not evidence, and would be replaced; give --evidence a folder of its own`;
      throw new SandpactError("usage", message);
    }
    this.#writing(() => {
      mkdirSync(this.#path, { recursive: true });
      accessSync(this.#path, constants.W_OK);
      for (const id of ids) rmSync(this.#fileFor(id), { force: true });
    });
  }

  write(id: string, statement: BootStatement): void {
    this.#writing(() => replaceFile(this.#fileFor(id), `${JSON.stringify(statement, null, 2)}\n`));
  }

  requireExisting(): void {
    if (this.#disk.kind(this.#path) === "folder") return;
    const message = `--evidence ${quote(this.name)} is not a folder; \`sandpact boot --all --evidence\` writes one`;
    throw new SandpactError("usage", message);
  }

  /** Undefined if there is none. It throws the reason if the file is damaged. */
  read(id: string): BootStatement | undefined {
    if (!this.#disk.kind(this.#fileFor(id))) return undefined;
    const data = this.#json(id);
    if (!validate(data)) {
      const { instancePath, message } = validate.errors?.[0] ?? {};
      throw new Error(`${instancePath || "it"} ${message}`);
    }
    if (data.subject[0]?.name !== id) throw new Error("it is about another template");
    return data;
  }

  #json(id: string): unknown {
    const { file, failure } = readText(this.#disk, this.#fileFor(id), MAX_BYTES);
    if (failure) throw new Error(failure.message);
    try {
      return JSON.parse(file.text);
    } catch {
      // The parser's own message quotes the file.
      throw new Error("it is not JSON");
    }
  }

  /** As with `--evidence .` and a template named "package". Damaged evidence may be replaced. */
  #holdsOtherData(id: string): boolean {
    try {
      const keys = Object.keys(this.#json(id) ?? {});
      return keys.length > 0 && !keys.includes("_type");
    } catch {
      return false;
    }
  }

  #fileFor(id: string): string {
    return join(this.#path, `${id}.json`);
  }

  #writing(action: () => void): void {
    try {
      action();
    } catch (error) {
      const message = `--evidence cannot write in ${quote(this.name)}: ${whyUnreadable(error)}`;
      throw new SandpactError("usage", message);
    }
  }
}
