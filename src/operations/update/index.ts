import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SandpactError } from "../../finding/error.js";
import { listed, quote } from "../../finding/words.js";
import type { CopyProblem, LockFile, UpdateReport } from "../../generated/types.js";
import { git } from "../../host/git.js";
import type { UpdateOptions } from "../../options.js";
import { locatorFor } from "../../project/select.js";
import { SHARED_FOLDER } from "../../registry/layout.js";
import { Project } from "../../registry/project.js";
import { LOCK_FILE } from "../../registry/shared/copy.js";
import { DiskTree } from "../../source/disk.js";
import { labelOf } from "../../source/tree.js";
import { splitNul } from "../../workspace/git.js";
import { Copy } from "./copy.js";
import { Download, NotFetched } from "./download.js";
import { type Offer, offerOf } from "./offer.js";
import { findSource } from "./source.js";

const GUARD_IT =
  "Anyone who can edit the shared copy can change the policy; protect it with `sandpact init --codeowners OWNER`.";

/** Makes the root's copy what its `extends` shares today. With `check`, it only compares them. */
export async function update(options: UpdateOptions): Promise<UpdateReport> {
  const { cwd = ".", config, check = false, signal } = options;
  const disk = new DiskTree(resolve(cwd));
  const source = findSource(disk, config === undefined ? undefined : resolve(disk.cwd, config));
  const copy = new Copy(disk, source.root);
  const download = new Download(source, signal);
  try {
    const offer = await offerOf(await download.snapshotOf(source.written.ref));
    const { commit, digest } = offer;
    const lock: LockFile = { formatVersion: 1, ...source.written, commit, digest };
    const files = copy.changesTo(offer);
    const written = !check && (copy.digest !== digest || !isSame(copy.lock, lock));
    if (written) copy.replaceWith(offer, lock);
    return {
      formatVersion: 1,
      folder: labelOf(disk, copy.folder),
      git: lock.git,
      ref: lock.ref,
      commit,
      lockedCommit: copy.lock?.commit ?? null,
      written,
      files,
      problems: check ? await problemsOf(copy, { lock, offer }, download) : [],
      notes: [
        ...(check ? [] : clashesIn(source.root, options)),
        ...ignoredIn(source.root, offer),
        ...(written && !copy.lock ? [GUARD_IT] : []),
      ],
    };
  } finally {
    download.remove();
  }
}

const isSame = (a: LockFile | undefined, b: LockFile) => isDeepStrictEqual({ ...a }, b);

/** The lock's own digest proves nothing, since whoever edits the copy can edit that too. */
async function problemsOf(
  copy: Copy,
  latest: { lock: LockFile; offer: Offer },
  download: Download,
): Promise<CopyProblem[]> {
  const { lock } = copy;
  if (!lock) return [{ kind: "unlocked", message: `the copy has no valid ${LOCK_FILE}` }];
  if (!isSame(lock, { ...latest.lock, commit: lock.commit, digest: lock.digest }))
    return [{ kind: "unlocked", message: "the copy was made for another extends" }];

  const commit = `the locked commit ${lock.commit.slice(0, 12)}`;
  const locked =
    lock.commit === latest.offer.commit ? latest.offer : await offerAt(lock.commit, download);
  const problems: CopyProblem[] = [];
  if (!locked) problems.push({ kind: "unverified", message: `the source does not give ${commit}` });
  else if (locked.digest !== copy.digest || locked.digest !== lock.digest) {
    const where = listed(copy.changesTo(locked).map(({ file }) => file));
    const message = `the copy differs from ${commit}${where && ` in ${where}`}`;
    problems.push({ kind: "edited", message });
  }
  // A commit that changes nothing that is shared is no cause for alarm.
  if ((locked ?? copy).digest !== latest.offer.digest) {
    const now = `${quote(lock.ref)} is now at ${latest.offer.commit.slice(0, 12)}`;
    problems.push({ kind: "outdated", message: `${now}, which shares other files` });
  }
  return problems;
}

async function offerAt(commit: string, download: Download): Promise<Offer | undefined> {
  try {
    return await offerOf(await download.snapshotOf(commit));
  } catch (error) {
    if (error instanceof NotFetched) return undefined;
    throw error;
  }
}

/** Two roots that each began with `init` both have a template named `default`. */
function clashesIn(root: string, options: UpdateOptions): string[] {
  try {
    const locator = locatorFor(options);
    const project = new Project(locator.tree, locator.configAround(root));
    return project.folders
      .filter(({ id, shared }) => !shared && project.named(id).some((each) => each.shared))
      .map(
        ({ id, path }) =>
          `${labelOf(locator.tree, path)} has the id ${quote(id)}, as a shared template does, so \`validate\` and \`diff\` fail; remove yours, or rename its folder and its id.`,
      );
  } catch (error) {
    // The copy is written, so a config that cannot be used is left for `validate` to report.
    if (error instanceof SandpactError) return [];
    throw error;
  }
}

/** A file that is left out of the commit would make the copy fail in every other checkout. */
function ignoredIn(root: string, { files }: Offer): string[] {
  const names = [LOCK_FILE, ...files.map(({ name }) => name)];
  const copied = new Set(names.map((name) => `${SHARED_FOLDER}/${name}`));
  const ask = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", SHARED_FOLDER];
  const ignored = splitNul(String(git(root, ask) ?? "")).filter((name) => copied.has(name));
  if (ignored.length === 0) return [];
  return [`git ignores ${listed(ignored, "and", 3)}; add the copy with \`git add --force\`.`];
}
