import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { jsonOf, upFrom } from "./disk.js";

const IN_NODE_MODULES = /\/node_modules\/(?:@[^/]+\/)?[^/@.][^/]*$/;
const CODE = /^(?:package\.json|bin|lib|dist|build|src|index\.[cm]?js)$/;
const PACKAGE_NAME = /^(?:@[\w.-]+\/)?\w[\w.-]*$/;

const manifestOf = (folder: string) => jsonOf(join(folder, "package.json"));

export const isInstalled = (folder: string) => IN_NODE_MODULES.test(folder);

/** Which entries of a package's folder are its code, by their usual names or by its manifest. */
export function isOwnOfPackage(folder: string): (name: string) => boolean {
  const { bin, main, files } = manifestOf(folder);
  const named = [main, files, typeof bin === "string" ? bin : Object.values(Object(bin))].flat();
  const tops = named.map(
    (path) => typeof path === "string" && /^(?:\.?\/)?([^/]*)/.exec(path)?.[1],
  );
  return (name) => !name.startsWith(".") && (CODE.test(name) || tops.includes(name));
}

/** The package that a file is part of: an installed one, or one that `npm link` points at. */
export function packageOf(file: string): string | undefined {
  const namesIt = (folder: string) => {
    const { bin } = manifestOf(folder);
    const programs = typeof bin === "string" ? [bin] : Object.values(Object(bin));
    return programs.some((program) => join(folder, String(program)) === file);
  };
  const folders = upFrom(dirname(file));
  return folders.find(isInstalled) ?? folders.find(namesIt);
}

/** Where Node would find each dependency of a package. An optional one for another platform is absent. */
export function dependenciesOf(folder: string): string[] {
  const { dependencies, optionalDependencies, peerDependencies } = manifestOf(folder);
  const names = Object.keys(
    Object.assign({}, dependencies, optionalDependencies, peerDependencies),
  );
  const places = upFrom(folder)
    .filter((each) => basename(each) !== "node_modules")
    .map((each) => join(each, "node_modules"));
  return names
    .filter((name) => PACKAGE_NAME.test(name))
    .flatMap((name) => places.map((place) => join(place, name)).find(existsSync) ?? []);
}
