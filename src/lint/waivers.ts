import { dirname } from "node:path";
import type { Field, Given } from "../document/field.js";
import type { Fault } from "../finding/finding.js";
import type { WaiverSettings } from "../generated/types.js";
import { type Config, pathFrom } from "../registry/config.js";
import { hasExpired } from "../registry/gate.js";
import { labelOf, type Tree } from "../source/tree.js";

type Waiver = Given<WaiverSettings>;

export interface UnusedWaiver {
  readonly waiver: Field<WaiverSettings>;
  /** Those of its rule's findings in its file that no waiver covers. */
  readonly subjects: readonly string[];
}

const MAY_BE_GLOB = /[*?[{(]/;

const keyOf = (path: string, rule: string, subject?: string, sandbox?: string) =>
  JSON.stringify([path, rule, subject, sandbox]);

/** A config's waivers that are in force, and which of them have hidden something. */
export class Waivers {
  readonly #byKey = new Map<string, Waiver[]>();
  readonly #usedKeys = new Set<string>();
  /** For the path and the rule of each waiver, the subjects that stayed uncovered. */
  readonly #missed = new Map<string, Set<string>>();
  /** For a file, each path or glob of a waiver that names it. */
  readonly #names = new Map<string, string[]>();

  static async for(tree: Tree, { root, settings }: Config, today: string): Promise<Waivers> {
    const inForce = settings
      .get("waivers")
      .givenItems()
      .filter(({ value }) => !hasExpired(value.expires, today));
    const paths = new Map(inForce.map((waiver) => [waiver, pathFrom(root, waiver.value.file)]));
    // A file that is really called so, such as app/[id]/compose.yaml, stands for no other.
    const globs = [...new Set(paths.values())]
      .map((path) => labelOf({ cwd: root }, path))
      .filter((name) => MAY_BE_GLOB.test(name) && !tree.kind(pathFrom(root, name)));
    if (globs.length === 0) return new Waivers(paths, () => []);
    const matching = (await import("../source/glob-set.js")).globSet(globs);
    return new Waivers(paths, (path) =>
      matching(labelOf({ cwd: root }, path)).map((glob) => pathFrom(root, glob)),
    );
  }

  private constructor(
    private readonly paths: ReadonlyMap<Waiver, string>,
    private readonly globsOver: (path: string) => string[],
  ) {
    for (const [waiver, path] of paths) {
      const { rule, subject, sandbox } = waiver.value;
      this.#missed.set(keyOf(path, rule), new Set());
      for (const key of spellings(subject).map((each) => keyOf(path, rule, each, sandbox))) {
        if (!this.#byKey.has(key)) this.#byKey.set(key, []);
        this.#byKey.get(key)?.push(waiver);
      }
    }
  }

  /** The waivers that cover the fault. Every one counts as used. */
  covering(rule: string, { at, subject = "" }: Fault, sandbox?: string): Waiver[] {
    if (this.#byKey.size === 0) return [];
    const { path } = at.file;
    const names = this.#names.get(path) ?? [path, ...this.globsOver(path)];
    this.#names.set(path, names);
    const keys = names
      .flatMap((name) =>
        [subject, undefined].flatMap((each) => [
          keyOf(name, rule, each, sandbox),
          keyOf(name, rule, each),
        ]),
      )
      .filter((key) => this.#byKey.has(key));
    for (const key of keys) this.#usedKeys.add(key);
    if (keys.length === 0)
      for (const name of names) this.#missed.get(keyOf(name, rule))?.add(subject);
    return keys.flatMap((key) => this.#byKey.get(key) ?? []);
  }

  /** A run over part of a root can call a waiver unused only if it checked that file's folder. */
  unused(checkedFolders: ReadonlySet<string> | "all"): UnusedWaiver[] {
    const used = new Set([...this.#usedKeys].flatMap((key) => this.#byKey.get(key) ?? []));
    return [...this.paths]
      .filter(([, path]) => checkedFolders === "all" || checkedFolders.has(dirname(path)))
      .filter(([waiver]) => !used.has(waiver))
      .map(([waiver, path]) => ({
        waiver,
        subjects: [...(this.#missed.get(keyOf(path, waiver.value.rule)) ?? [])],
      }));
  }
}

/** A recorded waiver may name a grant once for each container of a pod. */
function spellings(subject: string | undefined): (string | undefined)[] {
  return [subject, subject && [...new Set(subject.split(", "))].join(", ")];
}
