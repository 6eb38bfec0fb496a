import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { BASE_ENV } from "../../runtimes/support/bubblewrap/plan.js";
import { follow } from "../../source/links.js";
import { isProgram } from "./disk.js";
import { type Host, Unusable, untrustedPlace } from "./host.js";
import { behindShim, nvmFolders } from "./shims.js";

export interface Found {
  /** In a real folder, though it may be a link itself. */
  readonly path: string;
  /** Lower for a folder that the host searches earlier. */
  readonly rank: number;
}

export class Missing extends Unusable {}

/** Finds a program as a shell would, and then where installers put it. It only reads. */
export function findTool(name: string, host: Host, first: readonly string[] = []): Found {
  if (name.includes("/"))
    throw new Missing("it is a path; name the program alone, and put its folder on the PATH");
  const folders = [...first, ...foldersFor(name, host)];
  let skipped: string | undefined;
  for (const [index, folder] of folders.entries()) {
    const entry = join(folder, name);
    if (!isProgram(entry)) continue;
    const path = untrustedPlace(entry, host) ? entry : behindShim(entry, host);
    if (!path) continue;
    const place = untrustedPlace(path, host);
    const real = join(follow(dirname(path)).end, basename(path));
    if (!place) return { path: real, rank: index - first.length };
    skipped ??= `${path} comes from ${place}, which is not trusted; install ${name} outside it`;
  }
  if (skipped) throw new Unusable(skipped);
  throw new Missing(
    `${name} is neither on the PATH nor where installers put it; install it, or add its folder to the PATH`,
  );
}

/** A relative entry of the PATH would be the checkout's. */
function foldersFor(name: string, { env, home }: Host): string[] {
  const inHome = (...folders: string[]) => folders.map((folder) => join(home, folder));
  const binsOf = (...prefixes: (string | undefined)[]) =>
    prefixes.flatMap((prefix) => (prefix ? join(prefix, "bin") : []));
  return [
    ...(env.PATH ?? "").split(delimiter),
    ...binsOf(env.VIRTUAL_ENV, env.CONDA_PREFIX, env.NPM_CONFIG_PREFIX, env.CARGO_HOME),
    ...[env.PIPX_BIN_DIR, env.UV_TOOL_BIN_DIR, env.PNPM_HOME].map((folder) => folder ?? ""),
    ...inHome(".local/bin", "bin"),
    ...nvmFolders(env.NVM_DIR || join(home, ".nvm")),
    join(env.PYENV_ROOT || join(home, ".pyenv"), "shims"),
    ...inHome(".cargo/bin", "go/bin", ".npm-global/bin", ".local/share/pnpm", ".bun/bin"),
    ...BASE_ENV.PATH.split(":"),
    ...binsOf(...inHome("miniforge3", "miniconda3", "anaconda3", ".linuxbrew")),
    ...binsOf("/home/linuxbrew/.linuxbrew", "/opt/conda", "/opt", join("/opt", name)),
  ].filter(isAbsolute);
}
