import { basename } from "node:path";
import type { Grant } from "../envelope/grant.js";
import { type Place, SourceFile, startOf } from "../finding/place.js";
import { labelOf, type Tree } from "../source/tree.js";
import { composeFormat } from "./compose/index.js";
import { NATIVE_FORMATS } from "./formats.js";
import { rootOf } from "./root.js";
import type { NativeFile, NativeSandbox } from "./sandbox.js";
import { isOverlaid, notCoveredBy, pathsOf } from "./stand-ins.js";
import { byPath, type Candidate, filesUnder } from "./walk.js";

export interface FoundFile extends NativeFile {
  readonly format: string;
  readonly root: string;
}

/** A page that quotes a compose file is not a broken one. */
const PROSE = /\.(?:mdx?|rst|adoc|html?)$/i;

const formatsFor = (name: string) => NATIVE_FORMATS.filter((format) => format.mayRead(name));

export const isNativeName = (name: string): boolean => formatsFor(name).length > 0;

/** The files at or below some paths that a format may read. A path that is named is never ignored. */
export function findNativeFiles(
  tree: Tree,
  paths: readonly string[],
  { allTracked = false } = {},
): Candidate[] {
  const found = paths.flatMap((path) =>
    tree.kind(path) === "folder"
      ? filesUnder(tree, path, { isWanted: isNativeName, allTracked })
      : { path },
  );
  const distinct = new Map(found.map((candidate) => [candidate.path, candidate]));
  return [...distinct.values()].sort(byPath);
}

/** Reads each candidate, and leaves out those that turn out to be parts of another. */
export function readNativeFiles(tree: Tree, candidates: readonly Candidate[]): FoundFile[] {
  const files = candidates.flatMap((candidate) => readCandidate(tree, candidate) ?? []);
  const anyonesPart = new Set(files.flatMap(({ parts }) => parts));
  const rank = ({ file, startsAlone }: FoundFile) =>
    Number(anyonesPart.has(file.path)) * (startsAlone ? 1 : 2);
  const [kept, namers] = [new Map<FoundFile, FoundFile>(), new Map<string, FoundFile[]>()];
  // Of files that only include each other, the first stands for them all.
  for (const each of files.toSorted((a, b) => rank(a) - rank(b))) {
    const naming = namers.get(each.file.path);
    const shown = naming ? each.startsAlone && startedAlone(each, naming) : each;
    if (!shown) continue;
    kept.set(each, shown);
    for (const part of each.parts) {
      if (!namers.has(part)) namers.set(part, []);
      namers.get(part)?.push(shown);
    }
  }
  const seen = new Set([...kept.values()].flatMap(accountedFor));
  return files.flatMap((each) => {
    if (kept.has(each) || each.startsAlone) return kept.get(each) ?? [];
    // Naming a file must not hide it: a service that nothing starts or extends is still there.
    const sandboxes = each.sandboxes.filter(
      (one) =>
        !keysOf(one, each.file.path).some((key) => seen.has(key)) &&
        askedFor(one).some((key) => !seen.has(key)),
    );
    return sandboxes.length > 0 ? { ...each, sandboxes, problems: [], isPartial: true } : [];
  });
}

/** What a file adds to those that name it when compose starts it by itself, if anything. */
function startedAlone(own: FoundFile, namers: readonly FoundFile[]): FoundFile | undefined {
  const theirs = namers.flatMap(({ sandboxes }) => sandboxes);
  // A sidecar is called one in both reports, so a finding that they share is given once.
  const sidecars = new Set(theirs.flatMap(({ isSidecar, name }) => (isSidecar ? name : [])));
  const sandboxes = notCoveredBy(theirs, own.sandboxes).map((one) =>
    sidecars.has(one.name) ? { ...one, isSidecar: true } : one,
  );
  const broken = new Set(namers.flatMap(({ problems }) => problems.map(({ at }) => at.file.path)));
  const problems = own.problems.filter(({ at }) => !broken.has(at.file.path));
  const listed = new Set(namers.flatMap(pathsOf));
  const adds =
    sandboxes.length + problems.length > 0 || pathsOf(own).some((path) => !listed.has(path));
  return adds ? { ...own, sandboxes, problems, isPartial: true } : undefined;
}

const spot = ({ file, start }: Place) => `${file.path}:${start}`;
const serviceIn = (path: string, name = "") => `${path}\n${name}`;

/** An overlay's service stands at its base's place, which says nothing of the overlay. */
function keysOf(sandbox: NativeSandbox, path: string): string[] {
  const own = serviceIn(path, sandbox.name);
  return [own, isOverlaid(sandbox) ? `layer ${own}` : spot(sandbox.at)];
}

/** The sandboxes and grants that a file's report stands for, whatever its later layers replace. */
function accountedFor({ sandboxes, parts }: NativeFile): string[] {
  return sandboxes.flatMap((sandbox) => {
    const { at, runtime, name } = sandbox;
    const opened = runtime === "devcontainer" && name ? parts : [];
    const layers = (sandbox.definitions ?? []).map((each) => `layer ${each}`);
    return [
      spot(at),
      ...layers,
      ...opened.map((part) => serviceIn(part, name)),
      ...askedFor(sandbox),
    ];
  });
}

/** Where a sandbox asks for more than the usual. A part read alone may spell a path otherwise. */
function askedFor({ granted }: NativeSandbox): string[] {
  return granted
    .filter(({ grant, byDefault }) => !byDefault && isBeyondUsual(grant))
    .map(({ at }) => spot(at));
}

function isBeyondUsual(grant: Grant): boolean {
  if (grant.kind === "mount") return grant.path.base !== ".";
  return grant.kind === "host" || grant.kind === "cap";
}

function readCandidate(tree: Tree, { path, whyUnlisted }: Candidate): FoundFile | undefined {
  const root = rootOf(tree, path);
  if (whyUnlisted) {
    const file = new SourceFile(path, labelOf(tree, path));
    const problem = { at: startOf(file), message: `the folder cannot be read: ${whyUnlisted}` };
    return { file, root, format: "folder", sandboxes: [], parts: [], problems: [problem] };
  }
  // No search finds a name that no format knows, so it was given, as one is to `docker compose -f`.
  const isKnown = isNativeName(basename(path));
  const readings = (isKnown ? formatsFor(basename(path)) : [composeFormat]).flatMap((format) => {
    const file = format.read(path, { tree, root });
    const isProse = !isKnown && file?.sandboxes.length === 0 && PROSE.test(path);
    return file && !isProse ? { ...file, root, format: format.name } : [];
  });
  // kubectl applies a pod whatever its file is called, and whatever else the file holds.
  const [first] = readings;
  const filled = readings.filter(({ sandboxes }) => sandboxes.length > 0);
  return (
    first && {
      ...first,
      format: (filled[0] ?? first).format,
      sandboxes: filled.flatMap(({ sandboxes }) => sandboxes),
      inputs: readings.flatMap(({ inputs }) => inputs ?? []),
      nearbyProblems: readings.flatMap(({ nearbyProblems }) => nearbyProblems ?? []),
    }
  );
}
