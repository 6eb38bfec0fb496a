import { dirname, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { DiffReport } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { type FoundFile, findNativeFiles, readNativeFiles } from "../../native/discover.js";
import type { Options } from "../../options.js";
import type { Config } from "../../registry/config.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { upToGitTop } from "../../source/ancestors.js";
import { commitTree } from "../../source/commit.js";
import { mergeBase } from "../../source/git.js";
import { type Confinement, refuseConfigAbove } from "../confine.js";
import { locatorFor, selectTemplate } from "../select.js";
import { type Comparison, compare } from "./compare.js";
import { nativeChanges } from "./native.js";
import { configChanges } from "./other-changes.js";
import { pairUp } from "./pairs.js";
import { Side } from "./side.js";
import { ownedFile } from "./template-file.js";

/** Compares the working tree with the commit at which it left `ref`. */
export async function diffAgainst(
  ref: string,
  options: Options & Confinement,
): Promise<DiffReport> {
  const head = locatorFor(options);
  const commit = mergeBase(head.tree.cwd, ref);
  const whole = commitTree(head.tree.cwd, commit);
  const tree = options.confined ? whole.under(whole.cwd) : whole;
  const base = head.over(tree);
  await usableRegistries(head);
  const usableOnBase = async () => {
    if (options.confined && options.config === undefined) refuseConfigAbove(whole);
    return usableRegistries(base);
  };
  const registries = await usableOnBase().catch((error: unknown) => {
    if (!(error instanceof SandpactError)) throw error;
    // The file on disk may be sound, so the message must say which one is meant.
    const message = `in the base commit ${commit.slice(0, 12)}, ${error.message}`;
    throw new SandpactError("usage", message, error.findings);
  });
  const scope = [options.confined ? tree.cwd : scopeOf(base)];
  const candidates = findNativeFiles(tree, scope, { allTracked: true });
  tree.prefetch([...registries, ...candidates.map(({ path }) => path)]);
  return diffTrees(base, head, commit, {
    olds: readNativeFiles(tree, candidates),
    news: readNativeFiles(head.tree, findNativeFiles(head.tree, scope)),
  });
}

/** Where native files are compared: in the base's root if it has a config, or else in the whole repository. */
function scopeOf(base: Locator): string {
  const { tree } = base;
  const { file, root } = base.configAround(tree.cwd);
  const isOwn = file && dirname(file.path) === root && tree.kind(root) === "folder";
  return isOwn ? root : ([...upToGitTop(tree, tree.cwd)].at(-1) ?? tree.cwd);
}

/** A side's registries. It throws if a config of theirs could not judge a template. */
async function usableRegistries(locator: Locator): Promise<string[]> {
  const side = new Side(locator);
  const { registries } = side;
  for (const config of new Set([side.config, ...registries.map((each) => side.configOf(each))]))
    await Linter.for(new Project(locator.tree, config));
  return registries;
}

/** Compares two states of a root. Each folder that either lists is judged by its config on the base. */
export async function diffTrees(
  base: Locator,
  head: Locator,
  label: string,
  found: Record<"olds" | "news", readonly FoundFile[]> = { olds: [], news: [] },
): Promise<DiffReport> {
  const [before, after] = [new Side(base), new Side(head)];
  const registries = [...new Set([...before.registries, ...after.registries])];
  const judges = new Set(registries.map((registry) => before.configOf(registry)));

  const comparisons = [...judges].map((judge): Comparison => {
    const folders = registries.filter((registry) => before.configOf(registry) === judge);
    const olds = new Project(base.tree, judge, folders);
    const news = new Project(head.tree, judge, folders);
    const pairs = pairUp(before.templatesOf(olds), after.templatesOf(news)).map((pair) => ({
      ...pair,
      wasUnlisted: pair.before && !before.lists(pair.before.folder.registry),
    }));
    return { base: olds, head: news, pairs };
  });
  const settings = [
    configChanges(before.config, after.config),
    ...registries.map((each) => configChanges(before.configOf(each), after.configOf(each))),
  ].flat();
  const distinct = new Map(settings.map((change) => [JSON.stringify(change), change]));
  const owned = new Set(
    comparisons.flatMap(({ pairs }) => pairs.map(({ after }) => ownedFile(after)?.file.path)),
  );
  const unowned = (files: readonly FoundFile[]) =>
    files.filter(({ file }) => !owned.has(file.path));
  const native = await nativeChanges(base, unowned(found.olds), unowned(found.news));
  if (found.olds.length + found.news.length === 0) requireTemplates(comparisons);
  return compare(comparisons, label, [...distinct.values()], native);
}

/** Compares two templates, or two registries or roots. The old side's config is the judge. */
export async function diffPaths(
  oldPath: string,
  newPath: string,
  options: Options,
): Promise<DiffReport> {
  const locator = locatorFor(options);
  const [base, current] = [registriesAt(locator, oldPath), registriesAt(locator, newPath)];
  if (base && current) {
    const templatesOf = (project: Project) => project.folders.map((folder) => project.load(folder));
    const pairs = pairUp(templatesOf(base), templatesOf(current));
    const comparisons = requireTemplates([{ base, head: judgedBy(base.config, current), pairs }]);
    return compare(comparisons, oldPath, configChanges(base.config, current.config));
  }
  if (base || current) {
    // A path that is misspelt gets its own message.
    selectTemplate(locator, base ? newPath : oldPath);
    throw new SandpactError(
      "usage",
      `${quote(oldPath)} and ${quote(newPath)} must be two templates or two registries`,
    );
  }

  const [old, now] = [selectTemplate(locator, oldPath), selectTemplate(locator, newPath)];
  const head = judgedBy(old.project.config, now.project);
  const unrelated = old.template.fields.get("id").value !== now.template.fields.get("id").value;
  const pairs = [{ before: old.template, after: now.template }];
  return compare([{ base: old.project, head, pairs, unrelated }], oldPath, []);
}

/** The project under another config, whose waivers then name files of the project's own root. */
function judgedBy(config: Config, project: Project): Project {
  return new Project(project.tree, { ...config, root: project.config.root }, project.registries);
}

function registriesAt(locator: Locator, path: string): Project | undefined {
  const { tree } = locator;
  const absolute = resolve(tree.cwd, path);
  const selections = tree.kind(absolute) ? locator.select(absolute) : [];
  const registries = selections.flatMap(({ registry, folder }) => (folder ? [] : registry));
  return registries[0]
    ? new Project(tree, locator.configFor(registries[0]), registries)
    : undefined;
}

function requireTemplates(comparisons: Comparison[]): Comparison[] {
  if (comparisons.some(({ pairs }) => pairs.length > 0)) return comparisons;
  throw new SandpactError("usage", "there is nothing to compare: neither side has a template");
}
