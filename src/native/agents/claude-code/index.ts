import { basename, dirname, join } from "node:path";
import { startOf } from "../../../finding/place.js";
import { isGitTop } from "../../../source/ancestors.js";
import { trackedPaths } from "../../../source/git-index.js";
import { isWithin, labelOf } from "../../../source/tree.js";
import { Inputs } from "../../docker/inputs.js";
import type { NativeFile, NativeFormat, NativeSandbox, ReadContext } from "../../sandbox.js";
import { Setting } from "../../setting.js";
import { readStrictJson, type StrictJson } from "../sandbox-runtime/strict-json.js";
import { grantWaysOut } from "../sandbox-runtime/ways-out.js";
import { AgentTally } from "../tally.js";
import { grantExcluded, grantRetries } from "./escapes.js";
import { remarkFalseLimits, remarkIdle, remarkStrayKeys } from "./false-limits.js";
import { hasSandboxKey, isLoaded, Layers } from "./layers.js";
import { grantPrograms, grantServers } from "./programs.js";
import { grantEnvironment, grantFiles, grantNetwork } from "./reach.js";

const TOOL = "Claude Code";
const FOLDER = ".claude";
const LOCAL_FILE = "settings.local.json";
/** The weakest first. */
const SETTINGS_FILES = ["settings.json", LOCAL_FILE];
const SERVERS_FILE = ".mcp.json";
const MANAGED_FILE = "managed-settings.json";

export const claudeCodeFormat: NativeFormat = {
  name: "claude-code",
  mayRead: (name) => [...SETTINGS_FILES, SERVERS_FILE, MANAGED_FILE].includes(name),
  read(path, context) {
    const [name, folder] = [basename(path), dirname(path)];
    if (name === MANAGED_FILE) return readFiles(path, [path], folder, context);
    if (name !== SERVERS_FILE && basename(folder) !== FOLDER) return undefined;
    const project = name === SERVERS_FILE ? folder : dirname(folder);
    const all = [...SETTINGS_FILES.map((each) => join(FOLDER, each)), SERVERS_FILE];
    // A file that git ignores is one person's own, and is read only if it is asked for.
    const shared = new Inputs(
      context.tree,
      isWithin(project, context.root) ? context.root : project,
    );
    const paths = all
      .map((each) => join(project, each))
      .filter((each) => each === path || (shared.admits(each) && !isPersonal(each, context)));
    return readFiles(path, paths, project, context);
  },
};

/** Claude Code hides its local file through the user's global ignore file, so only the index tells. */
function isPersonal(path: string, { tree, root }: ReadContext): boolean {
  if (basename(path) !== LOCAL_FILE || tree.isAllTracked || !isGitTop(tree, root)) return false;
  return trackedPaths(tree.gitRecords ?? tree, root)?.has(labelOf({ cwd: root }, path)) === false;
}

function readFiles(
  path: string,
  paths: readonly string[],
  project: string,
  { tree, root }: ReadContext,
): NativeFile | undefined {
  const documents = paths.map((each) => readStrictJson(tree, each));
  const file = documents[paths.indexOf(path)]?.file;
  const problems = documents.flatMap((document) => document.problems);
  const parts = paths.filter((each) => each !== path);
  const top = isWithin(project, root) ? root : project;
  const sandboxes = problems.length > 0 ? [] : sandboxOf(documents, project, top);
  return file && { file, sandboxes, problems, parts, isAgentSettings: true };
}

function sandboxOf(documents: StrictJson[], project: string, root: string): NativeSandbox[] {
  const [first] = documents;
  if (!first) return [];
  const isManaged = basename(first.file.path) === MANAGED_FILE;
  // Managed settings hold in whichever project the agent is started.
  const tally = new AgentTally(TOOL, isManaged ? root : project, root);
  const start = startOf(first.file);
  const absent = new Setting(undefined, start, "", tally);
  const layersOf = (some: StrictJson[]) =>
    new Layers(
      some.map((each) => tally.read(each.root)),
      isManaged,
      absent,
    );
  const servers = documents.find(({ file }) => basename(file.path) === SERVERS_FILE);
  const settings = documents.filter((each) => each !== servers);
  const loaded = settings.filter((each) => isLoaded(tally, each));
  const dropped = settings.filter((each) => !loaded.includes(each));
  const layers = layersOf(loaded);

  const hasStrayKeys = remarkStrayKeys(tally, layers);
  const enabled = layers.value("sandbox.enabled");
  const isSandboxed = enabled.flag() === true;
  if (isSandboxed) {
    grantNetwork(tally, layers, enabled);
    grantFiles(tally, layers, enabled);
    grantWaysOut(tally, layers.sandbox);
    grantExcluded(tally, layers);
    grantRetries(tally, layers, enabled);
    remarkFalseLimits(tally, layers, enabled);
  } else {
    const unloaded = dropped.find((each) => hasSandboxKey(each.root));
    if (enabled.isGiven) tally.unsandboxed(enabled.place, "since sandbox.enabled is false");
    else if (unloaded) tally.unsandboxed(unloaded.root.place, "since Claude Code drops this file");
    else
      tally.unsandboxed(start, "by default, since sandbox.enabled is not set", { byDefault: true });
    remarkIdle(tally, layers);
  }
  grantEnvironment(tally, layers, isSandboxed);
  // Another version may load a file that this one drops, so what it would start still counts.
  for (const each of [layers, ...dropped.map((one) => layersOf([one]))]) grantPrograms(tally, each);
  if (servers) grantServers(tally, tally.read(servers.root), layers);

  const isMentioned = hasStrayKeys || settings.some((each) => hasSandboxKey(each.root));
  const sandbox = tally.sandbox(start, isMentioned);
  const agent = sandbox.agent && { ...sandbox.agent, project };
  return [isManaged ? { ...sandbox, name: `${TOOL} (managed)`, agent } : sandbox];
}
