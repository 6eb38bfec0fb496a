import { dirname, join } from "node:path";
import { mapChildren, type Node } from "../../document/node.js";
import type { Place, SourceFile } from "../../finding/place.js";
import type { Origin, Scope } from "../docker/container.js";
import type { Files } from "../docker/files.js";
import { itemsOf, type Member, membersOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import { composeVariables, type Expand, type Lookup } from "../docker/variables.js";
import { DOT_ENV, dotEnvIn, variablesIn } from "./dot-env.js";
import { merge, settled } from "./merge.js";

/** A reference that could not be followed. */
export interface Gap extends Origin {
  readonly name: string;
  /** The service that it belongs to, unless it may touch any. */
  readonly service?: string;
}

/** Where a file's paths start, and what its variables are. An included project has its own. */
interface Home {
  readonly folder: string;
  readonly variables: Lookup;
}

const serviceIn = (root: Node, name: string) => `${root.place.file.path}\n${name}`;

const NO_VARIABLES: Lookup = () => undefined;
const LONGEST_CHAIN = 64;
/** Services can take from each other, so the work grows with the square of their number. */
const MOST_SERVICES = 256;

/** Compose files, merged as compose does: each with its includes and `extends`, then in layers. */
export class Project {
  readonly gaps: Gap[] = [];
  #model: Node | undefined;
  #home: Home | undefined;
  readonly #homes = new Map<SourceFile, Home>();
  readonly #parsed = new Map<Lookup, Map<string, Node>>();
  readonly #included = new Set<string>();
  readonly #lineages = new Map<string, Record<"definitions" | "bases", string[]>>();

  constructor(
    readonly files: Files,
    /** Compose takes its variables from the `.env` beside the first layer, unless it is told otherwise. */
    private readonly variablesAt = (folder: string) => dotEnvIn(folder, files),
    /** Where compose is started, if not beside the first layer. */
    private readonly startedIn?: string,
  ) {}

  get scope(): Scope {
    return {
      expand: (text, at) => composeVariables(text, this.#homeOf(at).variables),
      folderOf: (at) => this.#homeOf(at).folder,
      startedIn: this.startedIn ?? this.#home?.folder,
    };
  }

  /** The profiles that COMPOSE_PROFILES switches on. */
  get profiles(): string[] {
    const list = this.#home?.variables("COMPOSE_PROFILES");
    if (!list) return [];
    const isKnown = list.text !== undefined && list.variables.length === 0;
    return isKnown ? list.text.split(",").map((name) => name.trim()) : ["*"];
  }

  get services(): Member[] {
    return membersOf(valueAt(this.#model, "services")).slice(0, MOST_SERVICES);
  }

  section(name: string): Node | undefined {
    return valueAt(this.#model, name);
  }

  /** A top-level service, volume, network, secret or config. */
  definition(section: string, name: string): Node | undefined {
    return valueAt(this.#model, section, name);
  }

  /** Where a service is written, and what it extends. */
  lineageOf(name: string) {
    const lineage = this.#lineages.get(name) ?? { definitions: [], bases: [] };
    this.#lineages.set(name, lineage);
    return lineage;
  }

  /** Adds a file over those before it. Every layer's paths start at the first one's folder. */
  addLayer(path: string): Node {
    this.#home ??= { folder: dirname(path), variables: this.variablesAt(dirname(path)) };
    const root = this.#parse(path, this.#home);
    this.#included.add(path);
    if (root.kind === "map") this.#model = merge(this.#model, this.#load(root, 0));
    const extra = membersOf(valueAt(this.#model, "services"))[MOST_SERVICES];
    if (extra) {
      const message = `there are more than ${MOST_SERVICES} services, and the rest are not read`;
      this.files.problems.push({ at: extra.key, message });
    }
    return root;
  }

  /** The file that a reference names. One that cannot be opened leaves a gap. */
  find(
    reference: string,
    folder: string,
    origin: Origin & { expand?: Expand },
    service?: string,
  ): string | undefined {
    const { text, variables } =
      origin.expand?.(reference) ?? this.scope.expand(reference, origin.at);
    const path = this.files.locate(folder, text);
    const isThere = this.files.has(path);
    if (!isThere || variables.length > 0) {
      const why = isThere ? "a variable chooses the file" : "no such file is in the repository";
      this.gaps.push({ at: origin.at, cause: `${origin.cause}: ${why}`, name: reference, service });
    }
    return isThere ? path : undefined;
  }

  #homeOf({ file }: Place): Home {
    return this.#homes.get(file) ?? { folder: dirname(file.path), variables: NO_VARIABLES };
  }

  #parse(path: string, home: Home): Node {
    const key = `${home.folder}\n${path}`;
    const parsed = this.#parsed.get(home.variables) ?? new Map<string, Node>();
    const known = parsed.get(key);
    if (known) return known;
    const { file, root } = this.files.parse(path, "compose");
    this.#homes.set(file, home);
    this.#parsed.set(home.variables, parsed.set(key, root));
    if (root.kind !== "map")
      this.gaps.push({
        at: root.place,
        name: this.files.nameOf(path),
        cause: "through a compose file that cannot be parsed",
      });
    return root;
  }

  #load(root: Node, depth: number): Node {
    const services = valueAt(root, "services");
    if (services && services.kind !== "map" && services.kind !== "unreadable")
      this.files.problems.push({ at: services.place, message: "services is not a map" });
    for (const { name } of membersOf(services))
      this.lineageOf(name).definitions.push(serviceIn(root, name));
    const own = mapChildren(root, (section, key) =>
      key === "services"
        ? mapChildren(section, (service, name) => this.#extend(service, root, name, []))
        : section,
    );
    let included: Node | undefined;
    for (const item of itemsOf(valueAt(root, "include"))) {
      const model = this.#include(item, depth);
      if (model) included = merge(included, settled(model));
    }
    return merge(included, own);
  }

  #include(item: Node, depth: number): Node | undefined {
    const from = this.scope.folderOf(item.place);
    let home: Home | undefined;
    let model: Node | undefined;
    for (const reference of itemsOf(valueAt(item, "path") ?? item)) {
      const origin = { at: reference.place, cause: "through include" };
      const path = this.find(textOf(reference) ?? "include", from, origin);
      if (!path || this.#included.has(path)) continue;
      if (depth >= LONGEST_CHAIN) return this.#endless("include", reference.place);
      this.#included.add(path);
      home ??= this.#includedHome(item, path);
      const root = this.#parse(path, home);
      if (root.kind === "map") model = merge(model, this.#load(root, depth + 1));
    }
    return model;
  }

  #includedHome(item: Node, firstPath: string): Home {
    const outer = this.#homeOf(item.place);
    const paths = (key: string) =>
      textsIn(valueAt(item, key)).map((text) =>
        this.files.locate(outer.folder, this.scope.expand(text, item.place).text),
      );
    const [[folder = dirname(firstPath)], named] = [paths("project_directory"), paths("env_file")];
    const envFiles = named.length > 0 ? named : [join(folder, DOT_ENV)];
    return { folder, variables: variablesIn(envFiles, this.files, outer.variables) };
  }

  #extend(service: Node, root: Node, name: string, chain: readonly Node[]): Node {
    const link = valueAt(service, "extends");
    if (!link) return service;
    if (chain.includes(service) || chain.length >= LONGEST_CHAIN)
      return this.#endless("extends", link.place, name) ?? service;
    const origin = { at: link.place, cause: "through extends" };
    const reference = textOf(valueAt(link, "file"));
    const path = reference && this.find(reference, this.scope.folderOf(link.place), origin, name);
    if (reference && !path) return service;
    const { variables } = this.#homeOf(link.place);
    const home = path ? this.#parse(path, { folder: dirname(path), variables }) : root;
    const baseName = textOf(valueAt(link, "service") ?? link) ?? "";
    const base = valueAt(home, "services", baseName);
    this.lineageOf(name).bases.push(serviceIn(home, baseName));
    if (base) return merge(settled(this.#extend(base, home, name, [...chain, service])), service);
    const cause = `${origin.cause}: there is no such service`;
    this.gaps.push({ at: link.place, cause, name: `service:${baseName}`, service: name });
    return service;
  }

  #endless(name: string, at: Place, service?: string): undefined {
    this.gaps.push({ at, name, service, cause: `through ${name}: the chain does not end` });
  }
}
