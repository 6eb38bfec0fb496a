import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Readable } from "node:stream";
import SETUP_RESULT from "../../../guest/setup-result.sh?raw";
import { messageOf, SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { SetupStage } from "../../sandbox/open.js";
import { follow } from "../../source/links.js";
import { isWithin } from "../../source/tree.js";
import { packFiles } from "../guest-tree.js";
import { isAtOrBelow, noteOn, rawOf, repositoryOf, staysInside } from "../names.js";
import { enterWorkspace, type Packed, sendTree, type Workspace } from "../send.js";
import { MODE } from "../store.js";
import { type Exec, inGuest } from "../transport.js";
import { SetupCache } from "./cache.js";
import { keyFiles } from "./key-files.js";
import { runScript } from "./script.js";
import type { Site } from "./site.js";
import { afterSetup } from "./written.js";

/** What set-up made, in a folder of the sandbox beside the workspace. */
interface Result {
  readonly aside: string;
  /** Those of the cachePaths that are there. */
  readonly made: string[];
}

/** All that needs no sandbox. */
export async function planCached(site: Site, packed: Packed) {
  const { cacheKey = [], cachePaths = [] } = site.resolved.setup ?? {};
  const paths = plainPaths(cachePaths, packed);
  const { tree, unmatched } = await keyFiles(packed, site.copy, cacheKey);
  const notes = noteOn(
    "setup.cacheKey matches no file of the workspace with",
    unmatched.map(rawOf),
  );
  return { packed, paths, tree, notes };
}

type Plan = Awaited<ReturnType<typeof planCached>>;

/** One spelling for each, and none that another holds. */
function plainPaths(named: readonly string[], { baseFiles }: Packed): string[] {
  const paths = new Set(named.map((path) => posix.normalize(path).replace(/(?<=.)\/$/, "")));
  return [...paths].filter((path) => {
    const refuse = (why: string) =>
      new SandpactError("usage", `${quote(path)} in setup.cachePaths ${why}`);
    if (!staysInside(path) || repositoryOf(rawOf(path)) !== undefined)
      throw refuse("must be below the top of the workspace, and not in .git");
    for (let up = posix.dirname(path); up !== "."; up = posix.dirname(up)) {
      if (paths.has(up)) return false;
      if ((baseFiles.get(rawOf(up))?.mode ?? MODE.submodule) !== MODE.submodule)
        throw refuse(`is below ${quote(up)}, which is a link or a file; give its real path`);
    }
    return true;
  });
}

/** Restores or makes the cachePaths, and gives the step that adds them to the workspace. */
export async function setUpCached(site: Site, plan: Plan, stage: SetupStage, exec: Exec) {
  const { note, signal } = site;
  const { packed, paths, tree } = plan;
  note(...plan.notes);
  const [{ guestTop, carriesBytes }, image] = await Promise.all([
    enterWorkspace(exec),
    stage.imageId(),
  ]);
  const step = async (name: string, args: readonly string[], stdin?: Readable) => {
    const script = { purpose: `${name} set-up's result`, text: SETUP_RESULT };
    const { stdout } = await inGuest(exec, { ...script, args: [name, ...args] }, { stdin });
    return stdout.toString().split("\n");
  };
  /** The cache only saves time, so no failure of it is the run's. */
  const orNote = async <T>(what: string, work: () => T | Promise<T>) => {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      return void note(`${what}: ${messageOf(error)}`);
    }
  };
  const cache = await orNote("set-up is not cached", () => cacheFor(site, packed, image));
  // What is installed may hold the workspace's own path, as a venv does.
  const parts = [follow(packed.checkout.gitDir).end, site.resolved, image, guestTop, tree];
  const key = createHash("sha256").update(JSON.stringify(parts)).digest("hex");

  async function restore(): Promise<Result | undefined> {
    return cache?.read(key, async (archive, label) => {
      const [aside = ""] = await step("unpack", [guestTop], archive);
      note("set-up is skipped, since its result is in the cache");
      return { aside, made: label.paths };
    });
  }

  async function make(): Promise<Result> {
    note("running set-up");
    await sendTree(exec, packed, tree, guestTop);
    await runScript(exec, stage, guestTop);
    const [aside = "", ...missing] = await step("gather", [guestTop, ...paths]);
    const made = paths.filter((_, index) => !missing.includes(String(index)));
    const label = { repository: packed.checkout.top, template: site.resolved.id, paths: made };
    const guest = { exec, carriesBytes, guestTop: aside };
    await orNote("set-up's result is not cached", async () => {
      if (!cache) return;
      await cache.write(key, label, (file) => packFiles(guest, undefined, file, undefined));
      note("set-up's result is now in the cache");
    });
    return { aside, made };
  }

  const { aside, made } = (await orNote("set-up's cache is not used", restore)) ?? (await make());
  const missing = paths.filter((path) => !made.includes(path));
  note(...noteOn("set-up did not make these of its cachePaths", missing.map(rawOf)));
  // It comes after the commit has gone in, so that these files are never listed.
  return async (later: Exec, workspace: Workspace): Promise<Workspace> => {
    await step("place", [workspace.guestTop, aside, ...made]);
    const cachePaths = paths.map(rawOf);
    const placed = { ...workspace, setup: { cachePaths, written: [], removed: [] } };
    // The command's edits to a tracked file there must be told from set-up's.
    const holdsTracked = [...packed.baseFiles.keys()].some(isAtOrBelow(cachePaths));
    return holdsTracked ? afterSetup(later, placed, site.folder) : placed;
  };
}

function cacheFor({ machine }: Site, { checkout }: Packed, image?: string): SetupCache {
  if (image === undefined) throw new Error("this runtime cannot tell when its image changes");
  const cache = new SetupCache(machine);
  if (cache.mostBytes === 0) throw new Error("SANDPACT_CACHE_MB is 0");
  if (isWithin(follow(cache.folder).end, follow(checkout.top).end))
    throw new Error(`${cache.folder} is in the repository; set XDG_STATE_HOME to another place`);
  return cache;
}
