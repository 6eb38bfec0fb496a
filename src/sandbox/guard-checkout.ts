import { chmodSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { formatHostPath } from "../envelope/host-path.js";
import { SandpactError } from "../finding/error.js";
import { listed, quote } from "../finding/words.js";
import type { Prepared } from "../project/prepare.js";
import type { Machine, ResolvedMount } from "../runtimes/driver.js";
import { RUNTIMES } from "../runtimes/index.js";
import type { Shown } from "../runtimes/support/bubblewrap/binds.js";
import { realHome } from "../runtimes/support/real-path.js";
import { isGitTop, upToGitTop } from "../source/ancestors.js";
import { DiskTree } from "../source/disk.js";
import { gitFolders } from "../source/git-index.js";
import { follow } from "../source/links.js";
import { isWithin, labelOf } from "../source/tree.js";
import type { Host } from "./host-tools/host.js";
import { toolMounts } from "./host-tools/mounts.js";
import { type Found, search } from "./mount-search.js";
import { resolveMounts } from "./resolve-mounts.js";
import { runLogPath, setupCachePath } from "./run-log.js";
import { type Trusted, trustedIn } from "./trusted-files.js";

/** For each mount. A larger one would slow every boot. */
const MOST_ENTRIES = 50_000;
const MOST_COVERS = 64;
const NARROWER = "mount only the work, or mount this folder read-only";

export interface Guarded {
  /** The template's and its tools', then an empty folder over each git folder that one of them would show. */
  readonly mounts: readonly ResolvedMount[];
  readonly links?: Shown["links"];
  /** The real paths that must not show through what a driver mounts for itself. */
  readonly hidden: readonly string[];
  /** What the mounts leave open, for the user to hear before the command starts. */
  readonly notes: readonly string[];
  /** What the mounts need in the sandbox's environment, over the template's own. */
  readonly variables?: Readonly<Record<string, string>>;
}

/**
 * Resolves a template's mounts, and keeps from the sandbox the repositories around it, whose config may
 * hold a token and whose hooks run on the host, and all that decides what a sandbox may do.
 */
export function guardMounts(
  { spec, template, project, runtime }: Pick<Prepared, "spec" | "template" | "project" | "runtime">,
  machine: Machine,
  mostEntries = MOST_ENTRIES,
): Guarded {
  const { config } = project;
  const { disk, tops, git, homes, hidden } = checkoutsOf({ template, project });
  const declared = resolveMounts(spec.mounts, config.root, machine);
  // A dev container mounts what its file says, and gets a copy in place of the root.
  const mountsItself = RUNTIMES[runtime].needsDevcontainerFile;
  const ofHost = declared.filter(({ path }) => !mountsItself || path.base !== ".");
  const trusted = ofHost.some(({ mode }) => mode === "rw")
    ? [...new Set([...tops, ...homes])].flatMap((top) => [
        { path: join(top, ".sandpact"), reason: "saved runs" },
        ...trustedIn(top, [config]).trusted,
      ])
    : [];
  const cache = { path: follow(setupCachePath(machine)).end, reason: "set-up's cache" };
  for (const mount of ofHost) requireClosed(mount, tops, git, [...trusted, cache]);

  const tools =
    runtime === "bubblewrap" && spec.hostTools
      ? toolMounts(
          { ...spec, env: template.fields.get("env").unmaskedValue ?? {} },
          declared,
          hostOf({ spec, template, project }, machine),
        )
      : undefined;
  const all = [...declared, ...(tools?.mounts ?? [])];
  const [mounts, notes] = [[...all], [...(tools?.notes ?? [])]];
  for (const mount of [...ofHost, ...(tools?.mounts ?? [])]) {
    const found = search(mount.realPath, git, mostEntries);
    const [approval] = mount.mode === "rw" ? found.approvals : [];
    if (approval) throw refusal(mount, `${approval}, which decides what a sandbox may do`);
    const own = git.filter(
      (path) => isWithin(path, mount.realPath) && disk.kind(path) === "folder",
    );
    const shown = outermost([...own, ...found.repositories]).filter(
      (folder) => !isMountedOver(guestPathOf(mount, folder), mount, all),
    );
    const covered = shown.splice(0, mountsItself ? 0 : MOST_COVERS);
    mounts.push(...covered.map((folder) => cover(mount, folder, machine)));
    notes.push(...notesOn(mount, found, shown));
  }
  return { ...tools, mounts, hidden, notes };
}

/** This machine, with the places that no tool may come from. */
export function hostOf(
  { spec, template, project }: Pick<Prepared, "spec" | "template" | "project">,
  machine: Machine,
): Host {
  const { disk, hidden } = checkoutsOf({ template, project });
  const writable = resolveMounts(spec.mounts, project.config.root, machine)
    .filter(({ mode }) => mode === "rw")
    .map(({ realPath }) => realPath);
  return { env: machine.env, home: realHome(machine), cwd: disk.cwd, checkouts: hidden, writable };
}

function checkoutsOf({ template, project }: Pick<Prepared, "template" | "project">) {
  const disk = new DiskTree(project.tree.cwd);
  const root = follow(project.config.root).end;
  const tops = [follow(disk.cwd).end, root].flatMap(
    (folder) => [...upToGitTop(disk, folder)].find((each) => isGitTop(disk, each)) ?? [],
  );
  const git = tops.flatMap((top) => gitPlaces(disk, top));
  // Outside a repository, the root is all that is known to be the user's project.
  const homes =
    template.folder.builtIn || dirname(root) === root ? tops : outermost([...tops, root]);
  return { disk, tops, git, homes, hidden: outermost([...homes, ...git.map(checkoutAround)]) };
}

/** In a linked worktree or a submodule, `.git` is a file that says where the repository is. */
function gitPlaces(disk: DiskTree, top: string): string[] {
  const { own, common } = gitFolders(disk, top);
  return [join(top, ".git"), own, common].map((path) => follow(path).end);
}

/** The main worktree or the superproject that keeps a git folder, or else that folder. */
const checkoutAround = (path: string) => path.replace(/(?<=.)\/\.git(?:\/.*)?$/s, "");

function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  const isInner = (path: string): boolean =>
    dirname(path) !== path && (all.has(dirname(path)) || isInner(dirname(path)));
  return [...all].filter((path) => !isInner(path));
}

function requireClosed(
  mount: ResolvedMount,
  tops: readonly string[],
  git: readonly string[],
  trusted: readonly Trusted[],
): void {
  const { mode, realPath } = mount;
  const holds = (path: string) => mode === "rw" && isWithin(path, realPath);
  const needsNone = "the workspace is a copy, and needs no mount";
  if (tops.some(holds)) throw refusal(mount, "the checkout", needsNone);
  const repository = git.find((path) => isWithin(realPath, path) || holds(path));
  if (repository) throw refusal(mount, repository, needsNone);
  const exposed = trusted.find(
    ({ path }) => holds(path) || (mode === "rw" && isWithin(realPath, path)),
  );
  if (exposed)
    throw refusal(mount, exposed.path, `that is the place of ${exposed.reason}, so ${NARROWER}`);
}

function refusal({ mode, path }: ResolvedMount, what: string, help = NARROWER): SandpactError {
  const [kind, use] = mode === "rw" ? ["writable", "change"] : ["read-only", "read"];
  const cause = `the ${kind} mount ${formatHostPath(path)} would let the command ${use} ${what}`;
  return new SandpactError("refused", `${cause}; ${help}`);
}

function notesOn(mount: ResolvedMount, found: Found, uncovered: readonly string[]): string[] {
  const named = (paths: readonly string[]) => listed(paths.map(quote), "and", 5);
  const unknown = "so a socket, a git folder or a gate there would go unnoticed";
  const { channels, unlisted, entriesLeft } = found;
  return [
    channels.length > 0 &&
      `lets the sandbox talk to any program on the host that listens at ${named(channels.map((path) => guestPathOf(mount, path)))}, whatever its egress`,
    uncovered.length > 0 && `shows ${named(uncovered)}, whose config may hold a token`,
    unlisted.length > 0 && `holds ${named(unlisted)}, which cannot be listed, ${unknown}`,
    entriesLeft < 0 && `has too many files to search them all, ${unknown}`,
  ].flatMap((note) => (note ? `the mount ${formatHostPath(mount.path)} ${note}` : []));
}

const guestPathOf = ({ guestPath, realPath }: ResolvedMount, path: string) =>
  posix.resolve("/", guestPath, labelOf({ cwd: realPath }, path));

function isMountedOver(
  point: string,
  outer: ResolvedMount,
  all: readonly ResolvedMount[],
): boolean {
  const top = posix.resolve("/", outer.guestPath);
  return all
    .map(({ guestPath }) => posix.resolve("/", guestPath))
    .some((inner) => inner !== top && isWithin(inner, top) && isWithin(point, inner));
}

/** Not a tmpfs, which Podman fills with a copy of what it covers. All sandboxes share the one folder. */
function cover(mount: ResolvedMount, folder: string, machine: Machine): ResolvedMount {
  const empty = join(dirname(runLogPath(machine)), "empty");
  mkdirSync(dirname(empty), { recursive: true, mode: 0o700 });
  mkdirSync(empty, { recursive: true });
  chmodSync(empty, 0o555);
  return {
    ...mount,
    mode: "ro",
    guestPath: guestPathOf(mount, folder),
    realPath: realpathSync(empty),
  };
}
