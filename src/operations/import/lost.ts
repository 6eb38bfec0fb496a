import type { Node } from "../../document/node.js";
import { type Place, placeKey } from "../../finding/place.js";
import { isSecretName } from "../../finding/secrets.js";
import { listed } from "../../finding/words.js";
import { type Member, membersOf, textsIn } from "../../native/docker/nodes.js";
import type { NativeGrant, ReadContext } from "../../native/sandbox.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { type Carried, carry } from "./carry.js";
import type { Importable } from "./source.js";

/** A setting of the original that is no grant, and that the template lacks. */
interface Lost {
  readonly name: string;
  readonly at: Place;
  readonly cause: string;
}

export const words = (text: string): string[] => text.trim().split(/\s+/);

const NO_FIELD = "a template has no such setting";
const WAITS = /^(?:\S*sh -c )?(?:\S*sleep (?:infinity|\d+)|tail -f \/dev\/null)$/;

/** Sorts the settings of one sandbox. A key that nothing here knows may be a limit, and so is lost. */
export class Losses {
  /** Without these the template may confine less, or boots another image. */
  readonly lost: Lost[] = [];
  /** The work may need these, but the template is no wider without them. */
  readonly omitted: Lost[] = [];
  /** The keys that neither confine the sandbox nor decide what runs in it. */
  readonly ignored: string[] = [];
  readonly runtimeOptions: Record<string, string | boolean> = {};
  /** The original runs an image that the template cannot name. */
  lacksImage = false;
  /** The original's build, where the template takes it over. */
  carried?: Carried;
  readonly #granting: ReadonlySet<string>;
  readonly #slots: ReadonlySet<string>;

  constructor(
    readonly sandbox: Importable,
    readonly granted: readonly NativeGrant[],
    private readonly files: ReadContext,
  ) {
    this.#granting = new Set(granted.map(({ at }) => placeKey(at)));
    this.#slots = new Set(
      granted.flatMap(({ grant }) => (grant.kind === "secret" ? grant.name : [])),
    );
  }

  lose(name: string, at: Place, cause = NO_FIELD): void {
    this.lost.push({ name, at, cause });
  }

  omit(name: string, at: Place, cause = NO_FIELD): void {
    this.omitted.push({ name, at, cause });
  }

  /** The members of a map that are not carried, omitted or ignored. */
  rest(
    map: Node | undefined,
    keys: { carried?: string[]; omitted?: string[]; ignored?: string[] },
    prefix = "",
  ): Member[] {
    return membersOf(map).filter(({ name, key, node }) => {
      if (keys.carried?.includes(name) || textsIn(node).length === 0) return false;
      if (keys.ignored?.includes(name)) this.ignored.push(prefix + name);
      else if (keys.omitted?.includes(name)) this.omit(prefix + name, key);
      else return true;
      return false;
    });
  }

  /** Whether a grant stands in a value, so that the template or the left-over grants speak for it. */
  grantsIn(node: Node): boolean {
    if (this.#granting.has(placeKey(node.place))) return true;
    if (node.kind === "list") return node.items.some((item) => this.grantsIn(item));
    return membersOf(node).some(
      ({ key, node }) => this.#granting.has(placeKey(key)) || this.grantsIn(node),
    );
  }

  build(at: Place, build = this.sandbox.build): void {
    const builds = RUNTIMES[this.sandbox.runtime].builtImage !== undefined;
    this.carried = builds && build ? carry(build, this.files) : undefined;
    if (!this.carried) {
      this.lacksImage = this.sandbox.image === undefined;
      const why = builds
        ? "its Dockerfile cannot be carried"
        : "sandpact builds nothing for this runtime";
      this.lose("build", at, `${why}; build the image, and name it in baseImage`);
      return;
    }
    for (const cause of this.carried.missing) this.lose("build", at, cause);
    for (const name of build?.options ?? [])
      this.lose(`build.${name}`, at, `${NO_FIELD}; write it into the Dockerfile`);
  }

  /** One that only waits is not missed: every sandbox waits for its commands. */
  command(name: string, at: Place, line: readonly string[]): void {
    if (WAITS.test(line.join(" "))) this.ignored.push(name);
    else this.omit(name, at, "a template starts no command; give it to `sandpact run`");
  }

  /** Values are never copied, since a plain name may hold a secret too. */
  variables(name: string, at: Place, variables: readonly string[]): void {
    const missing = variables.filter((each) => !this.#slots.has(each));
    const where = missing.some(isSecretName) ? "env, and secrets in secretSlots" : "env";
    if (missing.length > 0)
      this.omit(name, at, `it sets ${listed(missing)}; put plain values in ${where}`);
  }

  limit(name: string, at: Place, carriedAs?: keyof Importable["limits"]): void {
    if (!carriedAs) this.lose(name, at, "a template has no such limit");
    else if (this.sandbox.limits[carriedAs] === undefined)
      this.lose(name, at, `it gives no size for the whole sandbox; set compute.${carriedAs}`);
  }

  sidecar(name: string, at: Place, containers: readonly string[]): void {
    this.omit(name, at, `a template has one container, so it does not start ${listed(containers)}`);
  }

  volume(name: string, at: Place): void {
    this.omit(
      name,
      at,
      "the template does not mount this; only /tmp, the home folder and its mounts are writable",
    );
  }
}
