import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandpactError } from "../finding/error.js";
import { gitOutput, settings } from "../host/git.js";
import { isGitTop } from "./ancestors.js";
import { DiskTree } from "./disk.js";
import { type GitTree, LINK, type ListedFile, SUBMODULE } from "./git-tree.js";
import { topOf } from "./staged.js";
import { isWithin } from "./tree.js";

/** Some file systems take two spellings for one name. */
export const folded = (text: string) => text.normalize().toLowerCase();

/** The paths that git cannot vouch for as being what they are in a commit. */
export class Changed {
  readonly paths: readonly string[];
  readonly #own: ReadonlySet<string>;
  readonly #above = new Set<string>();

  constructor(
    private readonly top: string,
    files: readonly string[],
    /** Links, submodules and untracked folders: git does not say what changes behind them. */
    readonly opaque: readonly string[],
  ) {
    this.paths = [...files, ...opaque];
    this.#own = new Set(this.paths.map(folded));
    for (const path of this.#own)
      for (let up = dirname(path); !this.#above.has(up); up = dirname(up)) this.#above.add(up);
  }

  /** Whether anything at, above or below a path may differ. */
  touches(path: string): boolean {
    return this.#above.has(folded(path)) || this.covers(path);
  }

  /** Whether a path may differ as a whole. */
  covers(path: string): boolean {
    for (let up = folded(path); up !== dirname(up); up = dirname(up))
      if (this.#own.has(up)) return true;
    return !isWithin(path, this.top);
  }
}

export type WhyUnknown = string;

const NO_COMMIT = "git has no commit to compare with";

/** A repository may have told git to overlook a mode, a name's case or an edit that keeps the time. */
const OVERLOOK_NOTHING = settings([
  "core.fileMode=true",
  "core.ignoreCase=false",
  "core.trustctime=true",
  "core.checkStat=default",
]);

const isOpaque = ({ mode }: Pick<ListedFile, "mode">) => mode === LINK || mode === SUBMODULE;

/** `paths` are the files of a tree that differ from the commit before it. */
export function changedIn({ listing: { top, files } }: GitTree, paths: readonly string[]): Changed {
  const opaque = [...files].filter(isOpaque).map(({ name }) => join(top, name));
  return new Changed(top, paths, opaque);
}

/** What the index changes of HEAD. */
export function changedInIndex(index: GitTree): Changed | WhyUnknown {
  // git names the index to its hooks. `pre-commit run --all-files` must not pass a part for all.
  if (process.env.PRE_COMMIT && !process.env.GIT_INDEX_FILE)
    return "pre-commit was not started by a commit";
  return ifGitKnows(() => changedIn(index, differing(index.listing.top, "--cached", "HEAD")));
}

/** What the working tree changes of a commit. A file that git ignores counts too, since it is read. */
export function changedOnDisk(cwd: string, commit = "HEAD"): Changed | WhyUnknown {
  return ifGitKnows(() => {
    const top = topOf(cwd);
    if (!isGitTop(new DiskTree(cwd), top)) return NO_COMMIT;
    const files = differing(top, commit);
    const listing = recordsOf(top, "ls-files", "-z", "-v", "--stage", "--others", "--directory");
    const opaque: string[] = [];
    for (const record of listing) {
      const [, tag, mode = "", name = ""] =
        /^(.) (?:(\d{6}) \w+ \d\t)?(.+?)\/?$/s.exec(record) ?? [];
      if (isOpaque({ mode })) opaque.push(join(top, name));
      // All else is untracked, or marked for git not to look at it.
      else if (tag !== "H") files.push(join(top, name));
    }
    return new Changed(top, files, [...opaque, ...files.filter(mayHideFiles)]);
  });
}

function mayHideFiles(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isFile() === false;
  } catch {
    // A file may have taken the place of a folder on its path.
    return true;
  }
}

function differing(top: string, ...sides: string[]): string[] {
  const command = ["diff-index", "--ignore-submodules=dirty"];
  return recordsOf(top, ...command, "-z", "--name-only", ...sides, "--").map((name) =>
    join(top, name),
  );
}

function recordsOf(top: string, ...args: string[]): string[] {
  const output = gitOutput(top, [...OVERLOOK_NOTHING, ...args], "--changed needs a commit");
  return output.split("\0").slice(0, -1);
}

function ifGitKnows(ask: () => Changed | WhyUnknown): Changed | WhyUnknown {
  try {
    return ask();
  } catch (error) {
    if (error instanceof SandpactError) return NO_COMMIT;
    throw error;
  }
}
