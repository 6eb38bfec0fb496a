import { join, resolve } from "node:path";
import { stringify } from "yaml";
import { readText } from "../../document/read.js";
import { Invalid } from "../../envelope/invalid.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { GoldenCase, GoldenChange, RuntimeName } from "../../generated/types.js";
import { templateNamed } from "../../project/select.js";
import { textOfFile } from "../../registry/build-context.js";
import type { Config } from "../../registry/config.js";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { EXAMPLE_APPROVER, gateFileName, gateNames, todayInUtc } from "../../registry/gate.js";
import { gateText } from "../../registry/gate-draft.js";
import { contextOf } from "../../registry/image.js";
import { CONFIG_FILES, DEFAULT_REGISTRY } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { copyIn, digestOfCopy } from "../../registry/shared/copy.js";
import { requireCopy } from "../../registry/shared/read.js";
import { DiskTree } from "../../source/disk.js";
import { MemoryTree } from "../../source/memory.js";

type Data = Record<string, unknown>;

const ROOT = resolve("/golden");
const APPROVER = "a golden case";
const DEVCONTAINER_FILE = "devcontainer.json";

/** A root that holds one template, as plain data that a case can change. */
export interface Scene {
  readonly template: Data;
  readonly config: Data;
  readonly copy: ReadonlyMap<string, string>;
  /** The other files of the template's folder. */
  readonly files: Readonly<Record<string, string>>;
}

/** A case cannot sign its gates, so what a config asks of gates is left out too. */
function settingsOf({ settings }: Config): Data {
  const { templates: _, waivers: _w, gates: _g, extends: _e, ...kept } = settings.value ?? {};
  return kept;
}

const SOURCE = { git: "the shared config", ref: "locked" };

/** The user's config and, with their paths, the files of a copy that holds the shared one. */
function rootOf({ config }: Project): Pick<Scene, "config" | "copy"> {
  requireCopy(config);
  if (!config.shared) return { config: settingsOf(config), copy: new Map() };
  const { folder, config: path, lock } = copyIn(ROOT);
  const copy = new Map([[path, stringify(settingsOf(config.shared))]]);
  const digest = digestOfCopy(new MemoryTree(ROOT, copy, new DiskTree(ROOT)), folder);
  copy.set(lock, JSON.stringify({ formatVersion: 1, ...SOURCE, commit: "0".repeat(40), digest }));
  return { config: { ...settingsOf(config), extends: SOURCE }, copy };
}

/** A root that holds only the files of an audit case. */
export function auditTree({ write = {}, config }: GoldenChange, home: Project): MemoryTree {
  const root = rootOf(home);
  const written = { ...write, [CONFIG_FILES[0]]: stringify({ ...root.config, ...config }) };
  const files = new Map(Object.entries(written).map(([name, text]) => [resolve(ROOT, name), text]));
  return new MemoryTree(ROOT, new Map([...root.copy, ...files]), new DiskTree(ROOT));
}

/** The valid template that a case starts from, under the user's rules, policy and checks. */
export function startingScene({ template = {} }: GoldenCase, home: Project): Scene {
  const root = rootOf(home);
  const readme = { "README.md": "A golden case.\n" };
  if (typeof template !== "string") return { ...root, template, files: readme };

  const { project, template: base } = templateNamed(home, template);
  const { extends: ___, ...flattened }: Data = base.fields.value ?? {};
  const textOf = (path: string) => readText(project.tree, path).file.text;
  const companions = base.entries
    .filter(({ name, kind }) => kind === "file" && !base.fileNames.includes(name))
    .map(({ name }) => [name, textOf(join(base.folder.path, name))])
    // The scene stands for a user's registry, in which an example gate would approve nothing.
    .map(([name, text]) => [name, text?.replace(EXAMPLE_APPROVER, APPROVER)]);
  const context = contextOf(base);
  if (context && !(context instanceof Invalid))
    companions.push(...context.files.map((file) => [file.path, textOfFile(file)]));
  // The file may stand in a subfolder or beside a parent, and the scene has neither.
  const devcontainer = devcontainerPath(base);
  if (devcontainer && project.tree.kind(devcontainer) === "file") {
    companions.push([DEVCONTAINER_FILE, textOf(devcontainer)]);
    if (typeof flattened.devcontainerJson === "string")
      flattened.devcontainerJson = DEVCONTAINER_FILE;
  }
  return { ...root, template: flattened, files: { ...readme, ...Object.fromEntries(companions) } };
}

/** The scene as a tree in memory, with the change made to it. */
export function treeOf(scene: Scene, change: GoldenChange = {}): MemoryTree {
  const folder = join(ROOT, DEFAULT_REGISTRY, String(scene.template.id));
  const template = structuredClone(scene.template);
  for (const [path, value] of Object.entries(change.set ?? {})) setAt(template, path, value);
  for (const path of change.remove ?? []) setAt(template, path, undefined);

  const written = {
    ...scene.files,
    "template.yaml": stringify(template) + (change.append ?? ""),
    ...(change.approve && approval(scene, template.runtime as RuntimeName, change.approve)),
    ...change.write,
  };
  const files = new Map(
    Object.entries(written).map(([name, text]) => [resolve(folder, name), text]),
  );
  for (const name of change.delete ?? []) {
    if (!files.delete(resolve(folder, name)))
      throw new SandpactError("usage", `there is no file ${quote(name)} to delete`);
  }
  const config = { templates: [DEFAULT_REGISTRY], ...scene.config, ...change.config };
  files.set(join(ROOT, CONFIG_FILES[0]), stringify(config));
  return new MemoryTree(ROOT, new Map([...scene.copy, ...files]), new DiskTree(ROOT));
}

function approval(
  { template, files }: Scene,
  runtime: RuntimeName,
  grants: readonly string[],
): Record<string, string> {
  const [newest] = gateNames(Object.keys(files).map((name) => ({ name })));
  const draft = { template: String(template.id), runtime, date: todayInUtc(), grants, added: [] };
  const text = gateText({
    ...draft,
    approvedBy: APPROVER,
    reason: "The case approves these.",
  });
  return { [gateFileName((newest?.number ?? 0n) + 1n)]: text };
}

/** Undefined removes the key, which must be there: a case that changes nothing proves nothing. */
function setAt(data: Data, path: string, value: unknown): void {
  const steps = path.split(".");
  const last = steps.pop() ?? "";
  let parent = data;
  for (const step of steps) {
    requireIndex(parent, step, path);
    const child = Object.hasOwn(parent, step) ? parent[step] : undefined;
    parent[step] = typeof child === "object" && child !== null ? child : {};
    parent = parent[step] as Data;
  }
  requireIndex(parent, last, path);
  if (value !== undefined) parent[last] = value;
  else if (!Object.hasOwn(parent, last))
    throw new SandpactError("usage", `there is no ${quote(path)} to remove`);
  else if (Array.isArray(parent)) parent.splice(Number(last), 1);
  else delete parent[last];
}

/** Any other step into a list would be lost when it is written out, and so change nothing. */
function requireIndex(parent: Data, step: string, path: string): void {
  if (!Array.isArray(parent) || (/^(?:0|[1-9]\d*)$/.test(step) && Number(step) <= parent.length))
    return;
  const message = `in ${quote(path)}, what comes before ${quote(step)} is a list: use an index up to ${parent.length}`;
  throw new SandpactError("usage", message);
}
