import { basename, dirname, join, posix } from "node:path";
import { formatHostPath } from "../../envelope/host-path.js";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { GUEST_HOME } from "../../registry/access.js";
import type { ResolvedMount } from "../../runtimes/driver.js";
import type { Spec } from "../../runtimes/spec.js";
import type { Shown } from "../../runtimes/support/bubblewrap/binds.js";
import { BASE_ENV } from "../../runtimes/support/bubblewrap/plan.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { isProgram, upFrom } from "./disk.js";
import { type Host, isOfSystem, Unusable } from "./host.js";
import { isShared } from "./installation.js";
import { Needs } from "./needs.js";

const WORKSPACE = `${GUEST_HOME}/workspace`;
const MOST_MOUNTS = 100;

interface ToolMounts extends Shown {
  readonly notes: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
}

/** Shows each granted tool at its own path. A shared bin folder is made anew, with only the tool in it. */
export function toolMounts(
  { hostTools = [], tools, env }: Pick<Spec, "hostTools" | "tools" | "env">,
  declared: readonly ResolvedMount[],
  host: Host,
): ToolMounts {
  const notes: string[] = [];
  const all = hostTools.flatMap((name) => {
    try {
      return placed(new Needs(name, host), declared);
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      const message = printable(`the tool ${name} cannot come from this machine: ${error.message}`);
      if (tools.some((tool) => tool.name === name && tool.required !== false))
        throw new SandpactError("refused", message);
      notes.push(message);
      return [];
    }
  });
  notes.push(...all.flatMap((needs) => notesOnWithheld(needs, declared)));
  const toolOf = new Map(
    all.flatMap((needs) => fewer(needs, host, notes).map((path) => [path, needs.name])),
  );
  const isShown = (path: string) =>
    upFrom(dirname(path)).some((folder) => toolOf.has(folder)) || holderOf(path, declared);
  const mounts = [...toolOf]
    .filter(([path]) => !isShown(path))
    .map(([realPath, tool]) => ({
      path: { base: "/" as const, up: 0, segments: realPath.split("/").filter(Boolean) },
      guestPath: realPath,
      mode: "ro" as const,
      realPath,
      tool,
    }));
  const links = [...new Map(all.flatMap(({ links }) => [...links]))]
    .filter(([path]) => !isShown(path))
    .map(([path, target]) => ({ path, target }));
  const asked = all.flatMap(({ variables }) => Object.entries(variables));
  const variables = Object.fromEntries(asked.filter(([name]) => !(name in env)));
  const PATH = pathWith(all, env.PATH ?? BASE_ENV.PATH);
  return { mounts, links, notes, variables: { ...variables, PATH } };
}

const placeOf = ({ guestPath }: ResolvedMount) => posix.resolve("/", guestPath);

const holderOf = (path: string, declared: readonly ResolvedMount[]) =>
  declared
    .filter((mount) => isWithin(path, placeOf(mount)))
    .toSorted((a, b) => placeOf(b).length - placeOf(a).length)[0];

const notesOnWithheld = ({ name, withheld }: Needs, declared: readonly ResolvedMount[]) =>
  [...withheld]
    .filter((folder) => !holderOf(folder, declared))
    .map((folder) =>
      printable(
        `the tool ${name} comes without the other files of ${folder}, which is no installation; if it needs them, list that folder in readOnlyMounts, with the same containerPath`,
      ),
    );

/** Throws if something else has the tool's place in the sandbox. */
function placed(needs: Needs, declared: readonly ResolvedMount[]): Needs {
  for (const path of [...needs.paths, ...needs.links.keys()]) {
    if (isWithin(path, WORKSPACE) || isWithin(WORKSPACE, path) || path === "/tmp")
      throw new Unusable(
        `it needs ${path}, where the sandbox has its own files; install it elsewhere`,
      );
    const holder = holderOf(path, declared);
    if (!holder) continue;
    const shown = posix.join(holder.realPath, labelOf({ cwd: placeOf(holder) }, path));
    if (shown !== path)
      throw new Unusable(
        `it needs ${path}, where the sandbox has the mount ${formatHostPath(holder.path)}; give that mount another containerPath`,
      );
  }
  return needs;
}

/** The tools come in the host's order, after the template's own folders and before the system's. */
function pathWith(all: readonly Needs[], given: string): string {
  const entries = given.split(":");
  const found = all.flatMap(({ onPath }) => onPath).toSorted((a, b) => a.rank - b.rank);
  const folders = found.map(({ path }) => dirname(path));
  const isThere = (folder: string) => isOfSystem(folder) && entries.includes(folder);
  // A system folder moves up only to keep its tool from being hidden by one of the same name.
  const isHidden = (name: string, index: number) =>
    folders.slice(index + 1).some((later) => !isThere(later) && isProgram(join(later, name)));
  const added = found.flatMap(({ path }, index) =>
    !isThere(dirname(path)) || isHidden(basename(path), index) ? dirname(path) : [],
  );
  const system = entries.findIndex(isOfSystem);
  return [...new Set(entries.toSpliced(system < 0 ? entries.length : system, 0, ...added))].join(
    ":",
  );
}

/** Each mount slows every start, so a tool with very many packages gets the folder that holds them. */
function fewer({ name, paths }: Needs, host: Host, notes: string[]): string[] {
  const outer = [...paths].filter((path) => !upFrom(dirname(path)).some((each) => paths.has(each)));
  if (outer.length <= MOST_MOUNTS) return outer;
  const widened = outer.map((path) => {
    const [folder] = /^.*?\/(?:node_modules|\.pnpm|site-packages)(?=\/)/s.exec(path) ?? [];
    return folder && !isShared(folder, host) ? folder : path;
  });
  for (const folder of new Set(widened.filter((path) => !paths.has(path))))
    notes.push(
      printable(
        `the tool ${name} needs over ${MOST_MOUNTS} packages, so the sandbox can read all of ${folder}`,
      ),
    );
  return widened;
}
