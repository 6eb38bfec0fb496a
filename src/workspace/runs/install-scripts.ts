import { basename, dirname, join } from "node:path";
import type { Tree } from "../../source/tree.js";

type Json = Readonly<Record<string, unknown>>;

/** What npm, pnpm and Yarn run unasked, on installing or packing. */
const LIFECYCLE =
  /^(?:(?:pre|post)?(?:install|uninstall|prepare|dependencies)|prepublish|prepack|postpack|pnpm:devPreinstall)$/;
const RUN_SETTINGS =
  /^(?:packageManager|gypfile|pnpm|husky|gitHooks|simple-git-hooks|lint-staged|pre-commit)$/;
const DEPENDENCIES = /^(?:dependencies|\w+Dependencies|overrides|resolutions)$/;

const entriesOf = (value: unknown) => Object.entries<unknown>(Object(value));
const parse = (text = "{}"): Json => Object(JSON.parse(text));

/** The words of a script, any of which may name a file or another script. */
const wordsOf = (script: string) => script.match(/[\w@.:/-]+/g) ?? [];

/** Each path that a script may mean. Node finds a module without its ending. */
export function pathsNamedIn(script: string): string[] {
  const words = script.match(/[^\s"'`;&|()<>=,\\]+/g) ?? [];
  const quoted = script.match(/(?<=["'])[^"'\\\n]+(?=\\?["'])/g) ?? [];
  const modules = words.filter((_, at) => words[at - 1] === "node");
  const files = modules.flatMap((each) => [`${each}.js`, `${each}/index.js`]);
  return [...new Set([...wordsOf(script), ...words, ...quoted, ...files])];
}

/** The scripts that an install runs, and those that they name. */
function installScripts(manifest: Json): [string, string][] {
  const all = new Map(entriesOf(manifest.scripts).map(([name, line]) => [name, String(line)]));
  const run = new Set([...all.keys()].filter((name) => LIFECYCLE.test(name)));
  for (const name of run)
    for (const word of wordsOf(all.get(name) ?? ""))
      for (const each of [`pre${word}`, word, `post${word}`]) if (all.has(each)) run.add(each);
  return [...all].filter(([name]) => run.has(name));
}

function npmManifest(manifest: Json): unknown {
  // A version from the registry is an everyday change. A path, a URL or an alias is not.
  const isOdd = ([name, wanted]: [string, unknown]) =>
    name === "sandpact" || /^(?!workspace:|catalog:).*[:/]/.test(String(wanted));
  return [
    installScripts(manifest),
    entriesOf(manifest).filter(([key]) => RUN_SETTINGS.test(key)),
    entriesOf(manifest).flatMap(([key, each]) =>
      DEPENDENCIES.test(key) ? entriesOf(each).filter(isOdd) : [],
    ),
  ];
}

const npmLock = ({ packages }: Json) =>
  entriesOf(packages).filter(
    ([path, each]) => path.endsWith("/sandpact") || (path && Object(each).hasInstallScript),
  );

const buildTables = (toml = "") =>
  toml
    .split(/^(?=[ \t]*\[)/m)
    .flatMap((table) =>
      /^\s*\[+(?:build-system|tool\.\w+\.build)\b/.test(table) ? table.trim() : [],
    );

/** For each file that is mostly harmless, the part of it that an install runs. */
const RUN_PARTS = new Map<string, (text?: string) => unknown>([
  ["package.json", (text) => npmManifest(parse(text))],
  ["package-lock.json", (text) => npmLock(parse(text))],
  ["npm-shrinkwrap.json", (text) => npmLock(parse(text))],
  [
    "composer.json",
    (text) => entriesOf(parse(text).scripts).filter(([name]) => /^(?:pre|post)-/.test(name)),
  ],
  ["pyproject.toml", buildTables],
  ["Cargo.toml", (text) => text?.match(/^build *=.*/gm) ?? []],
]);

export const isManifest = (path: string) => RUN_PARTS.has(basename(path));

/** A side that has no file is undefined. One that cannot be parsed may run anything. */
export function changesInstall(path: string, before?: string, after?: string): boolean {
  const partOf = (text?: string) => JSON.stringify(RUN_PARTS.get(basename(path))?.(text));
  try {
    return partOf(before) !== partOf(after);
  } catch {
    return true;
  }
}

/** The lines that installing with this package.json runs. */
export function installLines(text: string): string {
  try {
    return installScripts(parse(text))
      .map(([, line]) => line)
      .join("\n");
  } catch {
    return "";
  }
}

/** An ordinary module may have either name, so its neighbours decide. */
export function isBuildScript(tree: Tree, path: string): boolean {
  const has = (name: string) => tree.kind(join(dirname(path), name)) !== undefined;
  if (basename(path) === "setup.py")
    return !has("__init__.py") || has("pyproject.toml") || has(".git");
  return basename(path) === "build.rs" && (has("Cargo.toml") || has(".git"));
}
