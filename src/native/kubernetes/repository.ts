import { basename, dirname, join } from "node:path";
import type { Fault } from "../../finding/finding.js";
import { isGitTop, upToGitTop } from "../../source/ancestors.js";
import { isWithin, type Tree } from "../../source/tree.js";
import { Build } from "../kustomize/build.js";
import { KUSTOMIZATION_FILES, readKustomization } from "../kustomize/kustomization.js";
import type { ReadContext } from "../sandbox.js";
import { filesUnder } from "../walk.js";
import { isManifestName, type Manifest, readManifest } from "./manifest.js";
import { Index, type Neighbours, referencesOf, termsOf } from "./neighbours.js";
import { type Pod, podOf } from "./pod.js";
import { isDeployed, type Resource } from "./resource.js";
import { withUnescaped } from "./topics.js";

const REPOSITORIES = new WeakMap<Tree, Map<string, Repository>>();

function cached<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

interface Survey {
  readonly paths: ReadonlySet<string>;
  readonly patches: ReadonlySet<string>;
  readonly index: Index;
  /** The file that gives each resource of the index: its own, or the kustomization that changes it. */
  readonly givers: ReadonlyMap<Resource, string>;
  /** The builds that take resources from each file. */
  readonly users: ReadonlyMap<string, Build[]>;
  readonly unread: readonly Manifest[];
  readonly problems: readonly Fault[];
}

/** A repository's manifests. It is searched once, and only when one of them holds a pod. */
export class Repository {
  readonly #builds = new Map<string, Build>();
  readonly #near = new Map<Build | string, Index>();
  readonly #settled = new Map<string, Set<string>>();
  readonly #charts = new Map<string, string[]>();
  #surveyed: Survey | undefined;

  private constructor(private readonly context: ReadContext) {}

  static of(context: ReadContext): Repository {
    const byRoot = REPOSITORIES.get(context.tree) ?? new Map<string, Repository>();
    REPOSITORIES.set(context.tree, byRoot);
    return cached(byRoot, context.root, () => new Repository(context));
  }

  buildOf(kustomization: Manifest, trail: readonly string[] = []): Build {
    const make = () => new Build(kustomization, this.context, this.buildOf.bind(this), trail);
    return cached(this.#builds, kustomization.file.path, make);
  }

  /** What may bear on a pod as its own file has it, or as a kustomization builds it. */
  around(pod: Pod, build?: Build): Neighbours {
    this.#surveyed ??= this.#survey();
    const { index, givers, unread } = this.#surveyed;
    const { path } = pod.resource.at.file;
    const local = build ? this.#builtBy(build) : this.#beside(path, this.#surveyed);
    const settled = this.#settledFor(path, this.#surveyed);
    const isFar = (resource: Resource) => {
      const giver = givers.get(resource) ?? "";
      const isNear = build
        ? build.sources.has(giver) || build.settings.has(giver)
        : !resource.origins && dirname(giver) === dirname(path);
      return !isNear && !settled.has(giver);
    };
    const find = (terms: readonly string[]) => ({
      near: local.find(pod, terms),
      far: index.find(pod, terms).filter(isFar),
    });
    const first = pod.resource.source && podOf(pod.resource.source);
    const direct = find(termsOf(pod));
    const named = find([...direct.near, ...direct.far].flatMap(referencesOf));
    return {
      near: [...direct.near, ...named.near].filter(isDeployed),
      far: [...direct.far, ...named.far],
      altered: build ? local.find(first ?? pod, termsOf(first ?? pod)) : [],
      unread,
    };
  }

  /** Why files that may bear on a pod cannot be read. */
  get problems(): readonly Fault[] {
    this.#surveyed ??= this.#survey();
    return this.#surveyed.problems;
  }

  /** What may feed a Helm template: its chart, and any chart around that, which can set its values. */
  chartAround(path: string): string[] {
    const { tree, root } = this.context;
    const above = [...upToGitTop(tree, dirname(path))].filter((each) => isWithin(each, root));
    const chart = above
      .slice(above.findIndex((each) => basename(each) === "templates") + 1 || above.length)
      .findLast((each) => tree.kind(join(each, "Chart.yaml")) === "file");
    return chart ? this.filesOfChart(chart) : [];
  }

  /** A template can read any file of its chart, so only the prose is left out. */
  filesOfChart(folder: string): string[] {
    const isWanted = (name: string) => !/\.md$|^NOTES\.txt$/.test(name);
    return cached(this.#charts, folder, () => this.#paths(isWanted, folder));
  }

  #builtBy(build: Build): Index {
    return cached(this.#near, build, () => indexOf(build.resources));
  }

  /** An ignored file counts only beside a pod that is itself ignored, and so was asked for by name. */
  #beside(path: string, { paths, patches }: Survey): Index {
    const { tree } = this.context;
    const [folder, isIgnored] = [dirname(path), !paths.has(path)];
    return cached(this.#near, `${isIgnored} ${folder}`, () =>
      indexOf(
        tree
          .list(folder)
          .flatMap(({ name, kind }) =>
            kind === "file" && isManifestName(name) ? join(folder, name) : [],
          )
          .filter((each) => (isIgnored || paths.has(each)) && !patches.has(each))
          .flatMap((each) => readManifest(tree, each, "neighbour")?.resources ?? []),
      ),
    );
  }

  /**
   * The files that are built together with a pod's file. Each such build shows what they do to the
   * pod, so a policy of the overlay for development adds nothing to the one for production.
   */
  #settledFor(path: string, { users }: Survey): Set<string> {
    const filesOf = ({ sources, settings }: Build) => [...sources, ...settings];
    return cached(this.#settled, path, () => new Set(users.get(path)?.flatMap(filesOf)));
  }

  #survey(): Survey {
    const { tree } = this.context;
    const paths = this.#paths((name) => isManifestName(name) || KUSTOMIZATION_FILES.includes(name));
    const builds = paths.flatMap((path) => {
      const kustomization = readKustomization(tree, path);
      return kustomization ? this.buildOf(kustomization) : [];
    });
    const users = new Map<string, Build[]>();
    for (const build of builds)
      for (const path of build.sources) cached(users, path, () => []).push(build);
    const patches = new Set(
      builds.flatMap((build) => [...build.patches]).filter((path) => !users.has(path)),
    );
    const manifests = paths.flatMap((path) =>
      isManifestName(path) && !patches.has(path)
        ? (readManifest(tree, path, "neighbour") ?? [])
        : [],
    );
    const givers = new Map<Resource, string>();
    for (const { file, resources } of manifests)
      for (const resource of resources) givers.set(resource, file.path);
    for (const { kustomization, resources } of builds) {
      for (const resource of resources)
        if (resource.edit && isDeployed(resource)) givers.set(resource, kustomization.file.path);
    }
    const unread = manifests.filter(
      ({ file, problems }) =>
        problems.length > 0 && /NetworkPolicy|^$/.test(withUnescaped(file.text)),
    );
    const problems = manifests.flatMap((each) => each.problems);
    return {
      paths: new Set(paths),
      patches,
      index: indexOf(givers.keys()),
      givers,
      users,
      unread,
      problems,
    };
  }

  #paths(isWanted: (name: string) => boolean, folder?: string): string[] {
    const { tree, root } = this.context;
    const start = tree.hides?.(root) ? tree.cwd : root;
    // A commit or the index lists no .git, and holds only what is tracked.
    const allTracked =
      isGitTop(tree, start) && !tree.list(start).some(({ name }) => name === ".git");
    return filesUnder(tree, folder ?? start, {
      isWanted,
      allTracked,
      staysInRepository: true,
    }).flatMap(({ path, whyUnlisted }) => (whyUnlisted ? [] : path));
  }
}

function indexOf(resources: Iterable<Resource>): Index {
  const index = new Index();
  for (const resource of resources) index.add(resource);
  return index;
}
