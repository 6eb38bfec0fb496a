import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf, SandpactError } from "../../finding/error.js";
import { listed, quote } from "../../finding/words.js";
import type { RunRecord } from "../../generated/types.js";
import { git } from "../../host/git.js";
import { withLock } from "../../host/lock.js";
import { hasRecord, type NewRun, readRecord, writeRecord } from "./record.js";

const STORE_FOLDER = ".sandpact";
const RUN_ID = /^\w[\w.-]*$/;

export interface RunStore {
  /** Makes the folder of a new run, and gives its path. */
  begin(id: string): string;
  /** Makes that folder again if it has gone, as after `git clean -x`, and gives its path. */
  resume(id: string): string;
  /** The path of a run's folder, which need not exist. */
  folderOf(id: string): string;
  save(run: NewRun): void;
  /** The newest first. A run that cannot be read hides no other. */
  list(): { runs: RunRecord[]; unfinished: string[]; unreadable: { id: string; reason: string }[] };
  /** By an id, or else a prefix or a name that only one has. */
  get(prefix: string): RunRecord;
  /** Removes a run, readable or not, and gives its whole id. */
  drop(prefix: string): string;
  /** Lets one merge or apply at a time write the checkout. */
  inTurn<T>(work: () => Promise<T>): Promise<T>;
}

/** The runs of the checkout at `top`. Only `begin` creates anything. */
export function createRunStore(top: string): RunStore {
  const runs = resolve(top, STORE_FOLDER, "runs");

  function folderOf(id: string): string {
    if (!RUN_ID.test(id))
      throw new SandpactError(
        "usage",
        `${quote(id)} is not a run's id; \`sandpact review\` lists the saved runs`,
      );
    return join(runs, id);
  }

  function ids(): string[] {
    rejectUntrusted(runs);
    return existsSync(runs) ? readdirSync(runs).filter((name) => RUN_ID.test(name)) : [];
  }

  function list() {
    const found: ReturnType<RunStore["list"]> = { runs: [], unfinished: [], unreadable: [] };
    for (const id of ids()) {
      try {
        if (isUnfinished(folderOf(id))) found.unfinished.push(id);
        else found.runs.push(readRecord(folderOf(id)));
      } catch (error) {
        found.unreadable.push({ id, reason: messageOf(error) });
      }
    }
    found.runs.sort((a, b) => b.savedAt.localeCompare(a.savedAt));
    return found;
  }

  function find(prefix: string): string {
    const matches = ids().filter((id) => prefix !== "" && id.startsWith(prefix));
    if (matches.length === 0)
      matches.push(...list().runs.flatMap(({ id, name }) => (name === prefix ? id : [])));
    const [only, another] = matches.includes(prefix) ? [prefix] : matches;
    if (only && !another) return only;
    const message = only
      ? `${quote(prefix)} could be ${listed(matches, "or")}; give more of the id`
      : `there is no run ${quote(prefix)}; \`sandpact review\` lists them`;
    throw new SandpactError("usage", message);
  }

  function begin(id: string): string {
    const folder = folderOf(id);
    rejectUntrusted(runs);
    try {
      mkdirSync(runs, { recursive: true });
      ignoreInGit(dirname(runs));
      mkdirSync(folder, { mode: 0o700 });
    } catch (error) {
      throw new SandpactError("usage", `the run cannot be stored: ${messageOf(error)}`);
    }
    return folder;
  }

  return {
    begin,
    resume: (id) => (existsSync(folderOf(id)) ? folderOf(id) : begin(id)),
    folderOf,
    save(run) {
      const folder = folderOf(run.id);
      if (run.patch && dirname(resolve(folder, run.patch)) !== folder)
        throw new Error(`the patch ${run.patch} is not directly in ${folder}`);
      writeRecord(folder, run);
    },
    list,
    get: (prefix) => readRecord(folderOf(find(prefix))),
    drop(prefix) {
      const id = find(prefix);
      const folder = folderOf(id);
      if (id !== prefix && isUnfinished(folder))
        throw new SandpactError(
          "usage",
          `run ${id} may still be going; give its whole id to drop it`,
        );
      rmSync(folder, { recursive: true });
      return id;
    },
    inTurn: (work) => withLock(join(dirname(runs), "lock"), work),
  };
}

/** The top of the checkout that keeps a run's folder. */
export const topAbove = (folder: string) => resolve(folder, "../../..");

const isUnfinished = (folder: string) => lstatSync(folder).isDirectory() && !hasRecord(folder);

function ignoreInGit(folder: string): void {
  try {
    writeFileSync(join(folder, ".gitignore"), "*\n", { flag: "wx" });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

/** A repository could bring a store of its own, with forged runs or a link to somewhere else. */
function rejectUntrusted(runs: string): void {
  const [store, top] = [dirname(runs), dirname(dirname(runs))];
  const untrusted = (why: string) => new SandpactError("usage", `${store} is not trusted: ${why}`);
  for (const folder of [store, runs]) {
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
      throw untrusted(`${folder} is a link or a file; remove it`);
  }
  if (!existsSync(store) || !existsSync(join(top, ".git"))) return;
  const tracked = git(top, ["ls-files", "--", `:(icase)${STORE_FOLDER}`]);
  if (!tracked) throw untrusted("git cannot tell whether it tracks files there; see `git status`");
  if (tracked.length > 0)
    throw untrusted(`git tracks files in it; remove them with \`git rm -r ${STORE_FOLDER}\``);
}
