import { Bound } from "../../envelope/bound.js";
import { Linter } from "../../lint/linter.js";
import { hasComposeName } from "../../native/compose/index.js";
import { overlayPairs } from "../../native/compose/overlay.js";
import type { FoundFile } from "../../native/discover.js";
import type { NativeFile, NativeSandbox } from "../../native/sandbox.js";
import { pathsOf, standInsAmong } from "../../native/stand-ins.js";
import type { Config } from "../../registry/config.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { Project } from "../../registry/project.js";
import { differs } from "../../source/differs.js";
import type { Tree } from "../../source/tree.js";
import { changesOfAgents } from "./agents.js";
import type { Changes } from "./changes.js";
import { fileChanges, sourcesOf } from "./file-changes.js";
import { movedFiles } from "./moved-files.js";
import { type Judge, judgement, type Sides, sandboxChanges } from "./sandbox-changes.js";

/** Items that share a key are paired in their order. */
function pairBy<Item>(
  keyOf: (item: Item) => string | undefined,
  olds: readonly Item[] = [],
  news: readonly Item[] = [],
): Sides<Item>[] {
  const left = new Map<string | undefined, Item[]>();
  for (const old of olds) {
    if (!left.has(keyOf(old))) left.set(keyOf(old), []);
    left.get(keyOf(old))?.push(old);
  }
  const pairs = news.map((after) => ({ before: left.get(keyOf(after))?.shift(), after }));
  return [...pairs, ...[...left.values()].flat().map((before) => ({ before }))];
}

/** The sandboxes of one file. Those that are gone only because it cannot be read have not narrowed. */
export function sandboxPairs({ before, after }: Sides<NativeFile>): Sides<NativeSandbox>[] {
  const hasOneMain = [before, after].every(
    (file) =>
      !file?.isPartial && file?.sandboxes.filter(({ isSidecar }) => !isSidecar).length === 1,
  );
  // A file's one main sandbox stays the same though it gains or changes a name.
  return pairBy(
    ({ name, isSidecar }) => (hasOneMain && !isSidecar ? undefined : name),
    before?.sandboxes,
    after?.sandboxes,
  ).filter((pair) => pair.after || !after?.problems.length);
}

/** Compares files that have no template. Only what is new is judged, and by the base's config. */
export async function nativeChanges(
  trees: Record<"base" | "head", Tree>,
  { olds, news }: Record<"olds" | "news", readonly FoundFile[]>,
  configOver: (file: FoundFile) => Config,
): Promise<Changes[]> {
  const sidesOf = (path: string) =>
    [
      { tree: trees.base, path },
      { tree: trees.head, path },
    ] as const;
  const moves = movedFiles(trees, { olds, news });
  const moved = new Set([...moves].flat().map(({ file }) => file.path));
  const changed = [
    ...[...moves].flatMap(([{ file }, { file: old }]) => [
      { file: file.label, what: "file", from: old.label, to: file.label },
      ...fileChanges(sidesOf(old.path)[0], sidesOf(file.path)[1]),
    ]),
    ...sourcesOf([...olds, ...news])
      .filter(({ path }) => !moved.has(path))
      .flatMap(({ path, isEnvFile }) => fileChanges(...sidesOf(path), isEnvFile)),
  ];
  const parts: Changes[] = [{ changed: changed.map((change) => ({ template: null, ...change })) }];
  const judges = new Map<Config, Judge>();
  const judgeOf = async (file: FoundFile) => {
    const config = configOver(file);
    const project = new Project(trees.base, config);
    const judge = judges.get(config) ?? {
      past: await Linter.for(project),
      present: await Linter.for(project),
    };
    judges.set(config, judge);
    return judge;
  };
  const withOrigin = originsIn(olds);
  const isEdited = (path: string) => differs(...sidesOf(path));
  const seen = new Set(news.flatMap(({ problems }) => problems));
  const ofOverlay = overlayPairs(olds, news);
  const acrossFiles = servicesIn(olds, news);
  for (const files of pairBy((each) => (moves.get(each) ?? each).file.path, olds, news)) {
    const current = files.after ?? files.before;
    if (!current) continue;
    const judge = await judgeOf(current);

    const { label } = current.file;
    const { after } = files;
    if (after && hasNewProblems(files, isEdited))
      parts.push({ findings: judge.present.nativeFile(after) });
    // Many files have the same neighbours, and each of those is reported once.
    const problems = after?.nearbyProblems?.filter(
      (each) => !seen.has(each) && seen.add(each) && isEdited(each.at.file.path),
    );
    if (after && problems?.length)
      parts.push({ findings: judge.present.nativeFile({ ...after, problems }) });
    for (const pair of sandboxPairs(files).filter(isNoAgent))
      parts.push(
        judgedChanges(
          acrossFiles(ofOverlay(withOrigin(pair), current), current),
          label,
          judge,
          moves.has(current),
        ),
      );
    if (after?.sandboxes.length)
      parts.push({ nativeFiles: [label], nativeSandboxes: after.sandboxes.length });
  }
  for (const part of await changesOfAgents(trees, { olds, news }, judgeOf)) parts.push(part);
  return [...parts, ...Array.from(judges.values(), ({ present }) => ({ waived: present.waived }))];
}

const isNoAgent = ({ before, after }: Sides<NativeSandbox>) => !(after ?? before)?.agent;

/** A pod that is new to a kustomization is compared with what it is made from, so it is not all new. */
function originsIn(olds: readonly FoundFile[]) {
  const known = new Map(
    olds.flatMap(({ file, sandboxes }) =>
      sandboxes.map((each) => [`${file.path}\n${each.name}`, each] as const),
    ),
  );
  return ({ before, after }: Sides<NativeSandbox>): Sides<NativeSandbox> => ({
    before:
      before ?? after?.origins?.map((path) => known.get(`${path}\n${after.name}`)).find(Boolean),
    after,
  });
}

/** A compose service stays the same when another file comes to report it, as a dev container does. */
function servicesIn(olds: readonly FoundFile[], news: readonly FoundFile[]) {
  const among = (files: readonly FoundFile[]) =>
    standInsAmong(files.flatMap(({ sandboxes }) => sandboxes));
  // Putting a loose file to use is a widening, though `audit` already showed what it holds.
  const inUse = olds.filter(
    ({ format, file }) => format !== "compose" || hasComposeName(file.path),
  );
  const [earlier, later] = [among(inUse), among(news)];
  const grantedTo = (sandboxes: NativeSandbox[]) => sandboxes.flatMap(({ granted }) => granted);
  return ({ before, after }: Sides<NativeSandbox>, file: NativeFile): Sides<NativeSandbox> => {
    if (before && !after) {
      const kept = new Bound(grantsOf(grantedTo(later(before))));
      const granted = before.granted.filter(({ grant }) => !kept.covers(grant));
      return { before: { ...before, granted } };
    }
    const sources = after && !before ? earlier(after) : [];
    if (!sources[0]) return { before, after };
    // What a file that this one does not read asked for was never this service's own.
    const read = new Set(pathsOf(file));
    const granted = grantedTo(sources).filter(
      ({ at, byDefault }) => byDefault || read.has(at.file.path),
    );
    return { before: { ...sources[0], granted }, after };
  };
}

/** A file that was broken before passes only while it is untouched: an edit to it could be anything. */
function hasNewProblems(
  { before, after }: Sides<NativeFile>,
  isEdited: (path: string) => boolean,
): boolean {
  const old = new Set(before?.problems.map(({ at }) => at.file.path));
  const paths = new Set(after?.problems.map(({ at }) => at.file.path));
  return [...paths].some((path) => !old.has(path) || isEdited(path));
}

/** In another place a file may be another's to start, so all that a moved one has is judged again. */
function judgedChanges(
  pair: Sides<NativeSandbox>,
  file: string,
  judge: Judge,
  isMoved: boolean,
): Changes {
  const { findings, isApproved } = judgement(isMoved ? { after: pair.after } : pair, judge);
  return { ...sandboxChanges(pair, { template: null, file }, isApproved), findings };
}
