import type { EnvDialect } from "../../document/env-file.js";
import type { Node } from "../../document/node.js";
import type { LimitName, Protection } from "../../envelope/envelope.js";
import { type Grant, parseGrant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import type { Place } from "../../finding/place.js";
import { maskArguments, maskAssignments } from "../../finding/secrets.js";
import type { NativeBuild, NativeGrant, Remark } from "../sandbox.js";
import { itemsOf } from "./nodes.js";
import { Sudoers } from "./sudoers.js";
import type { Expanded } from "./variables.js";

export interface Origin {
  readonly at: Place;
  /** Reads on from a grant, as in "through runArgs". */
  readonly cause: string;
}

/** How the values of one part of a config are to be read. */
export interface Scope {
  expand(text: string, at: Place): Expanded;
  /** Where a relative path in this spot starts. */
  folderOf(at: Place): string;
  readonly workspace?: string;
  /** The folder that the tool is started in, which is `${PWD}`. */
  readonly startedIn?: string;
}

/** One value given to the engine, with its variables replaced. */
export interface Setting extends Origin, Expanded {
  readonly scope: Scope;
  /** The text before that. */
  readonly written: string;
}

export interface Mount {
  readonly type: string;
  readonly source: string;
  readonly target: string;
  readonly isReadOnly: boolean;
  readonly setting: Setting;
  readonly byDefault?: boolean;
}

/** Gathers what flags, compose keys and features ask of one container. */
export class Container {
  readonly granted: NativeGrant[] = [];
  readonly remarks: Remark[] = [];
  readonly limits: Partial<Record<LimitName, number>> = {};
  readonly mounts: Mount[] = [];
  readonly addedCapabilities: Setting[] = [];
  readonly droppedCapabilities: Setting[] = [];
  readonly networks: Setting[] = [];
  readonly envFiles: { readonly setting: Setting; readonly dialect: EnvDialect }[] = [];
  /** The files of its own seccomp profiles. */
  readonly profiles: Setting[] = [];
  /** Each place that says `privileged: false`. */
  readonly privilegeDenials: Place[] = [];
  readonly #protections = new Map<Protection["name"], boolean>();
  image?: string;
  build?: NativeBuild;
  user?: Setting;
  /** The user that a dev container's commands run as. */
  remoteUser?: Setting;
  /** The last USER of its Dockerfile. */
  imageUser?: Setting;
  /** Who may become root in its image. */
  sudoers = new Sudoers();
  /** The commands of its lifecycle that call sudo. */
  readonly sudoCalls: Origin[] = [];
  /** The groups that the engine adds to its user. */
  readonly groups: string[] = [];
  hasOwnFirewall = false;

  constructor(readonly at: Place) {}

  add(grant: Grant, { at, cause }: Origin, more?: Partial<NativeGrant>): void {
    this.granted.push({ grant, at, cause, ...more });
  }

  /** Adds a grant by its spelling. One that does not parse is unresolved. */
  grant(text: string, origin: Origin, more?: Partial<NativeGrant>): void {
    const grant = parseGrant(text);
    if (grant instanceof Invalid) this.unresolved(text, origin);
    else this.add(grant, origin, more);
  }

  /** A route to the host. Its value is printed, so whatever looks like a secret in it is hidden. */
  host(name: string, origin: Origin, value?: string): void {
    this.add({ kind: "host", name, value: value && maskAssignments(value) }, origin);
  }

  /** Tools differ in how they order their sources, so any source that switches it off wins. */
  protect(name: Protection["name"], isOn: boolean, { variables }: Expanded): void {
    const isSure = isOn && variables.length === 0;
    this.#protections.set(name, isSure && this.#protections.get(name) !== false);
  }

  get protections(): Protection[] {
    return [...this.#protections].flatMap(([name, isOn]) => (isOn ? { name } : []));
  }

  unresolved(name: string, origin: Origin, why?: string): void {
    const cause = why ? `${origin.cause}: ${why}` : origin.cause;
    this.add({ kind: "unresolved", name: maskArguments(name) }, { at: origin.at, cause });
  }

  /** A setting that decides a grant is in doubt for each variable of the host in it. */
  doubt(setting: Setting, variables = setting.variables): void {
    for (const name of variables)
      this.unresolved(`\${${name}}`, setting, "its value comes from the host's environment");
  }

  falseLimit(at: Place, subject: string, message: string, help: string): void {
    this.remarks.push({ kind: "false-limit", at, subject, message, help });
  }

  /** The setting that a scalar holds. Any other shape is unresolved. */
  read(node: Node | undefined, key: string, scope: Scope, cause = `through ${key}`) {
    // A number reaches the engine by its value: 3000.0 is port 3000.
    if (node?.kind === "scalar")
      return settingOf(String(node.value), { at: node.place, cause }, scope);
    if (node) this.misshapen(node, key);
    return undefined;
  }

  /** The settings in a list of scalars. */
  readAll(node: Node | undefined, key: string, scope: Scope, cause?: string): Setting[] {
    return itemsOf(node).flatMap((item) => this.read(item, key, scope, cause) ?? []);
  }

  misshapen(node: Node, key: string): void {
    const origin = { at: node.place, cause: `through ${key}` };
    this.unresolved(key, origin, "the value does not have the expected form");
  }
}

export function settingOf(text: string, { at, cause }: Origin, scope: Scope): Setting {
  return { ...scope.expand(text, at), at, cause, scope, written: text };
}
