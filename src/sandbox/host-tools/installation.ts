// Which files around a program are its own. A folder counts only by a sign that it is an installation.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { exposedByRealPath } from "../../runtimes/support/real-path.js";
import { isWithin } from "../../source/tree.js";
import { jsonOf, namesIn, upFrom } from "./disk.js";
import type { Host } from "./host.js";
import { isInstalled, isOwnOfPackage } from "./node-package.js";

/** Folders that hold many programs, or a user's own files, whatever is in them. */
const SHARED =
  /^\/[^/]*$|^\/(?:var\/(?:tmp|lib|opt|home)|(?:var\/)?home\/[^/]+|opt\/(?:local|homebrew))$|\/\.(?:local(?:\/(?:share|state|opt|lib))?|cache|config|cargo|linuxbrew|npm-global|bun|deno)$/;
const VERSIONED = /\d\.\d/;
const OWN_TOP = /^\/nix\/store\/[^/]+$|\/Cellar\/[^/]+\/[^/]+$/;
const OF_VERSION_MANAGER =
  /\/\.[^/]+\/(?:[^/]+\/){0,2}(?:versions|installs|toolchains|candidates)\//;
/** The roots of a JDK, Go and Maven, which have parts of their own kind. */
const TOOLCHAINS = [
  ["release", "lib", "bin/java"],
  ["VERSION", "pkg/tool"],
  ["bin/m2.conf", "boot"],
];
const USUAL_PART =
  /^(?:s?bin|lib(?:32|64|exec)?|share|include|man|pyvenv\.cfg|conda-meta|ssl|\w+-\w+-linux-\w+)$/;
/** These are no reason to take a folder apart. */
const HARMLESS = /^(?:\.gitignore|\.lock|CACHEDIR\.TAG|(?:LICEN[CS]E|README)(?:\.\w+)?)$/;
/** What people and installers add to a release: other environments, and tokens. */
const ADDED_TO_RELEASE =
  /^(?:\..*|.*\.env|envs|pkgs|condarc|pip\.conf|(?:credentials|auth)(?:\.\w+)?)$/;
/** A published package's other dot files are its author's, and a few packages need them. */
const ADDED_TO_PACKAGE =
  /^\.(?:env.*|npmrc|yarnrc.*|netrc|ssh|gnupg|aws|kube|credentials.*|auth.*)$/;

interface Installation {
  readonly parts: readonly string[];
  /** A folder that the program may need, and that is no installation. */
  readonly withheld?: string;
}

export function isShared(folder: string, host: Host): boolean {
  return (
    SHARED.test(folder) ||
    [host.home, ...host.checkouts].some((path) => isWithin(path, folder)) ||
    exposedByRealPath(folder, host) !== undefined
  );
}

const has = (folder: string, ...names: string[]) =>
  names.some((name) => existsSync(join(folder, name)));

/** The installation of a program, given its real path and the name that it was asked for by. */
export function installationOf(file: string, tool: string, host: Host): Installation {
  const [name, folder] = [basename(file), dirname(file)];
  const isInBin = /^(?:s?bin|libexec)$/.test(basename(folder));
  const prefix = isInBin ? dirname(folder) : folder;
  const managed = managedPartsOf(file, host);
  if (managed) return { parts: [file, ...managed] };
  // Node's prefix is also where every global package goes.
  if (name === "node" && has(prefix, "lib/node_modules"))
    return { parts: [file, ...own("node", prefix, "include")] };
  // Not share/NAME, since under ~/.local that is where a program keeps its user's login.
  const alone = [file, ...(isInBin ? own(name, prefix, "lib", "libexec") : [])];
  if (isShared(prefix, host)) return { parts: alone };
  if (isInBin && has(prefix, "pyvenv.cfg")) return { parts: usualParts(prefix) };
  if (isUsersOwn(prefix, host)) return { parts: [file], withheld: prefix };

  const names = [tool, name.replace(/\.\w+$/, "")].map((each) => each.toLowerCase());
  if (isRelease(prefix, names)) return { parts: [file, ...releaseParts(prefix)] };
  const isNamed = names.includes(basename(prefix).toLowerCase());
  if (isInBin) return { parts: isNamed || isLaidOut(prefix, host) ? usualParts(prefix) : alone };
  return { parts: alone, ...(isNamed && namesIn(prefix).length > 1 && { withheld: prefix }) };
}

/** Of a Node package, given its real folder. One outside node_modules is there by a link. */
export function packagePartsOf(folder: string, host: Host): Installation {
  if (isInstalled(folder))
    return { parts: partsOf(folder, (name) => !ADDED_TO_PACKAGE.test(name)) };
  if (isShared(folder, host) || isUsersOwn(folder, host) || !has(folder, "package.json"))
    return { parts: [], withheld: folder };
  if (isRelease(folder, [])) return { parts: releaseParts(folder) };
  return { parts: partsOf(folder, isOwnOfPackage(folder)) };
}

/** Of the Nix package, Homebrew keg or conda environment that holds a file. */
export function managedPartsOf(file: string, host: Host): string[] | undefined {
  const prefix = upFrom(dirname(file)).find(
    (each) => OWN_TOP.test(each) || has(each, "conda-meta"),
  );
  if (!prefix || isShared(prefix, host)) return undefined;
  return OWN_TOP.test(prefix) ? [prefix] : usualParts(prefix);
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

/** A working copy, or settings. A version manager may itself be a clone, and may live among settings. */
function isUsersOwn(folder: string, host: Host): boolean {
  const isWorkingCopy = (each: string) => has(each, ".git", ".hg", ".svn", ".jj");
  if (OF_VERSION_MANAGER.test(folder)) return isWorkingCopy(folder);
  const settings = [join(host.home, ".config"), host.env.XDG_CONFIG_HOME || []].flat();
  return (
    settings.some((top) => isWithin(folder, top)) ||
    upFrom(folder).some((each) => isWorkingCopy(each) && !isShared(each, host))
  );
}

/** A folder with nothing but a bin holds the programs of many, as a prefix of npm does. */
const isOfMany = (prefix: string) =>
  namesIn(prefix).length === 1 || has(prefix, "lib/node_modules");

/** Of a folder with a bin. ~/.NAME holds settings, and ~/apps or ~/go the programs of many. */
function isLaidOut(prefix: string, { home }: Host): boolean {
  if (VERSIONED.test(basename(prefix))) return true;
  return (
    !isOfMany(prefix) && dirname(prefix) !== home && has(prefix, "lib", "lib64", "libexec", "share")
  );
}

/** Unpacked as its makers packed it, so that all of it is the program's. */
function isRelease(prefix: string, names: readonly string[]): boolean {
  const folder = basename(prefix).toLowerCase();
  const isNamed = names.some((name) => folder.startsWith(name));
  return (
    OF_VERSION_MANAGER.test(prefix) ||
    (isNamed && VERSIONED.test(folder)) ||
    (basename(dirname(prefix)) === "opt" && (isNamed || !isOfMany(prefix))) ||
    TOOLCHAINS.some((marks) => marks.every((mark) => has(prefix, mark)))
  );
}

export const usualParts = (prefix: string) => partsOf(prefix, (name) => USUAL_PART.test(name));

const releaseParts = (prefix: string) => partsOf(prefix, (name) => !ADDED_TO_RELEASE.test(name));

/** The folder itself, if it holds nothing else. */
function partsOf(folder: string, isPart: (name: string) => boolean): string[] {
  const names = namesIn(folder);
  if (names.every((name) => isPart(name) || HARMLESS.test(name))) return [folder];
  return names.filter(isPart).map((name) => join(folder, name));
}
