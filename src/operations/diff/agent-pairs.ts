import { dirname, extname } from "node:path";
import { SourceFile, startOf } from "../../finding/place.js";
import { UNSANDBOXED } from "../../native/agents/off.js";
import type { FoundFile } from "../../native/discover.js";
import { NATIVE_FORMATS } from "../../native/formats.js";
import type { NativeGrant, NativeSandbox } from "../../native/sandbox.js";
import { pathsOf } from "../../native/stand-ins.js";
import { MemoryTree } from "../../source/memory.js";
import { withPathsFrom } from "../../source/overlay.js";
import type { Tree } from "../../source/tree.js";
import { movedFiles } from "./moved-files.js";

export type Trees = Record<"base" | "head", Tree>;

/** One tool in one project. A side that has no settings for it is left out. */
export interface AgentPair {
  readonly file: FoundFile;
  readonly before?: NativeSandbox;
  readonly after?: NativeSandbox;
  /** Some of its settings cannot be read on that side, so what seems absent may not be. */
  readonly inDoubt: Record<"before" | "after", boolean>;
  /** The old side's project is gone, and not only its settings. */
  readonly hasLeft: boolean;
}

interface Agent {
  readonly file: FoundFile;
  readonly sandbox: NativeSandbox;
}

/** Not by file: settings may move among a tool's files, and count only where the tool reads them. */
export function agentPairs(
  trees: Trees,
  { olds, news }: Record<"olds" | "news", readonly FoundFile[]>,
): AgentPair[] {
  const [before, after] = [agentsIn(olds), agentsIn(news)];
  const [wasBroken, isBroken] = [brokenIn(olds), brokenIn(news)];
  // Settings that move together with their folder are still the same agent's.
  const departed = new Map<FoundFile, string>();
  for (const [key, { file, sandbox }] of before)
    if (!trees.head.kind(sandbox.agent?.project ?? file.root)) departed.set(file, key);
  const arrived = new Map(
    [...after].flatMap(([key, { file }]) => (before.has(key) ? [] : [[file, key]])),
  );
  const moves = movedFiles(trees, { olds: [...departed.keys()], news: [...arrived.keys()] });
  for (const [now, old] of moves) {
    const [from = "", to = ""] = [departed.get(old), arrived.get(now)];
    const agent = before.get(from);
    if (agent && before.delete(from)) before.set(to, agent);
  }
  return Array.from(new Map([...before, ...after]), ([key, { file }]) => {
    const [old, now] = [before.get(key), after.get(key)];
    const paths = [old, now].flatMap((each) => (each ? pathsOf(each.file) : []));
    const inDoubt = { before: paths.some(wasBroken), after: paths.some(isBroken) };
    const hasLeft = old !== undefined && departed.has(old.file) && wasProject(old, trees.base);
    return { file, before: old?.sandbox, after: now?.sandbox, inDoubt, hasLeft };
  });
}

/** A folder that holds one file of settings and no more is only a place to keep it. */
function wasProject({ file, sandbox }: Agent, base: Tree): boolean {
  const folder = dirname(file.file.path);
  return folder !== sandbox.agent?.project || base.list(folder).length > 1;
}

function agentsIn(files: readonly FoundFile[]): Map<string, Agent> {
  const agents = new Map<string, Agent>();
  for (const file of files) {
    for (const sandbox of file.sandboxes) {
      const key = JSON.stringify([sandbox.name, sandbox.agent?.project]);
      agents.set(agents.has(key) ? key + file.file.path : key, { file, sandbox });
    }
  }
  return agents;
}

function brokenIn(files: readonly FoundFile[]): (path: string) => boolean {
  const paths = new Set(files.flatMap((file) => (file.problems.length > 0 ? pathsOf(file) : [])));
  return (path) => paths.has(path);
}

/** What holds with no such settings: what their reader makes of an empty file, or else no sandbox. */
export function toolDefault(like: NativeSandbox, found: FoundFile, side: Tree): NativeSandbox {
  const { root, file } = found;
  const empty = new Map([[file.path, extname(file.path) === ".json" ? "{}" : ""]]);
  const alone = new MemoryTree(root, empty, side);
  const format = NATIVE_FORMATS.find(({ name }) => name === found.format);
  const isRefused = ({ grant, at }: NativeGrant) =>
    grant.kind === "unresolved" && at.file.path === file.path;
  // A tool may also read the settings of the folders above.
  const read = [withPathsFrom(side, alone, [file.path]), alone]
    .flatMap((tree) => format?.read(file.path, { tree, root })?.sandboxes ?? [])
    .find(({ granted }) => !granted.some(isRefused));
  const at = startOf(new SourceFile(file.path, file.label));
  const placed = (granted: readonly Pick<NativeGrant, "grant" | "asksOnce">[] = []) =>
    granted.map(({ grant, asksOnce }) => ({ grant, at, cause: "with no settings", asksOnce }));
  const { asks, denies } = read?.agent ?? {};
  return {
    ...like,
    at,
    granted: placed(read?.granted ?? [{ grant: UNSANDBOXED }]),
    remarks: [],
    agent: like.agent && {
      ...like.agent,
      mentionsSandbox: false,
      asks: placed(asks),
      denies: placed(denies),
    },
  };
}
