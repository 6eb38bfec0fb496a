import { basename, join, posix } from "node:path";
import { readText } from "../../document/read.js";
import type { Place } from "../../finding/place.js";
import type { Stage, Step } from "./dockerfile.js";
import type { Files } from "./files.js";
import { type Rule, rulesIn, Sudoers } from "./sudoers.js";
import { changeUsers } from "./user-commands.js";

interface Build {
  readonly image: { readonly text: string; readonly at: Place };
  /** The build's context. */
  readonly folder: string;
  readonly files: Files;
  placeOf(offset: number): Place;
}

const RULES_PATH =
  /(?:\/usr\/local)?\/etc\/(?:sudoers(?:\.d)?|doas\.(?:conf|d))(?:\/[^\s;&|<>)]*)?(?![\w.-])/g;
const UNINSTALLS =
  /^(?:\w+=\S+\s+){0,8}(?:apt(?:-get)?|apk|dnf|yum)\s(?:-\S+\s+){0,8}(?:remove|purge|del)\s(?:.*\s)?sudo(?:\s|$)/;
const COPIES = /^(?:sudo\s+)?(?:cp|mv|cat|install|ln)\s+(?!-d\b)\S/;
const ELSEWHERE = "/etc/sudoers.d/(by a pipe or a copy)";
const DOCKERFILE = "the Dockerfile";
const MOST_FILES_COPIED = 64;

/** Follows what a stage and its ancestors do to users, groups and the rules of sudo and doas. */
export function sudoersOf(last: Stage, build: Build): Sudoers {
  const reader = new StepReader(build);
  const ancestry: Stage[] = [];
  for (let stage: Stage | undefined = last; stage; stage = stage.parent) ancestry.push(stage);
  for (const step of ancestry.reverse().flatMap(({ steps }) => steps)) reader.read(step);
  return reader.sudoers;
}

/** The commands of a script, each with its here-document, without their quoting. */
function commandsIn(script: string): string[] {
  const commands = script
    .replace(/\\\n/g, " ")
    .replace(/^[ \t]*#.*/gm, "")
    .match(
      /(?:<<-?["']?(\w{1,32})[^\n]{0,256}\n[\s\S]{0,4096}?\n[ \t]*\1\b|"[^"]{0,512}"|'[^']{0,512}'|\|(?!\|)|[^;&|\n]){1,8192}/g,
    );
  return (commands ?? []).map((command) =>
    command
      .replaceAll("\\n", "\n")
      .replaceAll("\\t", " ")
      .replace(/["'\\]/g, "")
      .trim(),
  );
}

class StepReader {
  readonly sudoers: Sudoers;
  /** What was copied in from the context, by its name in the image. A later command may use it. */
  readonly #copied = new Map<string, string>();

  constructor(private readonly build: Build) {
    this.sudoers = Sudoers.ofImage(build.image);
  }

  read(step: Step): void {
    if (step.verb !== "RUN") {
      this.#copy(step);
      return;
    }
    if (!/sudo|doas|user|passwd|group/i.test(step.text)) return;
    // A here-document that is given to no command, or to a shell, is the script itself.
    const script = step.text
      .replace(/^(?:--\S+\s+)*(?:\S*sh\s[^\n<]{0,32})?<<\S+(?:[ \t]+\S*sh\b.*)?\n/, "")
      .replace(/^\[\s*"\S*sh",\s*"-\w+",\s*"(.*)"\s*\]$/s, "$1");
    const at = this.build.placeOf(step.offset);
    for (const command of commandsIn(script)) {
      changeUsers(this.sudoers, command, at);
      this.#changeRules(command, at);
    }
  }

  #changeRules(command: string, at: Place): void {
    if (UNINSTALLS.test(command)) this.sudoers.files.clear();
    // A rule is written for no other purpose, by whatever way it then gets into place.
    const paths = command.match(RULES_PATH) ?? (/NOPASSWD/.test(command) ? [ELSEWHERE] : []);
    const path = paths.at(-1);
    if (/^(?:sudo\s+)?rm\s/.test(command)) for (const each of paths) this.#remove(each);
    else if (path) this.#write(command, path, at);
  }

  #write(command: string, path: string, at: Place): void {
    const { sudoers } = this;
    if (command.includes("!authenticate")) {
      const origin = { at, cause: `through sudo that ${DOCKERFILE} tells to ask no password` };
      sudoers.knownPasswords.set(/Defaults:(\w\S*)/.exec(command)?.[1] ?? "$anyone", origin);
    }
    const rules = /\bsed\s/.test(command)
      ? editedIn(command, at)
      : rulesIn(command.replace(/\b(?:echo|printf)\s+(?:-\w+\s+)?/g, "\n"), at, DOCKERFILE);
    const before = command.slice(0, Math.max(0, command.lastIndexOf(path))).trimEnd();
    if (rules.length === 0 && COPIES.test(before) && !command.includes("<<")) {
      const [source] = before
        .split(/[\s>]+/)
        .flatMap((word) => this.#copied.get(posix.basename(word)) ?? []);
      sudoers.append(path, this.#rulesFrom(source, path, at));
      return;
    }
    const replaces =
      /(?:(?<!>)>|\btee)$/.test(before.slice(-8)) && !/^(?:then|else)\b/.test(command);
    if (replaces) sudoers.files.delete(path);
    sudoers.append(path, rules);
  }

  #remove(path: string): void {
    const { files } = this.sudoers;
    files.delete(path);
    const folder = /^(.*\.d)(?:\/\*?)?$/.exec(path)?.[1];
    for (const known of folder ? files.keys() : [])
      if (known.startsWith(`${folder}/`)) files.delete(known);
  }

  #copy({ text, offset, from }: Step): void {
    const [head = "", ...body] = text.split("\n");
    const sources = head.split(/[\s"',[\]]+/).filter((word) => word && !word.startsWith("--"));
    const target = sources.pop() ?? "";
    const holdsRules = target.match(RULES_PATH) !== null;
    const scripts = holdsRules && from ? from.steps.flatMap((step) => commandsIn(step.text)) : body;
    for (const source of sources) {
      const path = head.includes("--from=") ? undefined : join(this.build.folder, source);
      if (path) this.#copied.set(basename(path), path).set(posix.basename(target), path);
      const name = /\.d\/?$/.test(target) ? posix.join(target, posix.basename(source)) : target;
      if (holdsRules) this.#copyRules(path, name, scripts.join("\n"), this.build.placeOf(offset));
    }
  }

  /** `written` is a here-document, or what the stage that it is copied from ran. */
  #copyRules(path: string | undefined, target: string, written: string, at: Place): void {
    const { files } = this.build;
    const rules = rulesIn(written, at, DOCKERFILE);
    if (rules.length > 0) this.sudoers.files.set(target, rules);
    else if (path && files.has(path) && files.tree.kind(path) === "folder")
      this.#copyFolder(path, posix.dirname(target), at);
    else this.sudoers.files.set(target, this.#rulesFrom(path, target, at));
  }

  #copyFolder(folder: string, target: string, at: Place): void {
    let names: string[];
    try {
      names = this.build.files.tree.list(folder).map(({ name }) => name);
    } catch {
      this.sudoers.append(target, this.#rulesFrom(undefined, target, at));
      return;
    }
    names.forEach((name, index) => {
      const [path, inside] = [join(folder, name), posix.join(target, name)];
      this.sudoers.files.set(
        inside,
        this.#rulesFrom(index < MOST_FILES_COPIED ? path : undefined, inside, at),
      );
    });
  }

  /** The rules in a file of the context. One that cannot be read may hold any. */
  #rulesFrom(path: string | undefined, target: string, at: Place): Rule[] {
    const { files } = this.build;
    const read = path && files.inputs.add(path) ? readText(files.tree, path) : undefined;
    if (path && read && !read.failure) return rulesIn(read.file.text, at, files.nameOf(path));
    const cause = `through ${DOCKERFILE}: the rules that it copies in cannot be read`;
    return [{ who: "ALL", only: target, origin: { at, cause } }];
  }
}

/** A `sed` that names NOPASSWD puts it in, or takes the comment off the stock line that has it. */
function editedIn(command: string, at: Place): Rule[] {
  if (!command.includes("NOPASSWD") || /\/d(?:\s|$)/.test(command)) return [];
  const groups = Array.from(command.matchAll(/%\w+/g), ([group]) => group);
  const written = rulesIn(command.replace(/[/|]g?\s+\/etc\/.*/s, ""), at, DOCKERFILE);
  const stock = (groups.length > 0 ? groups : ["%sudo", "%wheel"]).map(
    (who) => `${who} ALL=NOPASSWD:ALL`,
  );
  return written.some(({ who }) => !who.startsWith("%"))
    ? written
    : rulesIn(stock.join("\n"), at, DOCKERFILE);
}
