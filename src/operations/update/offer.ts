import { join } from "node:path";
import { readDocument } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { Linter } from "../../lint/linter.js";
import { type Config, pathFrom, readConfig } from "../../registry/config.js";
import { CONFIG_FILES, existing, isConfig } from "../../registry/layout.js";
import { Project } from "../../registry/project.js";
import { digestOfCopy, LOCK_FILE, MAX_COPIED_BYTES } from "../../registry/shared/copy.js";
import { GitTree, SUBMODULE } from "../../source/git-tree.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { foldersOf, isGitFolder, rawOf, staysInside } from "../../workspace/names.js";
import { foldedPath } from "../../workspace/runs/flags.js";
import { MIB, type SizedFile, type Snapshot } from "./download.js";

const MOST_FILES = 10_000;
const LARGEST_COPY = 64 * MIB;

/** What one commit of the source shares: a copy, but for its lock. */
export interface Offer {
  readonly commit: string;
  /** The files lie under its `cwd`. */
  readonly tree: GitTree;
  readonly files: readonly SizedFile[];
  readonly digest: string;
}

/** The config, its signers and its template folders. It throws unless all of them are fit to copy. */
export async function offerOf({ commit, top, files: all }: Snapshot): Promise<Offer> {
  const treeOf = (files: readonly SizedFile[]) =>
    new GitTree(top, { name: "the source", top, files, submoduleKind: "other" });
  try {
    const files = await sharedAmong(all, treeOf(all));
    requirePortable(files.map(({ name }) => name));
    const tree = treeOf(files);
    tree.prefetch([top]);
    return { commit, tree, files, digest: digestOfCopy(tree, top) };
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    const message = `in the source's commit ${commit.slice(0, 12)}, ${error.message}`;
    throw new SandpactError("usage", message, error.findings);
  }
}

async function sharedAmong(all: readonly SizedFile[], tree: GitTree): Promise<SizedFile[]> {
  const top = tree.cwd;
  const pathOf = ({ name }: SizedFile) => join(top, name);
  requirePlain(all.filter(({ name }) => isConfig(name) && !name.includes("/")));
  const config = configIn(tree);
  const signers = config.settings.get("gates").get("signers").value;
  const signersPath = signers === undefined ? [] : [pathFrom(top, signers)];
  const places = [...config.registries, ...signersPath];
  requirePlain(
    all.filter((file) =>
      places.some((x) => isWithin(pathOf(file), x) || isWithin(x, pathOf(file))),
    ),
  );
  const project = new Project(tree, config);
  await Linter.for(project);

  const folders = new Set(project.folders.map(({ path }) => labelOf(tree, path)));
  const isInTemplate = ({ name }: SizedFile) => [...foldersOf([name])].some((x) => folders.has(x));
  const shared = all.flatMap((file) => {
    if (pathOf(file) === config.file?.path) return { ...file, name: CONFIG_FILES[0] };
    return isInTemplate(file) || signersPath.includes(pathOf(file)) ? file : [];
  });
  requireSmall(shared);
  return shared;
}

function configIn(tree: GitTree): Config {
  const [path, second] = existing(tree, tree.cwd, CONFIG_FILES);
  if (!path) refuse(`there is no ${CONFIG_FILES[0]}; name its folder in extends.path`);
  if (second) refuse(`there are both ${CONFIG_FILES.join(" and ")}; keep one`);
  const { root } = readDocument(tree, path);
  if (root.kind === "map" && root.entries.has("extends"))
    refuse("the config extends another, which a shared config cannot; extend that one instead");
  return readConfig(tree, path, tree.cwd);
}

function requirePlain(files: readonly SizedFile[]): void {
  const other = files.find(({ mode }) => !mode.startsWith("100"));
  if (!other) return;
  const kind = other.mode === SUBMODULE ? "a submodule" : "a link";
  refuse(`${quote(other.name)} is ${kind}, and only plain files are shared; commit them there`);
}

function requireSmall(files: readonly SizedFile[]): void {
  const fix = "keep large files out of the template folders";
  const large = files.find(({ size }) => size > MAX_COPIED_BYTES);
  if (large) refuse(`${quote(large.name)} has more than ${MAX_COPIED_BYTES / MIB} MiB; ${fix}`);
  if (files.length > MOST_FILES) refuse(`more than ${MOST_FILES} files are shared; ${fix}`);
  if (files.reduce((total, { size }) => total + size, 0) > LARGEST_COPY)
    refuse(`more than ${LARGEST_COPY / MIB} MiB are shared; ${fix}`);
}

/** git stores any name. The copy must be the same files, inside its folder, on every system. */
function requirePortable(names: readonly string[]): void {
  const odd = names.find(
    (name) =>
      !staysInside(name) ||
      /[\p{Cc}\\\uFFFD]/u.test(name) ||
      rawOf(name).split("/").some(isGitFolder),
  );
  if (odd) refuse(`${quote(odd)} is no name that every system can check out; rename it`);
  const seen = new Map<string, string>();
  for (const name of [LOCK_FILE, ...foldersOf(names), ...names]) {
    const twin = seen.get(foldedPath(name));
    if (twin !== undefined)
      refuse(`${quote(name)} would take the place of ${quote(twin)} in the copy; rename it`);
    seen.set(foldedPath(name), name);
  }
}

function refuse(message: string): never {
  throw new SandpactError("usage", message);
}
