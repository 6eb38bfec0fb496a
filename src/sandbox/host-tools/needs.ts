import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { BASE_ENV } from "../../runtimes/support/bubblewrap/plan.js";
import { exposedByRealPath } from "../../runtimes/support/real-path.js";
import { follow } from "../../source/links.js";
import { isWithin } from "../../source/tree.js";
import { isProgram, statOf, textOf, upFrom } from "./disk.js";
import { librariesOf } from "./elf.js";
import { type Host, isOfSystem, Unusable, untrustedPlace } from "./host.js";
import {
  installationOf,
  isShared,
  kegsNeededBy,
  managedPartsOf,
  packagePartsOf,
  usualParts,
} from "./installation.js";
import { dependenciesOf, packageOf } from "./node-package.js";
import { userPackagesOf } from "./pip-user.js";
import { type Found, findTool } from "./search.js";
import { startedBy } from "./starts.js";

const HOMES = "/home";

/** What comes with a program, and is expected beside it. */
const COMPANIONS = new Map([
  ["node", ["npm", "npx", "corepack"]],
  ["npm", ["npx"]],
]);

/** All that a sandbox needs of this machine to start one tool by its name. It throws `Unusable`. */
export class Needs {
  readonly tool: Found;
  /** Real paths, none of them in a system folder. */
  readonly paths = new Set<string>();
  /** What each link on the way to them holds. */
  readonly links = new Map<string, string>();
  /** The tool, then each program that it starts by name. */
  readonly onPath: Found[] = [];
  /** Folders that it may need, and does not get, since they are no installation. */
  readonly withheld = new Set<string>();
  readonly variables: Record<string, string> = {};
  readonly #seen = new Set<string>();

  constructor(
    readonly name: string,
    private readonly host: Host,
  ) {
    this.tool = findTool(name, host);
    this.onPath.push(this.tool);
    this.#program(this.tool.path);
    for (const other of COMPANIONS.get(name) ?? []) {
      const beside = join(dirname(this.tool.path), other);
      if (isProgram(beside) && !untrustedPlace(beside, host)) this.#program(beside);
    }
  }

  #program(path: string): void {
    const file = this.#reach(path);
    // A venv's python is a link that leads out of it.
    for (const each of [path, file]) this.#venv(dirname(dirname(each)));
    if (!this.#isNew(file)) return;
    const { interpreter, wrapped } = startedBy(file);
    if (
      interpreter &&
      isAbsolute(interpreter) &&
      existsSync(interpreter) &&
      !isProgram(interpreter)
    )
      throw new Unusable(
        `${file} starts ${interpreter}, but that is no program; install ${this.name} again`,
      );
    if (isOfSystem(file)) {
      if (interpreter) this.#start(interpreter, BASE_ENV.PATH.split(":"), file);
      return;
    }
    const folder = packageOf(file);
    if (folder && !isShared(folder, this.host)) this.#package(folder);
    else this.#installation(file, interpreter);
    this.#part(file);
    this.#libraries(file);
    // What was installed under nvm is for the node of that version.
    const beside = [file.replace(/\/lib\/node_modules\/.*/s, "/bin"), dirname(path)];
    for (const each of [interpreter ?? [], wrapped].flat()) this.#start(each, beside, file);
  }

  #installation(file: string, interpreter = ""): void {
    const { parts, withheld } = installationOf(file, this.name, this.host);
    if (withheld) this.withheld.add(withheld);
    const hasLib = parts.some((part) => isWithin(join(file, "../../lib"), part));
    const packages = !hasLib && /python/.test(interpreter) ? userPackagesOf(file) : [];
    // Python would look in the sandbox's home.
    if (packages.length > 0) this.variables.PYTHONUSERBASE = dirname(dirname(file));
    const kegs = kegsNeededBy(file)
      .filter(existsSync)
      .flatMap((link) => managedPartsOf(join(this.#reach(link), "bin"), this.host) ?? []);
    for (const part of [...parts, ...packages, ...kegs]) this.#part(part);
  }

  #libraries(file: string): void {
    for (const path of librariesOf(file)) {
      const library = this.#reach(path);
      if (isOfSystem(library) || !this.#isNew(library)) continue;
      for (const part of [library, ...(managedPartsOf(library, this.host) ?? [])]) this.#part(part);
      this.#libraries(library);
    }
  }

  #start(program: string, first: readonly string[], script: string): void {
    if (isAbsolute(program) && statOf(program)?.isFile()) {
      this.#program(program);
      return;
    }
    try {
      if (program.includes("/")) throw new Unusable(`it is not there; install ${this.name} again`);
      const found = findTool(program, this.host, first);
      this.onPath.push(found.rank < 0 ? { ...found, rank: this.tool.rank } : found);
      this.#program(found.path);
    } catch (error) {
      throw error instanceof Unusable
        ? new Unusable(`${script} starts ${program}, but ${error.message}`)
        : error;
    }
  }

  /** Its python may be a link or a copy. Either way the standard library is where `home` says. */
  #venv(path: string): void {
    const config = join(path, "pyvenv.cfg");
    if (!existsSync(config)) return;
    const venv = this.#reach(path);
    if (!this.#isNew(venv)) return;
    const own = ["bin", "lib", "lib64", "pyvenv.cfg"].map((name) => join(venv, name));
    for (const part of isShared(venv, this.host) ? own : usualParts(venv)) this.#part(part);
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
      const { parts, withheld } = packagePartsOf(folder, this.host);
      for (const part of parts) this.#part(part);
      if (withheld) this.withheld.add(withheld);
      else folders.push(...dependenciesOf(folder));
    }
  }

  /** A link stays one, as it would in a folder that is mounted whole, and brings nothing with it. */
  #part(path: string): void {
    if (!existsSync(path)) return;
    if (lstatSync(path).isSymbolicLink()) {
      const link = join(this.#reach(dirname(path)), basename(path));
      if (!isOfSystem(link)) this.links.set(link, readlinkSync(link));
      return;
    }
    const real = this.#reach(path);
    if (!isOfSystem(real) && (real === path || !isShared(real, this.host))) this.paths.add(real);
  }

  /** The real path. It keeps the links that lead there, and judges where they end. */
  #reach(path: string): string {
    const { links, end } = follow(path);
    const cure = `install ${this.name} elsewhere, and put that first on the PATH`;
    const place = untrustedPlace(path, this.host);
    if (place) throw new Unusable(`it needs ${path}, which comes from ${place}; ${cure}`);
    const exposed = isOfSystem(end) ? undefined : exposedByRealPath(end, this.host);
    const really = end === path ? `it needs ${path}` : `${path} is really ${end}`;
    if (exposed) throw new Unusable(`${really}, which exposes ${exposed}; ${cure}`);
    for (const link of links.filter((each) => !isOfSystem(each)))
      if (link === HOMES) this.#linkHomes([...links, end]);
      else this.links.set(link, readlinkSync(link));
    return end;
  }

  /** /home may be a link here. It is a folder in the sandbox, so each home on the way gets its own link. */
  #linkHomes(steps: readonly string[]): void {
    const homes = follow(HOMES).end;
    for (const home of steps.flatMap(upFrom).filter((each) => dirname(each) === homes))
      this.links.set(join(HOMES, basename(home)), home);
  }

  #isNew(path: string): boolean {
    return !this.#seen.has(path) && Boolean(this.#seen.add(path));
  }
}
