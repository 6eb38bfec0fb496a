import { basename, dirname, join } from "node:path";
import { homeProject } from "../../project/select.js";
import type { Config } from "../../registry/config.js";
import {
  DEFAULT_REGISTRY,
  hasTemplateFile,
  isConfig,
  isTemplateFile,
  templateFolderAt,
  templateFolders,
} from "../../registry/layout.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { isRegistry, looksLikeOurs } from "../../registry/recognise.js";
import { extendedBy } from "../../registry/shared/bind.js";
import { isWithin, type Tree } from "../../source/tree.js";

/** A repository's roots and templates, before or after a change. */
export class Side {
  readonly tree: Tree;
  /** The root around the working directory. */
  readonly home: Project;
  /** That one first, then the others from the top down. */
  readonly roots: Project[];
  readonly #projects = new Map<string, Project>();

  /** `found` holds the repository's configs, its template files and its links to folders. */
  constructor(
    readonly locator: Locator,
    private readonly found: readonly string[] = [],
  ) {
    this.tree = locator.tree;
    this.home = homeProject(locator);
    this.roots = [this.home];
    for (const path of found.filter(isConfig).sort((a, b) => a.length - b.length)) {
      // A config inside a registry is an error of that registry, and no root.
      if (this.registries.some((registry) => isWithin(path, registry))) continue;
      const config = this.configAt(dirname(path));
      if (config.root === dirname(path) && !this.roots.some((root) => root.config === config))
        this.roots.push(new Project(this.tree, config));
    }
  }

  /** The folders that a root lists, or the config that it extends. */
  get registries(): string[] {
    return this.roots.flatMap((root) =>
      listedBy(root).filter((registry) => isRegistry(this.tree, root.config, registry)),
    );
  }

  /** The folders of templates outside some registries. A command can still name each by its path. */
  strays(registries: readonly string[]): string[] {
    const { tree } = this;
    const foldersAt = (path: string) => {
      if (isTemplateFile(path)) return dirname(path);
      if (basename(path) === DEFAULT_REGISTRY)
        return templateFolders(tree, path).map((folder) => folder.path);
      return hasTemplateFile(tree, path) ? path : [];
    };
    return this.found
      .filter((path) => !registries.some((registry) => isWithin(path, registry)))
      .flatMap(foldersAt)
      .filter((folder) => looksLikeOurs(tree, folder, templateFolderAt(folder).registry));
  }

  /** The nearest config above a registry. A submodule without one is under the home root's. */
  configOf(registry: string): Config {
    const { config } = this.home;
    const nearest = this.locator.configFor(registry);
    if (nearest.file && nearest.file.path !== config.file?.path) return nearest;
    const isHome = config.file
      ? isWithin(registry, config.root)
      : this.home.registries.includes(registry);
    return isHome ? config : nearest;
  }

  /** The config that rules what stands in a folder. */
  configAt(folder: string): Config {
    return this.configOf(join(folder, DEFAULT_REGISTRY));
  }

  rootListing(registry: string): Project | undefined {
    const listing = this.roots.filter((root) => listedBy(root).includes(registry));
    return listing.find(({ config }) => config === this.configOf(registry)) ?? listing[0];
  }

  /**
   * Where a registry's templates find their parents, as `validate` would on this side. A folder that
   * only the other side lists must not lend a parent, or hide a built-in one.
   */
  projectOf(registry: string, other: Side): Project {
    const siblings = other.rootListing(registry)?.registries;
    const project =
      this.#projects.get(registry) ??
      this.rootListing(registry) ??
      new Project(
        this.tree,
        this.configOf(registry),
        siblings?.includes(registry) ? siblings : [registry],
      );
    this.#projects.set(registry, project);
    return project;
  }
}

function listedBy({ config, registries }: Project): string[] {
  return [...registries, ...(extendedBy(config)?.registries ?? [])];
}
