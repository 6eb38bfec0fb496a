import { existsSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { exposedByRealPath } from "../../runtimes/support/real-path.js";
import { follow } from "../../source/links.js";
import { isProgram, textOf } from "./disk.js";
import { type Host, isOfSystem, Unusable, untrustedPlace } from "./host.js";
import { installationOf, isShared, partsOf } from "./installation.js";
import { dependenciesOf, packageOf } from "./node-package.js";
import { type Found, findTool } from "./search.js";
import { startedBy } from "./starts.js";

/** What comes with a program, and is expected beside it. */
const COMPANIONS = new Map([
  ["node", ["npm", "npx", "corepack"]],
  ["npm", ["npx"]],
]);

/** All that a sandbox needs of this machine to start one tool by its name. It throws `Unusable`. */
export class Needs {
  /** Real paths, none of them in a system folder. */
  readonly paths = new Set<string>();
  /** What each link on the way to them holds. */
  readonly links = new Map<string, string>();
  /** The tool, then each program that it starts by name. */
  readonly onPath: Found[] = [];
  readonly #seen = new Set<string>();

  constructor(
    readonly name: string,
    private readonly host: Host,
  ) {
    const { path } = this.#named(name);
    for (const other of COMPANIONS.get(name) ?? []) {
      const beside = join(dirname(path), other);
      if (isProgram(beside) && !untrustedPlace(beside, host)) this.#program(beside);
    }
  }

  #named(name: string, first: readonly string[] = []): Found {
    const found = findTool(name, this.host, first);
    this.onPath.push(found);
    this.#program(found.path);
    return found;
  }

  #program(path: string): void {
    const file = this.#reach(path);
    this.#venv(dirname(dirname(path)));
    if (!this.#isNew(file)) return;
    const folder = isOfSystem(file) ? undefined : packageOf(file);
    if (folder && !isShared(folder, this.host)) this.#package(folder);
    else if (!isOfSystem(file)) {
      this.#venv(dirname(dirname(file)));
      for (const part of installationOf(file, this.host)) this.#part(part);
    }
    const { interpreter, wrapped } = startedBy(file);
    // A script that was installed under nvm is for the node beside it.
    const beside = isOfSystem(file) ? [] : [dirname(path)];
    if (interpreter) this.#start(interpreter, beside, file);
    for (const each of isOfSystem(file) ? [] : wrapped) this.#start(each, beside, file);
  }

  #start(program: string, first: readonly string[], script: string): void {
    if (!program.includes("/")) this.#named(program, first);
    else if (isAbsolute(program) && existsSync(program)) this.#program(program);
    else
      throw new Unusable(
        `${script} needs ${program}, which is not there; install ${this.name} again`,
      );
  }

  /** Its python may be a link or a copy. Either way the standard library is where `home` says. */
  #venv(path: string): void {
    const config = join(path, "pyvenv.cfg");
    if (!existsSync(config) || isShared(follow(path).end, this.host)) return;
    const venv = this.#reach(path);
    if (!this.#isNew(venv)) return;
    for (const part of partsOf(venv)) this.#part(part);
    const [, home = ""] = /^home *= *(.*?)\s*$/m.exec(textOf(config)) ?? [];
    const [, version = ""] = /^version(?:_info)? *= *(\d+\.\d+)/m.exec(textOf(config)) ?? [];
    const base = [version, "3", ""].map((each) => join(home, `python${each}`)).find(isProgram);
    for (const python of [join(venv, "bin/python"), base ?? ""])
      if (isAbsolute(python) && isProgram(python)) this.#program(python);
  }

  #package(top: string): void {
    const folders = [top];
    for (const path of folders) {
      const folder = this.#reach(path);
      if (isOfSystem(folder) || !this.#isNew(folder)) continue;
      this.#part(folder);
      folders.push(...dependenciesOf(folder));
    }
  }

  #part(path: string): void {
    if (!existsSync(path)) return;
    const real = this.#reach(path);
    if (isOfSystem(real)) return;
    if (real !== path && isShared(real, this.host)) return;
    this.paths.add(real);
  }

  /** The real path. It keeps the links that lead there, and judges where they end. */
  #reach(path: string): string {
    const { links, end } = follow(path);
    const cure = `install ${basename(this.name)} elsewhere, and put that first on the PATH`;
    const place = untrustedPlace(path, this.host);
    if (place) throw new Unusable(`it needs ${path}, which comes from ${place}; ${cure}`);
    const exposed = isOfSystem(end) ? undefined : exposedByRealPath(end, this.host);
    const really = end === path ? `it needs ${path}` : `${path} is really ${end}`;
    if (exposed) throw new Unusable(`${really}, which exposes ${exposed}; ${cure}`);
    for (const link of links) if (!isOfSystem(link)) this.links.set(link, readlinkSync(link));
    return end;
  }

  #isNew(path: string): boolean {
    return !this.#seen.has(path) && Boolean(this.#seen.add(path));
  }
}
