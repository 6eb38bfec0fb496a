import { realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { decode } from "../../document/decode.js";
import { readText } from "../../document/read.js";
import { findNativeFiles, isNativeName, readNativeFiles } from "../../native/discover.js";
import { isManifestName, readManifest } from "../../native/kubernetes/manifest.js";
import type { NativeFile } from "../../native/sandbox.js";
import { readBootedFile } from "../../native/template-devcontainer.js";
import type { Options } from "../../options.js";
import { locatorFor } from "../../project/select.js";
import type { Config } from "../../registry/config.js";
import { Project } from "../../registry/project.js";
import { type Trusted, throughLinks, trustedIn } from "../../sandbox/trusted-files.js";
import { DiskTree } from "../../source/disk.js";
import { trackedPaths } from "../../source/git-index.js";
import { GitTree } from "../../source/git-tree.js";
import { follow } from "../../source/links.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";
import { runGit } from "../git.js";
import { bytesOf, isGitFolder, rawOf, textOf } from "../names.js";
import { type Change, contentsOf, type Edit } from "./change.js";
import { type Flag, guardOf } from "./flags.js";
import {
  changesInstall,
  installLines,
  isBuildScript,
  isManifest,
  pathsNamedIn,
} from "./install-scripts.js";

const INSTALL = "an install script";
/** How many `cd` of one script are followed. */
const MOST_FOLDERS = 16;
const SANDBOX = "a sandbox's settings";
/** Settings whose commands run on the host. CI is not among them: it runs all of the code. */
const STARTS_PROGRAMS =
  /(?:^|\/)(?:\.envrc|\.mcp\.json|\.claude\/settings[\w.]*\.json|\.codex\/(?:config\.toml|hooks\.json)|\.cursor\/(?:hooks|mcp)\.json|\.gemini\/settings\.json|\.vscode\/tasks\.json|\.husky\/[\w-]+|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml)$/;

/** The files as a run left them. */
interface Result {
  readonly tree: GitTree;
  /** Each file's path from the top. */
  readonly names: readonly string[];
  /** What each link holds, by its whole path. */
  readonly links: ReadonlyMap<string, string>;
  /** The text of an edited link or manifest, by its object's id. */
  readonly texts: ReadonlyMap<string | undefined, string>;
}

/**
 * The edits that alter what a later sandbox may do, or what runs outside one. They are judged by the
 * checkout as it is and, given the `change`, as it would be.
 */
export async function flagsOf(
  edits: readonly Edit[],
  checkout: string,
  options: Options,
  change?: Change,
): Promise<Flag[]> {
  const top = realpathSync(checkout);
  const disk = new DiskTree(top);
  const locator = locatorFor(options);
  const nearest = locator.configAround(locator.tree.cwd);
  const known = [locator.configAround(top), ...(nearest.file ? [nearest] : [])];
  const { configs, trusted } = trustedIn(top, known);
  const result = change && (await resultOf(change, edits, top));
  const trees = result ? [disk, result.tree] : [disk];

  const byName = guardOf(top);
  const named = [...disk.list(top).map(({ name }) => name), ...linkNames(result, top)].flatMap(
    (name) => {
      const isLinkedManifest = isManifest(name) && follow(join(top, name)).links.length > 0;
      const reason = byName(name) ?? (isLinkedManifest ? INSTALL : undefined);
      return reason ? { path: join(top, name), reason } : [];
    },
  );
  const places = throughLinks([
    ...named,
    ...trees.flatMap((tree) => readByAudit(tree, top)).map((path) => ({ path, reason: SANDBOX })),
    ...configs
      .flatMap((config) => readByBoot(disk, config))
      .map((path) => ({ path, reason: SANDBOX })),
    ...(result ? startedBy(result, byName) : []),
    // The checkout may have gained a script since the run's base.
    ...startedBy({ tree: disk, names: [...(trackedPaths(disk, top) ?? [])] }, byName),
  ]);
  const byPlace = guardOf(top, [...trusted, ...places]);
  const leaving = result ? linksOut(result, top) : new Set();

  const byContent = (path: string, { before, after }: Edit) => {
    if (leaving.has(path)) return "a link out of the tree";
    // A policy or a role is part of no file, yet decides what the pods near it may do.
    const isNeighbour = (tree: Tree) =>
      tree.kind(path) === "file" && readManifest(tree, path, "neighbour") !== undefined;
    if (isManifestName(basename(path)) && trees.some(isNeighbour)) return SANDBOX;
    if (trees.some((tree) => isBuildScript(tree, path))) return INSTALL;
    if (!result || !isManifest(path)) return undefined;
    return changesInstall(path, result.texts.get(before), result.texts.get(after))
      ? INSTALL
      : undefined;
  };
  return edits.flatMap((edit) => {
    const path = textOf(edit.path);
    const reason = byPlace(path) ?? byContent(join(top, path), edit);
    return reason ? { path, reason } : [];
  });
}

async function resultOf(
  { store, result }: Change,
  edits: readonly Edit[],
  top: string,
): Promise<Result> {
  const edited = new Set(edits.map(({ path }) => path));
  const listing = await runGit(store, ["ls-tree", "-rz", result]);
  const files = Array.from(
    listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)/g),
    ([, mode = "", id = "", name = ""]) => ({
      mode,
      id,
      name: textOf(name),
      gitDir: edited.has(name) ? (store.env.GIT_DIR ?? store.cwd) : undefined,
    }),
  );
  const tree = new GitTree(top, { name: "the run's result", top, files, submoduleKind: "other" });
  const names = files.map(({ name }) => name);
  const isRead = (name: string) =>
    isNativeName(basename(name)) || basename(name) === "package.json" || STARTS_PROGRAMS.test(name);
  tree.prefetch(names.filter(isRead).map((name) => join(top, name)));

  const links = files.filter(({ mode }) => mode === "120000");
  const manifests = edits.filter(({ path }) => isManifest(path));
  const ids = [
    ...links.map(({ id }) => id),
    ...manifests.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()),
  ];
  const raw = new Map<string, string>();
  for await (const [id, part] of contentsOf(store, ids)) raw.set(id, (raw.get(id) ?? "") + part);
  const texts = new Map(Array.from(raw, ([id, text]) => [id, decode(bytesOf(text)).text]));
  const targets = links.map(({ name, id }) => [join(top, name), texts.get(id) ?? ""] as const);
  return { tree, names, links: new Map(targets), texts };
}

const linkNames = (result: Result | undefined, top: string) =>
  Array.from(result?.links.keys() ?? [], (link) => labelOf({ cwd: top }, link));

const sourcesOf = ({ file, parts, inputs = [] }: NativeFile) => [
  file.path,
  ...parts,
  ...inputs.map(({ path }) => path),
];

function readByAudit(tree: Tree, top: string): string[] {
  const candidates = findNativeFiles(tree, [top], { allTracked: tree.isAllTracked });
  const readable = candidates.filter(({ whyUnlisted }) => !whyUnlisted);
  return readNativeFiles(tree, readable).flatMap(sourcesOf);
}

/** A template may name a dev container's file anywhere in its root. */
function readByBoot(tree: Tree, config: Config): string[] {
  const project = new Project(tree, config);
  return project.folders.flatMap((folder) => {
    const booted = readBootedFile(project.load(folder));
    return booted ? sourcesOf(booted) : [];
  });
}

/** The files that install scripts, hooks and their like name, such as `node tools/setup.js`. */
function startedBy(
  { tree, names }: { tree: Tree; names: readonly string[] },
  byName: (name: string) => string | undefined,
): Trusted[] {
  return names.flatMap((name) => {
    const isPackage = basename(name) === "package.json";
    if (!isPackage && !STARTS_PROGRAMS.test(name)) return [];
    const { text } = readText(tree, join(tree.cwd, name)).file;
    const folder = join(tree.cwd, isPackage ? dirname(name) : name.replace(STARTS_PROGRAMS, ""));
    const script = isPackage ? installLines(text) : text.replace(/^[ \t]*#.*/gm, "");
    // A leading variable, as in $PROJECT_DIR/hook.sh, stands for the folder, or for the script's own.
    const entered = Array.from(script.matchAll(/\bcd ["']?([\w./-]+)/g), ([, to = ""]) => to);
    const starts = new Set([
      join(tree.cwd, dirname(name)),
      ...[".", ...entered.slice(0, MOST_FOLDERS)].map((to) => join(folder, to)),
    ]);
    return pathsNamedIn(script.replace(/\$\{?\w+\}?/g, ""))
      .flatMap((named) => Array.from(starts, (start) => join(start, named)))
      .filter((path) => tree.kind(path) === "file" && !isManifest(path))
      .map((path) => ({ path, reason: byName(name) ?? INSTALL }));
  });
}

/** Every link on a way that ends outside the working tree, wherever that is checked out. */
function linksOut({ links }: Result, top: string): Set<string> {
  const anywhere = join(sep, "\0");
  const here = (path: string) => top + path.slice(anywhere.length);
  const linkAt = (path: string) => (isWithin(path, anywhere) ? links.get(here(path)) : undefined);
  return new Set(
    [...links.keys()].flatMap((link) => {
      const way = follow(anywhere + link.slice(top.length), linkAt);
      const staysIn = isWithin(way.end, anywhere) && !rawOf(way.end).split(sep).some(isGitFolder);
      return staysIn ? [] : way.links.map(here);
    }),
  );
}
