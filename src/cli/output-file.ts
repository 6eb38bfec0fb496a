import { accessSync, constants, statSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { codeOf, SandpactError } from "../finding/error.js";
import { CONFIG_FILES, TEMPLATE_FILES } from "../registry/layout.js";
import type { Context } from "./context.js";

const isInput = (name: string) =>
  [...TEMPLATE_FILES, ...CONFIG_FILES].includes(name) || name.startsWith("trust-gate-");

/** The file of `--output`. It is checked before the work, and left alone until there is a report. */
export class OutputFile {
  readonly #path: string;

  constructor(
    { cwd }: Pick<Context, "cwd">,
    private readonly name: string,
  ) {
    if (name === "") throw new SandpactError("usage", "--output needs a file's name");
    this.#path = resolve(cwd, name);
    this.#attempt(() => {
      const stats = statSync(this.#path, { throwIfNoEntry: false });
      if (stats?.isDirectory()) throw new Error("it is a folder");
      // As when the name is forgotten in `--output templates/*/template.yaml`.
      if (stats && isInput(basename(name))) throw new Error("it is a template, a gate or a config");
      // Only with a final slash must the parent be a folder.
      accessSync(stats ? this.#path : `${dirname(this.#path)}/`, constants.W_OK);
    });
  }

  /** In place, not through a rename: it may be a pipe, or a file that a CI runner holds. */
  save(text: string): void {
    this.#attempt(() => writeFileSync(this.#path, text));
  }

  #attempt(action: () => void): void {
    try {
      action();
    } catch (error) {
      const cause = codeOf(error) === "ENOENT" ? "its folder does not exist" : whyUnreadable(error);
      throw new SandpactError("usage", `--output cannot write "${this.name}": ${cause}`);
    }
  }
}
