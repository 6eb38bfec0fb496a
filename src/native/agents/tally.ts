import { relative, sep } from "node:path";
import type { Grant } from "../../envelope/grant.js";
import { type HostPath, parseHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import { parseTarget } from "../../envelope/target.js";
import type { Place } from "../../finding/place.js";
import { maskArguments } from "../../finding/secrets.js";
import type { NativeGrant, NativeSandbox, Remark } from "../sandbox.js";
import { type Setting, Tally } from "../setting.js";

type More = Partial<NativeGrant>;

/** Collects what one coding agent may do in one project, in the same terms for every agent. */
export class AgentTally extends Tally {
  readonly #asks: NativeGrant[] = [];
  readonly #denies: NativeGrant[] = [];

  constructor(
    readonly tool: string,
    private readonly project: string,
    private readonly root: string,
  ) {
    super();
  }

  /** For what a person must agree to each time. */
  ask(grant: Grant, at: Place, cause: string, more: More = {}): void {
    this.#asks.push({ grant, at, cause, ...more });
  }

  /** For what is refused, also within a wider grant. */
  deny(grant: Grant, at: Place, cause: string, more: More = {}): void {
    this.#denies.push({ grant, at, cause, ...more });
  }

  /** "rw" is a path that cannot be written, and "ro" one that cannot be read. */
  denyPath(mode: "ro" | "rw", written: string, at: Place, cause: string, more?: More): void {
    const path = this.pathOf(written.replace(/\/\*\*$/, "/"));
    const name = `mount:${mode}:${written}`;
    const grant: Grant =
      path instanceof Invalid ? { kind: "unresolved", name } : { kind: "mount", mode, path };
    this.deny(grant, at, cause, more);
  }

  unsandboxed(at: Place, cause: string, more?: More): void {
    this.grant({ kind: "host", name: "unsandboxed" }, at, cause, more);
  }

  /** `line` tells it from other commands, so that an edit to it is a change. */
  hostCommand(line: string, at: Place, cause: string, more?: More): void {
    this.grant({ kind: "host", name: "command", value: maskArguments(line) }, at, cause, more);
  }

  /** `entry` is in our spelling, in which a host with no port means 80 and 443 only. */
  egress(entry: string, setting: Setting, cause: string): void {
    const target = parseTarget(entry);
    if (target instanceof Invalid) setting.doubt("a host that sandpact can read");
    else this.grant({ kind: "egress", target }, setting.place, cause);
  }

  /** A relative path starts from the project. */
  pathOf(written: string): HostPath | Invalid {
    const asWritten = parseHostPath(written);
    if (asWritten instanceof Invalid || asWritten.base !== ".") return asWritten;
    const fromRoot = relative(this.root, this.project).replaceAll(sep, "/");
    return parseHostPath(`./${fromRoot}/${written}`);
  }

  mount(mode: "ro" | "rw", written: string, at: Place, cause: string, more?: More): void {
    const path = this.pathOf(written);
    if (path instanceof Invalid)
      this.unresolved(`mount:${mode}:${written}`, at, `since that path ${path.reason}`);
    else this.grant({ kind: "mount", mode, path }, at, cause, more);
  }

  remark(kind: Remark["kind"], setting: Setting, message: string, help?: string): void {
    this.remarks.push({ kind, at: setting.key, subject: setting.name, message, help });
  }

  /** For one item of a list, which a waiver can then tell from the others. */
  remarkOnItem(kind: Remark["kind"], item: Setting, message: string, help?: string): void {
    const subject = `${item.name}:${maskArguments(item.written ?? "").slice(0, 200)}`;
    this.remarks.push({ kind, at: item.place, subject, message, help });
  }

  sandbox(at: Place, mentionsSandbox: boolean): NativeSandbox {
    const { tool, project, granted, remarks } = this;
    const agent = { tool, project, mentionsSandbox, asks: this.#asks, denies: this.#denies };
    return { at, name: tool, agent, limits: {}, granted, remarks };
  }
}
