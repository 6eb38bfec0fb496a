import { dirname, join } from "node:path";
import { withUnescaped } from "../../document/key-search.js";
import type { Fault } from "../../finding/finding.js";
import { isGitTop } from "../../source/ancestors.js";
import { isStdin } from "../../source/stdin.js";
import type { Tree } from "../../source/tree.js";
import { Build } from "../kustomize/build.js";
import { KUSTOMIZATION_FILES, readKustomization } from "../kustomize/kustomization.js";
import type { ReadContext } from "../sandbox.js";
import { filesUnder } from "../walk.js";
import { firstTemplate } from "./chart.js";
import { isManifestName, readManifest } from "./manifest.js";
import { Index, type Twins } from "./neighbour-index.js";
import { type Neighbours, referencesOf, termsOf } from "./neighbours.js";
import type { Manifest } from "./parse.js";
import { type Pod, podAt } from "./pod.js";
import { filesOf, isDeployed, type Resource } from "./resource.js";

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
  /** The same, by the builds, which many files share. */
  readonly #settledBy = new Map<string, Set<string>>();
  readonly #charts = new Map<string, string[]>();
  readonly #firstTemplates = new Map<string, string | undefined>();
  /** The one of some twins that is far, for the pods that have the same files near and settled. */
  readonly #farOf = new Map<Set<string>, Map<Build | string, Map<Twins, Resource | undefined>>>();
  /** The workload that lists all of some twins as its inputs. `diff` needs each only once. */
  readonly #listers = new Map<Twins, Pod["resource"]["node"]>();
  #surveyed: Survey | undefined;

  private constructor(
    private readonly context: ReadContext,
    private readonly stdin?: string,
  ) {}

  /** Stdin is a repository by itself: nothing shows that a file is applied with it. */
  static of(context: ReadContext, path = context.root): Repository {
    const byRoot = REPOSITORIES.get(context.tree) ?? new Map<string, Repository>();
    REPOSITORIES.set(context.tree, byRoot);
    const stdin = isStdin(path) ? path : undefined;
    return cached(byRoot, stdin ?? context.root, () => new Repository(context, stdin));
  }

  buildOf(kustomization: Manifest, trail: readonly string[] = []): Build {
    const make = () => new Build(kustomization, this.context, this.buildOf.bind(this), trail);
    return cached(this.#builds, kustomization.file.path, make);
  }

  /** What may bear on a pod as its own file has it, or as a kustomization builds it. */
  around(pod: Pod, build?: Build): Neighbours {
    this.#surveyed ??= this.#survey();
    const { index, givers, unread, patches } = this.#surveyed;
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
    const alike = new Set<string>();
    const noted = (twins: Twins) => {
      const isLister = () =>
        cached(this.#listers, twins, () => pod.resource.node) === pod.resource.node;
      if (twins.length > 1 && (build || !patches.has(path)) && isLister())
        for (const each of twins.flatMap(filesOf)) alike.add(each);
      return twins;
    };
    const views = cached(this.#farOf, settled, () => new Map());
    const known = cached(views, build ?? dirname(path), () => new Map());
    const farOf = (twins: Twins): Resource | undefined =>
      twins.length === 1 ? twins.find(isFar) : cached(known, twins, () => twins.find(isFar));
    const near = (of: Pod, terms: readonly string[]) =>
      distinct(local.find(of, terms).map((twins) => noted(twins)[0]));
    const find = (terms: readonly string[]) => ({
      near: near(pod, terms),
      far: distinct(index.find(pod, terms).map(noted).map(farOf)),
    });
    const first = pod.resource.source ? podAt(pod.resource.source, pod.site) : pod;
    const direct = find(termsOf(pod));
    const named = find([...direct.near, ...direct.far].flatMap(referencesOf));
    return {
      near: [...direct.near, ...named.near].filter(isDeployed),
      far: [...direct.far, ...named.far],
      altered: build ? near(first, termsOf(first)) : [],
      alike: [...alike],
      unread,
    };
  }

  /** Why files that may bear on a pod cannot be read. */
  get problems(): readonly Fault[] {
    this.#surveyed ??= this.#survey();
    return this.#surveyed.problems;
  }

  firstTemplateOf(chart: string): string | undefined {
    const find = () => firstTemplate(this.context.tree, this.filesOfChart(chart));
    return cached(this.#firstTemplates, chart, find);
  }

  /** A template can read any file of its chart, so only the prose is left out. */
  filesOfChart(folder: string): string[] {
    const isWanted = (name: string) => !/\.md$|^NOTES\.txt$/.test(name);
    return cached(this.#charts, folder, () => this.#paths(isWanted, folder));
  }

  #builtBy(build: Build): Index {
    return cached(this.#near, build, () => new Index(build.resources));
  }

  /** An ignored file counts only beside a pod that is itself ignored, and so was asked for by name. */
  #beside(path: string, { paths, patches, index }: Survey): Index {
    if (this.stdin) return index;
    const { tree } = this.context;
    const [folder, isIgnored] = [dirname(path), !paths.has(path)];
    return cached(
      this.#near,
      `${isIgnored} ${folder}`,
      () =>
        new Index(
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
    const takenBy = ({ sources, settings }: Build) => [...sources, ...settings];
    return cached(this.#settled, path, () => {
      const builds = users.get(path) ?? [];
      const key = builds.map(({ kustomization }) => kustomization.file.path).join("\n");
      return cached(this.#settledBy, key, () => new Set(builds.flatMap(takenBy)));
    });
  }

  #survey(): Survey {
    const { tree } = this.context;
    const paths = this.stdin
      ? [this.stdin]
      : this.#paths((name) => isManifestName(name) || KUSTOMIZATION_FILES.includes(name));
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
      ({ file, problems, isCut }) =>
        isCut || (problems.length > 0 && /NetworkPolicy|^$/.test(withUnescaped(file.text))),
    );
    const problems = manifests.flatMap((each) => each.problems);
    return {
      paths: new Set(paths),
      patches,
      index: new Index(givers.keys()),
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

const distinct = (found: readonly (Resource | undefined)[]) =>
  [...new Set(found)].filter((each) => each !== undefined);
