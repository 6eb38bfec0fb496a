import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { filesUnder } from "../native/walk.js";
import { installedTop, PACKAGE_TOP } from "../package.js";
import { type Config, defaultConfig, readConfig } from "../registry/config.js";
import { CONFIG_FILES, isConfig, SHARED_FOLDER, TEMPLATE_FILES } from "../registry/layout.js";
import { looksLikeOurs } from "../registry/recognise.js";
import { isGitTop } from "../source/ancestors.js";
import { hookPaths } from "../source/checkout.js";
import { DiskTree } from "../source/disk.js";
import { follow } from "../source/links.js";
import { isWithin } from "../source/tree.js";

/** A file, or a folder with all that is in it, that no sandbox may change unseen. */
export interface Trusted {
  readonly path: string;
  /** What it is, such as "git hooks". */
  readonly reason: string;
}

const INSTALLATION = "sandpact's installation";
const PACKAGE_PARTS = ["bin", "dist", "templates", "package.json"];
const COMMANDS = ["sandpact", "sandpact-node"];
/** Deep enough for a gate in a registry's archive. */
const LINK_DEPTH = 4;

/** What decides, on this disk, what the sandboxes of the checkout at `top` may do, and its hooks. */
export function trustedIn(top: string, known: readonly Config[]) {
  const disk = new DiskTree(top);
  const isWanted = (name: string) => isConfig(name) || TEMPLATE_FILES.includes(name);
  const isRepository = isGitTop(disk, top);
  // Any other folder may be as large as the user's home.
  const found = (isRepository ? filesUnder(disk, top, { isWanted, allTracked: false }) : [])
    .filter(({ whyUnlisted }) => !whyUnlisted)
    .map(({ path }) => path);
  const others = found.filter(
    (path) => isConfig(path) && !known.some(({ file }) => file?.path === path),
  );
  const configs = [...known, ...others.map((path) => configIn(disk, path))];
  const registries = configs.flatMap((config) => config.registries);
  const strays = found
    .filter((path) => !isConfig(path) && !registries.some((each) => isWithin(path, each)))
    .map((path) => dirname(path))
    .filter((folder) => folder !== top && looksLikeOurs(disk, folder, dirname(folder)));
  // Whoever can write a config where there is none chooses the rules.
  const files = configs.flatMap(({ root, file }) => [
    ...CONFIG_FILES.map((name) => join(root, name)),
    ...(file ? [file.path] : []),
  ]);
  const copies = configs.flatMap(({ root, shared }) => [
    join(root, SHARED_FOLDER),
    ...(shared ? [shared.root] : []),
  ]);
  const signers = configs.flatMap(({ gates }) => gates.signers?.file.path ?? []);
  const as = (reason: string, paths: readonly string[]) => paths.map((path) => ({ path, reason }));
  const trusted = throughLinks([
    ...as("the shared policy", copies),
    ...as("the signers of gates", signers),
    ...as("a template", [...registries, ...strays]),
    ...as("sandpact's config", files),
    ...as("git hooks", isRepository ? hookPaths(top) : []),
    ...as(INSTALLATION, installations(disk, [top, ...configs.map(({ root }) => root)])),
  ]);
  return { configs, trusted };
}

/** A broken config of another root stops no run here. */
function configIn(disk: DiskTree, path: string): Config {
  try {
    return readConfig(disk, path, dirname(path));
  } catch {
    return defaultConfig(dirname(path));
  }
}

/** The one that is running, and those that these projects have. */
function installations(disk: DiskTree, projects: readonly string[]): string[] {
  const isOwnSource = projects.some((folder) => isWithin(folder, PACKAGE_TOP));
  return [
    ...(isOwnSource ? PACKAGE_PARTS.map((name) => join(PACKAGE_TOP, name)) : [PACKAGE_TOP]),
    process.execPath,
    ...projects
      .flatMap((folder) => [
        installedTop(folder),
        ...COMMANDS.map((name) => join(folder, "node_modules/.bin", name)),
      ])
      .filter((path) => disk.kind(path)),
  ];
}

/** Where each really is, with every link on the way there, and the same for the links inside it. */
export function throughLinks(given: readonly Trusted[]): Trusted[] {
  const found = new Map<string, Trusted>();
  const pending = [...given];
  for (const { path, reason } of pending) {
    const { links, end } = follow(path);
    if (!found.has(end) && reason !== INSTALLATION)
      for (const link of linksIn(end, LINK_DEPTH)) pending.push({ path: link, reason });
    for (const each of [...links, end])
      if (!found.has(each)) found.set(each, { path: each, reason });
  }
  return [...found.values()];
}

function linksIn(folder: string, depth: number): string[] {
  if (depth === 0 || ["node_modules", ".git", ".sandpact"].includes(basename(folder))) return [];
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) return path;
      return entry.isDirectory() ? linksIn(path, depth - 1) : [];
    });
  } catch {
    // It is a file, is missing, or is closed to this user and so to all that they start.
    return [];
  }
}
