import type { Place } from "../../finding/place.js";

interface Source {
  readonly at: Place;
  readonly cause: string;
}

/** What someone may run as root. */
interface Right {
  readonly origin: Source;
  /** The one command, or the file of rules that cannot be read. Without it, anything. */
  readonly only?: string;
}

export interface Rule extends Right {
  /** A user, a `%group` or `ALL`. */
  readonly who: string;
  readonly needsPassword?: boolean;
}

const OFFICIAL_IMAGE = /^mcr\.microsoft\.com\/(?:vscode\/)?devcontainers\//i;
const OFFICIAL_USERS = ["vscode", "node", "codespace"];

const SUDO_RULE =
  /(?<![^\s/|])([%\w$.{}()-]{1,64})[ \t]+ALL[ \t]*=[ \t]*(?:\(([^()\n]{0,64})\))?[ \t]*((?:[A-Z_]{4,16}[ \t]*:[ \t]*){0,4})([^\n>|#]*)/g;
const DOAS_RULE =
  /\bpermit((?:[ \t]+(?:nopass|nolog|persist|keepenv|setenv[ \t]*\{[^}\n]{0,256}\})){0,5})[ \t]+(\S+)(?:[ \t]+as[ \t]+(\S+))?(?:[ \t]+cmd[ \t]+(\S+))?/g;

/** Whoever runs one of these as root, with arguments of their own, can run anything. */
const WAY_TO_A_SHELL =
  /^(?:(?:ba|da|z|a|fi)?sh|su|env|tee|cp|mv|dd|sed|awk|find|tar|rsync|chown|chmod|install|mount|vim?|nano|less|make|git|apt(?:-get)?|dpkg|apk|dnf|yum|rpm|pacman|pip3?|npm|npx|node|perl|ruby|python[\d.]*|docker|systemctl|usermod|passwd)$/;

function isAnything(command: string): boolean {
  const [program = "", ...words] = command.split(/\s+/);
  if (/^ALL\b|[*]|\/$/.test(program)) return true;
  const takesAny = words.length === 0 || words.some((word) => word.includes("*"));
  return takesAny && WAY_TO_A_SHELL.test(program.split("/").at(-1) ?? "");
}

/** The rules of sudo and of doas in a text. */
export function rulesIn(written: string, at: Place, where: string): Rule[] {
  const text = written.replace(/\\\n/g, " ").replace(/^[ \t]*#(?!\d).*/gm, "");
  const rule = (tool: string, named: string, command: string, needsPassword: boolean): Rule => {
    // As in `printf '%s ALL=...' "$USER"`.
    const who = named === "%s" ? "$anyone" : named;
    const only = isAnything(command) ? undefined : command;
    const how = needsPassword ? `${tool} with a password that is set` : `passwordless ${tool}`;
    const reach = only ? ", for that one command" : ", for a program that can run any other";
    const cause = `through ${how} in ${where}${/^ALL\b/.test(command) ? "" : reach}`;
    return { who, only, needsPassword, origin: { at, cause } };
  };
  const asRoot = (users = "") => /^\s*(?:$|:)|\b(?:ALL|root)\b|#0/.test(users);
  const ofSudo = [...text.matchAll(SUDO_RULE)].flatMap(([, who = "", as, tags = "", list = ""]) =>
    (asRoot(as) ? list.split(",") : [])
      .map((command) => command.replace(/^\s*(?:[A-Z_]+:\s*)*/, "").trim())
      .filter((command) => command !== "" && !command.startsWith("!"))
      .map((command) => rule("sudo", who, command, !/NOPASSWD/.test(tags + list))),
  );
  const ofDoas = [...text.matchAll(DOAS_RULE)].flatMap(([, flags = "", who = "", as, command]) =>
    asRoot(as)
      ? rule("doas", who.replace(":", "%"), command ?? "ALL", !flags.includes("nopass"))
      : [],
  );
  return [...ofSudo, ...ofDoas];
}

/** The users of an image, and the rules by which they may become root. */
export class Sudoers {
  /** By the file that holds them. */
  readonly files = new Map<string, Rule[]>();
  readonly uids = new Map<string, string>();
  /** The users whose password the build sets or deletes, so that asking for it stops nobody. */
  readonly knownPasswords = new Map<string, Source>();
  readonly #groups = new Map<string, Set<string>>();

  /** The official dev container images give their user passwordless sudo. No other image is known. */
  static ofImage({ text, at }: { text: string; at: Place }): Sudoers {
    const sudoers = new Sudoers();
    const origin = { at, cause: "through the official image's passwordless sudo" };
    for (const name of OFFICIAL_IMAGE.test(text) ? OFFICIAL_USERS : [])
      sudoers.allowAll(name, origin);
    return sudoers;
  }

  allowAll(who: string, origin: Source): void {
    this.append(`/etc/sudoers.d/${who}`, [{ who, origin }]);
  }

  append(path: string, rules: readonly Rule[]): void {
    const known = this.files.get(path) ?? [];
    for (const rule of rules) known.push(rule);
    this.files.set(path, known);
  }

  join(user: string, group: string): void {
    this.#groups.set(user, (this.#groups.get(user) ?? new Set<string>()).add(group));
  }

  /** `user` is as the engine takes it: a name or a number, and perhaps a group. */
  rightsOf(user: string, addedGroups: readonly string[]): Right[] {
    const [name = "", ...primary] = user.split(":");
    // A name that a variable hides, or a number that no known user has, may be anyone's.
    const isHidden = (text: string) => text.includes("$");
    const mayBe = (other: string) =>
      other === name ||
      isHidden(other) ||
      isHidden(name) ||
      (/^\d+$/.test(name) &&
        name !== "65534" &&
        other !== "root" &&
        (this.uids.get(other) ?? name) === name);
    const groups = new Set([name, ...primary, ...addedGroups]);
    for (const [member, own] of this.#groups)
      if (mayBe(member)) for (const group of own) groups.add(group);
    const password = [...this.knownPasswords].find(([owner]) => mayBe(owner))?.[1];
    const applies = ({ who, needsPassword }: Rule) =>
      (password || !needsPassword) &&
      (who.startsWith("%")
        ? groups.has(who.slice(1)) || isHidden(who)
        : who === "ALL" || mayBe(who));
    const rights: Right[] = [...this.files.values()].flat().filter(applies);
    // Distributions let these groups do anything with their password.
    const isAdmin = ["sudo", "wheel", "admin"].some((group) => groups.has(group));
    return isAdmin && password ? [...rights, { origin: password }] : rights;
  }
}
