import { dirname, posix, relative, sep } from "node:path";
import type { Place } from "../../../finding/place.js";
import { quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { exactChoice, exactFlag } from "../exact.js";
import type { SettingsFolder } from "../settings-folder.js";

/** From the weakest: of two rules for one path, the later kind wins. `none` is an older `deny`. */
const ACCESS = ["read", "write", "deny", "none"] as const;
/** Each rule for the roots holds in every one of them, so the two multiply. */
const MOST_PATHS_IN_ROOTS = 2000;
const ROOTS = ":workspace_roots";
const SPECIAL = new Map([
  [":root", "/"],
  [":slash_tmp", "/tmp"],
  // It is a folder of the user's choice, and most often this one.
  [":tmpdir", "/tmp"],
]);
const KEPT_READ_ONLY = [".git", ".codex", ".agents"];
const ACTED_ON =
  /^(?:\.git(?:\/hooks|\/config)?|\.codex(?:\/(?:config\.toml|hooks\.json|rules))?)$/;
const isAbsolute = (path: string) => /^(?:[/\\]|~(?:\/|$)|[A-Za-z]:)/.test(path);

interface Rule {
  /** A path, or one of Codex's own names for one. */
  readonly base: string;
  readonly below: string;
  readonly access: (typeof ACCESS)[number];
  readonly setting: Setting;
  readonly cause: string;
  readonly byDefault?: boolean;
}

/** What commands may read and write. A later rule for a key replaces the one before it. */
export class Disk {
  readonly #rules = new Map<string, Rule>();
  readonly #roots = ["."];

  constructor(private readonly folder: SettingsFolder) {}

  builtIn(isWritable: boolean, setting: Setting): void {
    const cause = setting.isGiven ? `through ${quote(setting.written ?? "")}` : "by default";
    const rule = { below: ".", setting, cause, byDefault: true };
    this.#set({ ...rule, base: ":root", access: "read" });
    if (!isWritable) return;
    this.#set({ ...rule, base: ROOTS, access: "write", byDefault: !setting.isGiven });
    this.#set({ ...rule, base: ":slash_tmp", access: "write" });
    this.#set({ ...rule, base: ":tmpdir", access: "write", cause: `${cause}, as $TMPDIR` });
  }

  workspaceWrite(options: Setting): void {
    if (exactFlag(options.get("exclude_slash_tmp"))) this.#rules.delete(":slash_tmp");
    if (exactFlag(options.get("exclude_tmpdir_env_var"))) this.#rules.delete(":tmpdir");
    for (const setting of options.get("writable_roots").items()) {
      const path = setting.text();
      if (path === undefined) continue;
      const rule = { below: ".", access: "write", setting } as const;
      if (isAbsolute(path)) this.#set({ ...rule, base: path, cause: "through writable_roots" });
      else {
        const base = posix.join(this.#folderOf(setting.place), path);
        this.#set({ ...rule, base, cause: "through writable_roots, which starts from .codex" });
      }
    }
  }

  profile(profile: Setting): void {
    for (const [key, entry] of profile.get("filesystem").entries()) {
      const base = key === ":project_roots" ? ROOTS : key;
      // `:minimal` is the system's programs and libraries.
      if (base === "glob_scan_max_depth" || base === ":minimal") continue;
      if (base === ROOTS || SPECIAL.has(base) || isAbsolute(base)) this.#entry(base, entry);
      else if (!base.startsWith(":")) this.#refuse(entry, "is not absolute");
      else {
        const message = `Codex does not know the path ${quote(key)}, and ignores it`;
        this.folder.tally.remark("false-limit", entry, message, "Correct it, or remove it.");
      }
    }
    this.#addRoots(profile.get("workspace_roots"));
  }

  grant(): void {
    const { tally } = this.folder;
    const rules = this.#byPath();
    for (const [path, { access, setting, cause, byDefault }] of rules) {
      const at = setting.place;
      const isDenied = access === "deny" || access === "none";
      if (isDenied) tally.denyPath("ro", path, at, cause);
      else tally.mount(access === "write" ? "rw" : "ro", path, at, cause, { byDefault });
      if (access !== "write" && !byDefault) tally.denyPath("rw", path, at, cause);
      if (access !== "write" || !ACTED_ON.test(path)) continue;
      const message = `Codex's sandbox can rewrite ${path}, which the host later reads or runs`;
      tally.remark("self-writable", setting, message);
    }
    const project = rules.get(".");
    if (project?.access !== "write") return;
    for (const path of KEPT_READ_ONLY.filter((each) => !rules.has(each)))
      tally.denyPath("rw", path, project.setting.place, "by default", { byDefault: true });
  }

  #addRoots(listed: Setting): void {
    const roots = listed.entries().filter(([, isOn]) => exactFlag(isOn));
    const rules = [...this.#rules.values()].filter(({ base }) => base === ROOTS);
    const most = Math.floor(MOST_PATHS_IN_ROOTS / Math.max(1, rules.length));
    if (roots.length > most) listed.doubt(`few enough to read, at most ${most} with these rules`);
    this.#roots.push(...roots.slice(0, most).map(([path]) => path));
  }

  #entry(base: string, entry: Setting): void {
    const scoped: [string, Setting][] =
      entry.node?.kind === "map" ? entry.entries() : [[".", entry]];
    for (const [below, setting] of scoped) {
      const access = exactChoice(setting, ACCESS);
      if (isAbsolute(below) || below.split("/").includes(".."))
        this.#refuse(setting, "leaves its base");
      else if (access)
        this.#set({ base, below, access, setting, cause: "through the profile's filesystem" });
    }
  }

  #refuse({ name, key }: Setting, why: string): void {
    this.folder.tally.unresolved(name, key, `since Codex refuses a path that ${why}`);
  }

  #set(rule: Rule): void {
    this.#rules.set(posix.join(rule.base, rule.below), rule);
  }

  #byPath(): Map<string, Rule> {
    const rules = new Map<string, Rule>();
    const rank = ({ access }: Rule) => ACCESS.indexOf(access);
    for (const rule of this.#rules.values()) {
      const bases = rule.base === ROOTS ? this.#roots : [SPECIAL.get(rule.base) ?? rule.base];
      for (const base of bases) {
        const path = posix.join(base, rule.below).replace(/(?<=.)\/(?:\*\*)?$/, "");
        const other = rules.get(path);
        if (!other || rank(rule) > rank(other)) rules.set(path, rule);
      }
    }
    return rules;
  }

  #folderOf({ file }: Place): string {
    return relative(this.folder.project, dirname(file.path)).replaceAll(sep, "/");
  }
}
