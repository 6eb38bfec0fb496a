import { Field } from "../document/field.js";
import { type Node, unreadable } from "../document/node.js";
import type { Fault } from "../finding/finding.js";
import { startOf } from "../finding/place.js";
import { didYouMean, quote } from "../finding/words.js";
import type { TemplateFile } from "../generated/types.js";
import { BUILT_IN_REGISTRY } from "../package.js";
import { DiskTree } from "../source/disk.js";
import { isWithin, type Tree } from "../source/tree.js";
import type { Config } from "./config.js";
import { type Gate, readNewestGate } from "./gate.js";
import { inherit, orphaned } from "./inherit.js";
import { type TemplateFolder, templateFolders } from "./layout.js";
import { readTemplate } from "./read-template.js";
import { isRegistry } from "./recognise.js";
import { copyHolding, sharedConfigs } from "./shared/bind.js";
import { type Template, type TemplateSource, withFields } from "./template.js";

/** The templates that share a config and can extend each other. */
export class Project {
  #folders: readonly TemplateFolder[] | undefined;
  #byId: Map<string, TemplateFolder[]> | undefined;
  #builtIns: Project | undefined;
  #copies: readonly Project[] | undefined;
  /** Only parents are kept, so that a large registry is never in memory at once. */
  readonly #parents = new Map<string, Template>();

  constructor(
    readonly tree: Tree,
    readonly config: Config,
    readonly registries: readonly string[] = config.registries,
  ) {}

  /** A registry that its config does not list stands alone. */
  static around(tree: Tree, config: Config, registry: string): Project {
    const isListed = config.registries.includes(registry) || copyHolding(registry, config);
    return new Project(tree, config, isListed ? config.registries : [registry]);
  }

  /** The same templates, where only what some of their files hold differs. */
  over(tree: Tree): Project {
    const other = new Project(tree, this.config, this.registries);
    other.#folders = this.folders;
    other.#byId = this.#index;
    other.#builtIns = this.#builtIns;
    return other;
  }

  /** The shared ones come first, so that no local one can take the place of one. */
  get folders(): readonly TemplateFolder[] {
    this.#folders ??= [...this.#sharedFolders, ...this.#ownFolders].sort(
      (a, b) => Number(a.archived) - Number(b.archived),
    );
    return this.#folders;
  }

  get #ownFolders(): TemplateFolder[] {
    return this.registries
      .filter(
        (registry) => !this.#copyWith(registry) && isRegistry(this.tree, this.config, registry),
      )
      .flatMap((registry) => templateFolders(this.tree, registry));
  }

  /** Nested roots may each have a copy of one source. Then the outermost has the id. */
  get #sharedFolders(): TemplateFolder[] {
    const copies = this.#shared;
    return copies.flatMap(({ folders }, index) =>
      folders.filter(({ id }) =>
        copies.slice(0, index).every((each) => each.named(id).length === 0),
      ),
    );
  }

  /**
   * The templates of each copy. They find their parents only among themselves and the built-in ones.
   * Their gates meet what this root asks of a gate, under the scope of their source.
   */
  get #shared(): readonly Project[] {
    const { tree, config, registries } = this;
    if (registries !== config.registries && registries.includes(BUILT_IN_REGISTRY)) return [];
    this.#copies ??= sharedConfigs(config).map((source) => {
      const gates = { ...config.gates, scope: source.gates.scope };
      return new Project(tree, { ...source, root: config.root, shared: undefined, gates });
    });
    return this.#copies;
  }

  #copyWith(path: string): Project | undefined {
    return this.#shared.find(({ registries }) => registries.some((each) => isWithin(path, each)));
  }

  /** The templates that come with sandpact, under this project's config. */
  get builtIns(): Project {
    if (this.registries.includes(BUILT_IN_REGISTRY)) return this;
    this.#builtIns ??= new Project(new DiskTree(this.tree.cwd), this.config, [BUILT_IN_REGISTRY]);
    return this.#builtIns;
  }

  /** The folders with an id, the archived ones last. There should be at most one. */
  named(id: string): readonly TemplateFolder[] {
    return this.#index.get(id) ?? [];
  }

  get #index(): Map<string, TemplateFolder[]> {
    if (!this.#byId) {
      this.#byId = new Map();
      for (const folder of this.folders)
        this.#byId.set(folder.id, [...(this.#byId.get(folder.id) ?? []), folder]);
    }
    return this.#byId;
  }

  /** Every id that `extends` or a command may name. */
  get knownIds(): string[] {
    return [...this.folders, ...this.builtIns.folders].map(({ id }) => id);
  }

  /** `earlier` is the template in another state of the files. It may save parsing it again. */
  load(folder: TemplateFolder, earlier?: Template): Template {
    const known = this.#parents.get(folder.path);
    if (known) return known;
    const copy = this.#copyWith(folder.path);
    if (copy) return copy.load(folder);

    // A loop and not recursion, since a chain may be as long as the registry.
    const chain = new Map<string, TemplateSource>();
    let next: TemplateFolder | undefined = folder;
    while (
      next &&
      !this.#copyWith(next.path) &&
      !chain.has(next.path) &&
      !this.#parents.has(next.path)
    ) {
      const source = readTemplate(this.tree, next, earlier);
      chain.set(next.path, source);
      next = this.named(source.fields.get("extends").value ?? "")[0];
    }
    const sources = [...chain.values()];
    const cycleStart = sources.findIndex((source) => source.folder.path === next?.path);
    if (cycleStart >= 0) this.#keepCycle(sources.splice(cycleStart));
    const [own, ...ancestors] = sources;
    for (const source of ancestors.reverse())
      this.#parents.set(source.folder.path, this.#resolve(source));
    return own ? this.#resolve(own) : this.load(folder);
  }

  /** A template's newest gate, as this project's config judges it. */
  gateOf({ folder, entries, fields }: TemplateSource): Gate | undefined {
    const runtime = fields.get("runtime").value;
    return readNewestGate(this.tree, folder, entries, runtime, this.config.gates);
  }

  /** Every member gets the same fault, so that a cycle is reported once from wherever it is entered. */
  #keepCycle(members: readonly TemplateSource[]): void {
    const first = members.reduce((a, b) => (a.folder.path < b.folder.path ? a : b));
    const start = members.indexOf(first);
    const ids = [...members.slice(start), ...members.slice(0, start + 1)].map(
      ({ folder }) => folder.id,
    );
    const shown = ids.length > 8 ? [...ids.slice(0, 7), "…"] : ids;
    const parentFault = {
      at: first.fields.get("extends").place,
      message: `extends forms a cycle: ${shown.join(" → ")}`,
    };
    for (const member of members) {
      this.#parents.set(
        member.folder.path,
        this.#finish({ ...member, parentFault }, orphaned(rootOf(member))),
      );
    }
  }

  #resolve(source: TemplateSource): Template {
    const own = rootOf(source);
    const parentId = source.fields.get("extends");
    if (!parentId.isGiven()) return this.#finish(source, parentId.isAbsent ? own : orphaned(own));
    const parent = this.#parent(parentId.value);
    const parentFault = this.#parentFault(source, parentId.value, parent);
    if (parent && !parentFault)
      return this.#finish({ ...source, parent }, inherit(rootOf(parent), own));
    return this.#finish({ ...source, parentFault }, orphaned(own));
  }

  #parent(id: string): Template | undefined {
    const [own] = this.named(id);
    const home = own ? this.#copyWith(own.path) : this.builtIns;
    const folder = own ?? home?.named(id)[0];
    if (home && folder && !this.#parents.has(folder.path))
      this.#parents.set(folder.path, home.load(folder));
    return folder && this.#parents.get(folder.path);
  }

  #parentFault(child: TemplateSource, id: string, parent: Template | undefined): Fault | undefined {
    const at = child.fields.get("extends").place;
    if (!parent) {
      const others = this.knownIds.filter((known) => known !== child.folder.id);
      return {
        at,
        message: `there is no template ${quote(id)} to extend${didYouMean(id, others)}`,
      };
    }
    const related = [
      {
        at: parent.problems[0]?.at ?? parent.parentFault?.at ?? startOf(parent.file),
        message: "the parent",
      },
    ];
    if (parent.folder.archived && !child.folder.archived)
      return { at, message: `the parent ${quote(id)} is archived`, related };
    if (parent.fileNames.length === 1 && parent.fields.isGiven()) return undefined;
    return {
      at,
      message: `the parent ${quote(id)} is not valid`,
      related,
      help: "Correct the parent first.",
    };
  }

  #finish(source: TemplateSource & Pick<Template, "parent" | "parentFault">, root: Node): Template {
    const fields = new Field<TemplateFile>(root, source.fields.key);
    const gate = this.gateOf({ ...source, fields });
    const home = { tree: this.tree, root: this.config.root };
    return withFields({ ...source, gate, home }, fields);
  }
}

function rootOf({ fields }: TemplateSource): Node {
  return fields.node ?? unreadable(fields.key);
}
