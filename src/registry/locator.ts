import { basename, dirname, join, relative, sep } from "node:path";
import { SandpactError } from "../finding/error.js";
import { upToGitTop } from "../source/ancestors.js";
import { labelOf, type Tree } from "../source/tree.js";
import { type Config, defaultConfig, readConfig } from "./config.js";
import {
  ARCHIVE,
  CONFIG_FILES,
  DEFAULT_REGISTRY,
  existing,
  hasTemplateFile,
  holdsTemplates,
  isCopied,
  isToolFolder,
  ownerOfCopy,
  templateFolderAt,
} from "./layout.js";
import { bound, copyHolding, extendedBy, mayBind, rulingConfigs } from "./shared/bind.js";
import { withCopy } from "./shared/read.js";

const WORKFLOWS = join(sep, ".github", "workflows");

/** A whole registry, or one template folder in it. */
export interface Selection {
  readonly registry: string;
  readonly folder?: string;
}

/** Works out what a path is (a root, a registry, a template, a file in one) and which config rules it. */
export class Locator {
  readonly #configs = new Map<string, Config>();
  readonly #standIns = new Map<string, Config>();
  readonly #isDeclared = new Map<string, boolean>();

  constructor(
    readonly tree: Tree,
    /** Stands in for the root's own sandpact.yaml. */
    private readonly configPath?: string,
    private readonly configTree = tree,
  ) {}

  /** The same settings, for another state of the files. */
  over(tree: Tree): Locator {
    // A config that the change itself could edit is read from that state too.
    const isTracked = this.configPath !== undefined && tree.kind(this.configPath) !== undefined;
    return new Locator(tree, this.configPath, isTracked ? tree : this.configTree);
  }

  /** What a path names; empty if it is no part of a root, a registry or a template. */
  select(path: string): Selection[] {
    const { tree } = this;
    const folder = tree.kind(path) === "folder" ? path : dirname(path);
    const declared = this.#declaredAround(folder);
    if (declared) return [selectionIn(tree, declared, folder)];
    const root = ownerOfCopy(folder) ?? folder;
    if (this.#isRoot(root)) return wholeOf(this.#configAt(root));
    if (!hasTemplateFile(tree, folder) && holdsTemplates(tree, folder)) {
      return [{ registry: basename(folder) === ARCHIVE ? dirname(folder) : folder }];
    }
    const template = [...upToGitTop(tree, folder)].find((each) => hasTemplateFile(tree, each));
    return template ? [{ registry: templateFolderAt(template).registry, folder: template }] : [];
  }

  /** The config of the root that a folder is in, for commands that are given no path. */
  configAround(folder: string): Config {
    const declared = this.#declaredAround(folder);
    if (declared) return this.configFor(declared);
    const above = [...upToGitTop(this.tree, folder)];
    const root =
      above.find((each) => this.#ownConfig(each)) ?? above.find((each) => this.#isRoot(each));
    return this.#configAt(root ?? (this.configPath ? dirname(this.configPath) : folder));
  }

  /** The search starts above the registry, so that a template's author cannot supply the config. */
  configFor(registry: string): Config {
    const above = [...upToGitTop(this.tree, dirname(registry))];
    const listsIt = (folder: string) => this.#configAt(folder).registries.includes(registry);
    const root = above.find((folder) => this.#ownConfig(folder)) ?? above.find(listsIt);
    return this.#configAt(root ?? dirname(registry));
  }

  /** The config for a native file: the outermost in its root, so that a subfolder cannot loosen it. */
  configOver(path: string, root: string): Config {
    const above = [...upToGitTop(this.tree, dirname(path))];
    const hasConfig = (folder: string) => this.#ownConfig(folder) !== undefined;
    const inRoot = above.slice(0, above.indexOf(root) + 1);
    return this.#configAt(inRoot.findLast(hasConfig) ?? above.find(hasConfig) ?? root);
  }

  /** The nearest config above a file that has `extends` or signers. */
  binderOver(path: string): Config | undefined {
    return this.#binderAmong(upToGitTop(this.tree, dirname(path)));
  }

  /** Whether a path is in a sound copy that its root extends, and not just in a folder so named. */
  isShared(path: string): boolean {
    const owner = ownerOfCopy(path);
    if (owner === undefined) return false;
    return copyHolding(path, this.#configAt(owner)) !== undefined;
  }

  #ownConfig(folder: string): string | undefined {
    if (!mayHoldConfig(folder)) return undefined;
    const [path, second] = existing(this.tree, folder, CONFIG_FILES);
    if (second) {
      throw new SandpactError(
        "usage",
        `${labelOf(this.tree, folder)} has both ${CONFIG_FILES.join(" and ")}; keep one`,
      );
    }
    return path;
  }

  #configAt(root: string): Config {
    const { configPath, configTree } = this;
    if (!configPath) return this.#writtenAt(root);
    let config = this.#standIns.get(root);
    if (!config) {
      const given = { ...readConfig(configTree, configPath, root), standsIn: true };
      config = bound(withCopy(configTree, given), this.#binderAmong(upToGitTop(this.tree, root)));
      this.#standIns.set(root, config);
    }
    return config;
  }

  #writtenAt(root: string): Config {
    let config = this.#configs.get(root);
    if (!config) {
      const { tree } = this;
      const path = this.#ownConfig(root);
      const own = path ? withCopy(tree, readConfig(tree, path, root)) : defaultConfig(root);
      config = path ? bound(own, this.#binderAmong([...upToGitTop(tree, root)].slice(1))) : own;
      this.#configs.set(root, config);
    }
    return config;
  }

  /** The config of the first of these folders that has `extends` or signers. */
  #binderAmong(folders: Iterable<string>): Config | undefined {
    const { tree } = this;
    const binder = [...folders].find(
      (folder) =>
        mayHoldConfig(folder) &&
        existing(tree, folder, CONFIG_FILES).some(
          (path) => path !== this.configPath && mayBind(tree, path),
        ),
    );
    return binder === undefined ? undefined : this.#writtenAt(binder);
  }

  #isRoot(folder: string): boolean {
    if (this.#ownConfig(folder)) return true;
    const { tree } = this;
    const isRegistry = (path: string) =>
      tree.kind(path) === "folder" &&
      (holdsTemplates(tree, path) ||
        !(hasTemplateFile(tree, path) || hasTemplateFile(tree, folder)));
    return this.#configAt(folder).registries.some(isRegistry);
  }

  /** The outermost registry around a folder that a config lists or that has the default name. */
  #declaredAround(folder: string): string | undefined {
    return [...upToGitTop(this.tree, folder)].findLast((each) => {
      const isDeclared = this.#isDeclared.get(each) ?? this.#declares(each);
      this.#isDeclared.set(each, isDeclared);
      return isDeclared;
    });
  }

  #declares(folder: string): boolean {
    if (dirname(folder) === folder) return false;
    if (basename(folder) === DEFAULT_REGISTRY && holdsTemplates(this.tree, folder)) return true;
    // A repository's top is ruled by nothing above it.
    if (this.tree.kind(join(folder, ".git"))) return false;
    const config = this.configFor(folder);
    return (
      config.file !== undefined &&
      rulingConfigs(config).some(({ registries }) => registries.includes(folder))
    );
  }
}

/** Among workflows, a sandpact.yml is the one that runs sandpact. A shared copy is no root. */
function mayHoldConfig(folder: string): boolean {
  return !folder.endsWith(WORKFLOWS) && !isCopied(folder);
}

export function wholeOf(config: Config): Selection[] {
  const shared = extendedBy(config)?.registries ?? [];
  return [...config.registries, ...shared].map((registry) => ({ registry }));
}

function selectionIn(tree: Tree, registry: string, folder: string): Selection {
  const steps = relative(registry, folder).split(sep).filter(Boolean);
  const depth = steps[0] === ARCHIVE ? 2 : 1;
  const own = join(registry, ...steps.slice(0, depth));
  return steps.length < depth || isToolFolder(tree, own) ? { registry } : { registry, folder: own };
}
