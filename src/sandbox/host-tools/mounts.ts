import { dirname, posix } from "node:path";
import { formatHostPath } from "../../envelope/host-path.js";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { GUEST_HOME } from "../../registry/access.js";
import type { ResolvedMount } from "../../runtimes/driver.js";
import type { Spec } from "../../runtimes/spec.js";
import { BASE_ENV } from "../../runtimes/support/bubblewrap/plan.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { upFrom } from "./disk.js";
import { type Host, isOfSystem, Unusable } from "./host.js";
import { Needs } from "./needs.js";

const WORKSPACE = `${GUEST_HOME}/workspace`;

export interface ToolMounts {
  readonly mounts: readonly (ResolvedMount & { readonly tool: string })[];
  readonly links: readonly { readonly path: string; readonly target: string }[];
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
  const toolOf = new Map(all.flatMap(({ name, paths }) => [...paths].map((path) => [path, name])));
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
  return { mounts, links, notes, variables: pathWith(all, env.PATH ?? BASE_ENV.PATH) };
}

const placeOf = ({ guestPath }: ResolvedMount) => posix.resolve("/", guestPath);

const holderOf = (path: string, declared: readonly ResolvedMount[]) =>
  declared
    .filter((mount) => isWithin(path, placeOf(mount)))
    .toSorted((a, b) => placeOf(b).length - placeOf(a).length)[0];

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
function pathWith(all: readonly Needs[], given: string): Record<string, string> {
  const found = all.flatMap(({ onPath }) => onPath).toSorted((a, b) => a.rank - b.rank);
  const folders = [...new Set(found.map(({ path }) => dirname(path)))];
  const entries = given.split(":");
  const lastOwn = folders.findLastIndex((each) => !isOfSystem(each) || !entries.includes(each));
  if (lastOwn < 0) return {};
  const system = entries.findIndex(isOfSystem);
  const added = folders.slice(0, lastOwn + 1);
  const joined = entries.toSpliced(system < 0 ? entries.length : system, 0, ...added);
  return { PATH: [...new Set(joined)].join(":") };
}
