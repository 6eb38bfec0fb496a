// A shim asks its version manager which program to start. Here the manager's files are read instead.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { follow } from "../../source/links.js";
import { isProgram, namesIn, statOf, textOf, upFrom } from "./disk.js";
import { type Host, Unusable } from "./host.js";

/** A version file may be the checkout's, so it only ever chooses among what is installed. */
const chosenIn = (folder: string, wanted: string): string[] => {
  const [installed, start] = [newestFirst(namesIn(folder)), wanted.replace(/^v/, "")];
  const isOfSeries = (name: string) => /^[.-]/.test(name.replace(/^v/, "").replace(start, ""));
  const chosen =
    installed.find((name) => name.replace(/^v/, "") === start) ??
    installed.find((name) => name.replace(/^v/, "").startsWith(start) && isOfSeries(name));
  return chosen ? [join(folder, chosen, "bin")] : [];
};

const newestFirst = (names: readonly string[]) =>
  names.toSorted((a, b) => b.localeCompare(a, "en", { numeric: true }));

const wordsOf = (text: string) =>
  text
    .replace(/#.*/g, "")
    .split(/[\s:]+/)
    .filter(Boolean);

const nearest = (file: string, { cwd }: Host) =>
  upFrom(cwd).map((folder) => textOf(join(folder, file), 4096));

/** The default version's folder, then the others'. nvm has no shims, and only a shell's profile loads it. */
export function nvmFolders(root: string): string[] {
  const versions = join(root, "versions/node");
  let wanted = "default";
  // As in default -> lts/* -> lts/jod -> v22.11.0.
  for (let hop = 0; hop < 4; hop++)
    wanted = textOf(join(root, "alias", wanted), 256).trim() || wanted;
  const all = newestFirst(namesIn(versions)).map((name) => join(versions, name, "bin"));
  return [...chosenIn(versions, wanted), ...all];
}

const VERSION_FILES: Readonly<Record<string, string>> = {
  pyenv: ".python-version",
  rbenv: ".ruby-version",
  nodenv: ".node-version",
  goenv: ".go-version",
};

/** The program that `path` stands for, which is itself unless it is a shim. Undefined if it leaves that to the PATH. */
export function behindShim(path: string, host: Host): string | undefined {
  const [name, real] = [basename(path), follow(path).end];
  const manager = managerOf(name, real);
  if (!manager) return path;
  const root = dirname(dirname(real));
  const versions = versionsChosen(manager, root, real, host);
  for (const folder of versions) {
    if (folder === "system") return undefined;
    if (isProgram(join(folder, name))) return join(folder, name);
  }
  const cure =
    manager === "snap"
      ? "install it in another way"
      : `put the real one first, as with PATH="$(dirname "$(${manager} which ${name})"):$PATH"`;
  throw new Unusable(
    `${path} is a shim of ${manager}, and no file says what it would start; ${cure}`,
  );
}

function managerOf(name: string, real: string): string | undefined {
  const [program, folder] = [basename(real), dirname(real)];
  if (program === "volta-shim") return "volta";
  if (program !== name && ["mise", "snap", "rustup"].includes(program)) return program;
  // Older releases of rustup make hard links.
  const rustup = statOf(join(folder, "rustup"));
  if (name !== "rustup" && rustup && rustup.ino === statOf(real)?.ino) return "rustup";
  if (basename(folder) !== "shims") return undefined;
  return /^\s*exec .*?\b(asdf|mise|[a-z]+env)"? (?:exec|x) /m.exec(textOf(real, 4096))?.[1];
}

/** The bin folders that a manager would try, in its order. */
function versionsChosen(manager: string, root: string, shim: string, host: Host): string[] {
  if (manager === "rustup") return rustToolchain(host);
  if (manager === "asdf") return asdfVersions(root, shim, host);
  const file = VERSION_FILES[manager];
  if (!file) return [];
  const settings = [
    host.env[`${manager.toUpperCase()}_VERSION`] ?? "",
    ...nearest(file, host),
    textOf(join(root, "version"), 4096),
  ];
  const wanted = settings.map(wordsOf).find((words) => words.length > 0) ?? ["system"];
  const installed = join(root, "versions");
  const folders = wanted.flatMap((each) => (each === "system" ? each : chosenIn(installed, each)));
  // An installed version that lacks the program falls back to the system's.
  return folders.length > 0 ? [...folders, "system"] : [];
}

function asdfVersions(root: string, shim: string, host: Host): string[] {
  const [, plugin] = /^# asdf-plugin: ([\w-]+)/m.exec(textOf(shim, 4096)) ?? [];
  if (!plugin) return [];
  const files = [
    ...nearest(".tool-versions", host),
    textOf(join(host.home, ".tool-versions"), 4096),
  ];
  const line = files
    .flatMap((text) => text.split("\n").map(wordsOf))
    .find(([first]) => first === plugin);
  const set = host.env[`ASDF_${plugin.toUpperCase().replaceAll("-", "_")}_VERSION`];
  return (set ? wordsOf(set) : (line?.slice(1) ?? [])).flatMap((each) =>
    each === "system" ? each : chosenIn(join(root, "installs", plugin), each),
  );
}

function rustToolchain(host: Host): string[] {
  const root = host.env.RUSTUP_HOME || join(host.home, ".rustup");
  const setting = (key: string, text: string) =>
    new RegExp(`^\\s*${key}\\s*=\\s*["']([^"']+)`, "m").exec(text)?.[1];
  const pinned = upFrom(host.cwd)
    .flatMap((folder) =>
      ["rust-toolchain", "rust-toolchain.toml"].map((name) => join(folder, name)),
    )
    .find(existsSync);
  const text = pinned ? textOf(pinned, 4096) : "";
  const wanted =
    host.env.RUSTUP_TOOLCHAIN ||
    (pinned
      ? (setting("channel", text) ?? text.trim())
      : setting("default_toolchain", textOf(join(root, "settings.toml"))));
  return wanted ? chosenIn(join(root, "toolchains"), wanted) : [];
}
