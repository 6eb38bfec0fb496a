// Which files around a program are its own. Where that is in doubt, it gets fewer.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { exposedByRealPath } from "../../runtimes/support/real-path.js";
import { isWithin } from "../../source/tree.js";
import { jsonOf, namesIn, upFrom } from "./disk.js";
import type { Host } from "./host.js";

/** Folders that hold many programs, or a user's own files, whatever is in them. */
const SHARED =
  /^\/[^/]*$|^\/(?:var\/(?:tmp|lib|opt|home)|(?:var\/)?home\/[^/]+|opt\/(?:local|homebrew))$|\/\.(?:local(?:\/(?:share|state|opt|lib))?|cache|config|cargo|linuxbrew|npm-global|bun|deno)$/;
const VERSIONED = /\d\.\d|^v?\d{1,2}$|-\d{1,2}$/;
const OWN_TOP = /^\/nix\/store\/[^/]+$|\/Cellar\/[^/]+\/[^/]+$/;
/** What people and installers keep in a prefix that is not the program: other environments, and tokens. */
const NOT_OF_PROGRAM =
  /^(?:envs|pkgs|\.?condarc|pip\.conf|\.env(?:\..*)?|\.(?:npmrc|netrc|pypirc|ssh|gnupg|aws|kube)|\.?(?:credentials|auth)(?:\.\w+)?)$/;

export function isShared(folder: string, host: Host): boolean {
  return (
    SHARED.test(folder) ||
    [host.home, ...host.checkouts].some((path) => isWithin(path, folder)) ||
    exposedByRealPath(folder, host) !== undefined
  );
}

const has = (folder: string, ...names: string[]) =>
  names.some((name) => existsSync(join(folder, name)));

/** The files and folders that make up the installation of a program, given its real path. */
export function installationOf(file: string, host: Host): string[] {
  const [name, folder] = [basename(file), dirname(file)];
  const isInBin = /^(?:s?bin|libexec)$/.test(basename(folder));
  const prefix = isInBin ? dirname(folder) : folder;
  const managed = managedPrefixOf(file, host);
  if (managed) return partsOf(managed);
  // Node's prefix is also where every global package goes.
  if (name === "node" && has(prefix, "lib/node_modules"))
    return [file, ...own("node", prefix, "include")];
  if (!isShared(prefix, host) && isOwnPrefix(prefix, name, isInBin, host)) return partsOf(prefix);
  // Not share/NAME, since under ~/.local that is where a program keeps its user's login.
  return [file, ...(isInBin ? own(name, prefix, "lib", "libexec") : [])];
}

/** The Nix package, Homebrew keg or conda environment that holds a file. */
export function managedPrefixOf(file: string, host: Host): string | undefined {
  const prefix = upFrom(dirname(file)).find(
    (each) => OWN_TOP.test(each) || has(each, "conda-meta"),
  );
  return prefix && !isShared(prefix, host) ? prefix : undefined;
}

/** Homebrew's programs know their own keg, and each one that they need, by its link in `opt`. */
export function kegsNeededBy(file: string): string[] {
  const [keg, brew = "", name] = /^(.*)\/Cellar\/([^/]+)\/[^/]+/s.exec(file) ?? [];
  if (!keg) return [];
  const needed = [jsonOf(join(keg, "INSTALL_RECEIPT.json")).runtime_dependencies].flat();
  const names = [name, ...needed.map((each) => Object(each).full_name)];
  return names.flatMap((each) =>
    typeof each === "string" ? join(brew, "opt", basename(each)) : [],
  );
}

const own = (name: string, prefix: string, ...folders: string[]) =>
  folders.map((folder) => join(prefix, folder, name)).filter((path) => existsSync(path));

function isOwnPrefix(prefix: string, program: string, isInBin: boolean, { home }: Host): boolean {
  const name = basename(prefix);
  if (has(prefix, "pyvenv.cfg") || VERSIONED.test(name)) return true;
  const isNamed = name.toLowerCase() === program.replace(/\.\w+$/, "").toLowerCase();
  // ~/.NAME holds settings, and ~/apps or ~/go the programs of many.
  if (dirname(prefix) === home) return isNamed;
  if (isNamed) return true;
  // Likewise a folder with nothing but a bin, and a prefix of npm.
  if (namesIn(prefix).length === 1 || has(prefix, "lib/node_modules")) return false;
  return (
    basename(dirname(prefix)) === "opt" ||
    (isInBin && has(prefix, "lib", "lib64", "libexec", "share"))
  );
}

export function partsOf(prefix: string): string[] {
  const names = namesIn(prefix);
  const kept = names.filter((name) => !NOT_OF_PROGRAM.test(name));
  return kept.length === names.length ? [prefix] : kept.map((name) => join(prefix, name));
}
