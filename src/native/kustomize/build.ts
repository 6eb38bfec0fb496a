import { dirname, join, resolve } from "node:path";
import type { Node } from "../../document/node.js";
import type { Fault } from "../../finding/finding.js";
import type { Place } from "../../finding/place.js";
import { isWithin } from "../../source/tree.js";
import { parseManifest, topicsOf } from "../kubernetes/manifest.js";
import type { Manifest } from "../kubernetes/parse.js";
import { edited, type Resource, textAt } from "../kubernetes/resource.js";
import type { NativeGrant, ReadContext } from "../sandbox.js";
import { type Setting, Tally } from "../setting.js";
import { Budget, limitResources, Refusal } from "./budget.js";
import { chartsOf } from "./charts.js";
import { KUSTOMIZATION_FILES, parseInline, readKustomization } from "./kustomization.js";
import { valuesIn } from "./nodes.js";
import { patched } from "./patch.js";
import { type Matcher, namedBy, targetOf } from "./target.js";
import { inNamespace, marked, renamed, type Transformer, withImage } from "./transformers.js";

const APPLIED = [
  ...["resources", "bases", "components", "patchesStrategicMerge", "patches", "patchesJson6902"],
  ...["namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations"],
  ...["images", "imageTags"],
];
const GRANT_NOTHING = [
  ...["apiVersion", "kind", "metadata", "replicas", "sortOptions", "buildMetadata"],
  ...["configMapGenerator", "secretGenerator", "generatorOptions"],
];
const MOST_LEVELS = 32;

/** What `kustomize build` makes of one kustomization, as far as that bears on a pod. */
export class Build {
  /** Those that a patch deletes stay, with `isRemoved`. */
  resources: Resource[] = [];
  readonly problems = new Set<Fault>();
  /** What is not applied, by the kustomization that names it: this one, or one of its bases. */
  readonly doubts = new Map<string, readonly NativeGrant[]>();
  /** The kustomizations, and the files that their unapplied settings name. */
  readonly settings = new Set<string>();
  readonly sources = new Set<string>();
  readonly patches = new Set<string>();
  /** The folders of the Helm charts that it takes from the repository. */
  readonly charts = new Set<string>();
  readonly #tally = new Tally();
  readonly #budget = new Budget();
  /** How many kustomizations it takes in, each as often as it is named. */
  #included = 0;
  #refusal: Refusal | undefined;

  constructor(
    readonly kustomization: Manifest,
    private readonly context: ReadContext,
    /** The build of a base, which is made once for all its overlays. */
    private readonly buildOf: (base: Manifest, trail: readonly string[]) => Build,
    /** The kustomizations that led here. */
    trail: readonly string[],
  ) {
    try {
      this.#apply(kustomization, trail);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#refusal = error;
      this.resources = [];
      this.problems.add(error.fault);
    }
    const { granted } = this.#tally;
    if (granted.length > 0) this.doubts.set(kustomization.file.path, granted);
  }

  /** In kustomize's own order. A component works on all that has been gathered before it. */
  #apply({ file, documents: [root], problems }: Manifest, outer: readonly string[]): void {
    this.settings.add(file.path);
    for (const problem of problems) this.problems.add(problem);
    if (!root) return;
    const trail = [...outer, file.path];
    const top = this.#tally.read(root);
    const list = (...keys: string[]) => keys.flatMap((key) => top.get(key).items());
    this.#skipAllBut(top, [...APPLIED, ...GRANT_NOTHING]);
    for (const folder of chartsOf(root, this.context)) this.charts.add(folder);
    for (const entry of list("resources", "bases")) this.#gather(entry, trail);
    for (const entry of list("components")) {
      const component = this.#kustomizationAt(entry, trail);
      if (component) this.#apply(component, trail);
    }
    for (const entry of list("patchesStrategicMerge"))
      this.#patch(entry, /[\n{]/.test(textAt(entry.node) ?? ""));
    for (const entry of list("patches")) this.#patchEntry(entry);
    this.#mark(top);
    for (const entry of list("patchesJson6902")) this.#patchEntry(entry);
    for (const rule of list("images", "imageTags")) this.#transform(rule, withImage(rule));
  }

  #mark(top: Setting): void {
    const [prefix, suffix] = [top.get("namePrefix"), top.get("nameSuffix")];
    this.#transform(top.get("namespace"), inNamespace(top.get("namespace")));
    this.#transform(prefix.or(suffix), renamed(prefix, suffix));
    for (const entry of top.get("labels").items()) {
      const templates = entry.get("includeTemplates").flag();
      const selectors = entry.get("includeSelectors").flag();
      this.#transform(entry, marked("labels", entry.get("pairs"), { templates, selectors }));
      this.#skipAllBut(entry, ["pairs", "includeTemplates", "includeSelectors"]);
    }
    const [labels, notes] = [top.get("commonLabels"), top.get("commonAnnotations")];
    this.#transform(labels, marked("labels", labels, { selectors: true }));
    this.#transform(notes, marked("annotations", notes, { templates: true }));
  }

  #skipAllBut(map: Setting, known: readonly string[]): void {
    for (const [key, setting] of map.entries()) if (!known.includes(key)) this.#skip(setting);
  }

  #skip(
    setting: Setting,
    cause = "since this setting of kustomize is not applied",
    name = setting.name,
  ): void {
    const { node, key, isGiven } = setting;
    if (!node || !isGiven || (node.kind === "list" && node.items.length === 0)) return;
    this.#tally.unresolved(name, key, cause);
    for (const [value] of valuesIn(node)) {
      const path = this.#pathOf(value);
      if (path && this.context.tree.kind(path) === "file") this.settings.add(path);
    }
  }

  #pathOf(node: Node | undefined): string | undefined {
    const text = textAt(node);
    const path = node && text && resolve(dirname(node.place.file.path), text);
    return path && isWithin(path, this.context.root) ? path : undefined;
  }

  #fileAt({ node }: Setting): Manifest | undefined {
    const { tree } = this.context;
    const path = this.#pathOf(node);
    return path && tree.kind(path) === "file" ? parseManifest(tree, path) : undefined;
  }

  #missing({ node, name, place }: Setting): undefined {
    const cause = "since it is remote, missing or outside the repository";
    this.#tally.unresolved(textAt(node)?.slice(0, 200) || name, place, cause);
  }

  #kustomizationAt(entry: Setting, trail: readonly string[]): Manifest | undefined {
    const { tree } = this.context;
    const folder = this.#pathOf(entry.node);
    const paths = folder ? KUSTOMIZATION_FILES.map((name) => join(folder, name)) : [];
    const path = paths.find((each) => tree.kind(each) === "file");
    if (!path) return this.#missing(entry);
    if (trail.includes(path) || trail.length >= MOST_LEVELS) {
      const message = `the kustomizations include each other, or nest over ${MOST_LEVELS} deep`;
      throw new Refusal({ at: entry.place, message, help: "Remove this entry." });
    }
    limitResources(entry.place, ++this.#included);
    return readKustomization(tree, path) ?? this.#missing(entry);
  }

  #gather(entry: Setting, trail: readonly string[]): void {
    const manifest = this.#fileAt(entry);
    if (manifest) {
      const { file, resources, problems } = manifest;
      this.sources.add(file.path);
      this.#add(resources, file.path, entry.place);
      // A large bundle of definitions is common, and names no pod.
      if (topicsOf(this.context.tree, file.path).length > 0)
        for (const problem of problems) this.problems.add(problem);
      else if (problems.length > 0)
        this.#skip(entry, `since ${file.label} cannot be read`, textAt(entry.node));
      return;
    }
    const kustomization = this.#kustomizationAt(entry, trail);
    if (!kustomization) return;
    const base = this.buildOf(kustomization, trail);
    if (base.#refusal) throw base.#refusal;
    this.#included += base.#included;
    this.#add(base.resources, kustomization.file.path, entry.place);
    for (const problem of base.problems) this.problems.add(problem);
    for (const [path, doubts] of base.doubts) this.doubts.set(path, doubts);
    for (const key of ["settings", "sources", "patches", "charts"] as const)
      for (const path of base[key]) this[key].add(path);
  }

  #add(resources: readonly Resource[], origin: string, at: Place): void {
    this.#budget.spend(at, resources.length);
    for (const each of resources)
      this.resources.push({ ...each, origins: [origin, ...(each.origins ?? [])] });
    limitResources(at, this.resources.length);
  }

  #patchEntry(entry: Setting): void {
    const [inline, target] = [entry.get("patch"), entry.get("target")];
    const matches = target.isGiven ? targetOf(target) : undefined;
    this.#patch(inline.or(entry.get("path")), inline.isGiven, matches);
    this.#skipAllBut(entry, ["patch", "path", "target"]);
  }

  #patch(setting: Setting, isInline: boolean, target?: Matcher): void {
    const manifest = isInline ? undefined : this.#fileAt(setting);
    const parsed = isInline && setting.node ? parseInline(setting.node) : manifest;
    for (const problem of parsed?.problems ?? this.#missing(setting) ?? [])
      this.problems.add(problem);
    let isUsed = false;
    for (const patch of parsed?.documents ?? []) {
      const matches = target ?? namedBy(patch);
      const found = this.#update(patch.place, (resource) =>
        matches(resource) ? patched(resource, patch, this.#budget, this.#tally) : resource,
      );
      isUsed ||= found;
      if (found || target || this.#mayMiss(patch)) continue;
      const name = [textAt(patch, "kind"), textAt(patch, "metadata", "name")].join("/");
      this.#tally.unresolved(`patch of ${name}`, patch.place, "since no such resource is read");
    }
    // A patch that is never applied may be a manifest in its own right.
    if (manifest) (isUsed ? this.patches : this.settings).add(manifest.file.path);
  }

  /** A generator's output is not made here, and a component that is built alone lacks what it is for. */
  #mayMiss(patch: Node): boolean {
    const isAlone = textAt(this.kustomization.documents[0], "kind") === "Component";
    return isAlone || /^(?:ConfigMap|Secret)$/.test(textAt(patch, "kind") ?? "");
  }

  #transform({ isGiven, node, place }: Setting, transformer: Transformer): void {
    if (!node || !isGiven) return;
    this.#update(place, (resource) => {
      this.#budget.weigh(node, place);
      return edited(resource, transformer(resource), place);
    });
  }

  /** True if any resource is touched. */
  #update(at: Place, change: (resource: Resource) => Resource): boolean {
    const olds = this.resources;
    this.#budget.spend(at, olds.length);
    this.resources = olds.map((each) => (each.isRemoved ? each : change(each)));
    return this.resources.some((each, index) => each !== olds[index]);
  }
}
