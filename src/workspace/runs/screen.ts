import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { messageOf } from "../../finding/error.js";
import { listed } from "../../finding/words.js";
import type { Options } from "../../options.js";
import { type Git, runGit } from "../git.js";
import { textOf } from "../names.js";
import { type Change, contentsOf, type Edit, editsIn, editsOf, RAW_DIFF } from "./change.js";
import type { Flag } from "./flags.js";
import type { SecretPlaces, Secrets } from "./secrets.js";

export interface Screened {
  readonly flagged: Flag[];
  /** For the run's record. */
  readonly secretsAt?: SecretPlaces;
  readonly notes: string[];
}

/** What a person must see in a run's patch before it is merged. It names no secret's value. */
export async function screenPatch(
  { top, patch, ...change }: Change & { readonly top?: string; readonly patch: string | null },
  secrets: Secrets,
  options: Options,
): Promise<Screened> {
  if (!top || !patch) return { flagged: [], notes: [] };
  const found = [];
  const search = secrets.searcher();
  for await (const chunk of secrets.isEmpty ? [] : createReadStream(patch, "latin1"))
    found.push(...search(chunk));
  let flagged: Flag[] = [];
  try {
    const edits = await editsOf(change);
    flagged = await leaksIn(change.store, edits, [], secrets);
    // Such as in a line that is removed.
    if (flagged.length === 0 && found.length > 0)
      flagged.push(...leak(basename(patch), "holds", found));
    // A run that changes nothing loads none of the readers.
    const { flagsOf } = await import("./flags-of.js");
    flagged = flagged.concat(await flagsOf(edits, top, options, change));
  } catch (error) {
    flagged.push({ path: basename(patch), reason: `could not be checked: ${messageOf(error)}` });
  }
  return {
    flagged: flagged.map(({ path, reason }) => ({
      path: secrets.mask(path),
      reason: secrets.mask(reason),
    })),
    secretsAt:
      found.length > 0 ? found.map(({ offset, length }) => ({ offset, length })) : undefined,
    notes: secrets.tooShort.map(
      (slot) => `the value of ${slot} is too short to search for, so the change may hold it`,
    ),
  };
}

/** The secrets in the commits after `base`, but for those that are `known` from the patch. */
export async function screenCommits(
  git: Git,
  { base, tip }: { readonly base: string | null; readonly tip: string },
  secrets: Secrets,
  known: readonly Flag[],
): Promise<Flag[]> {
  if (secrets.isEmpty) return [];
  const commits = await runGit(git, ["rev-list", tip, ...(base ? [`^${base}`] : []), "--"]);
  const each = ["--stdin", "--root", "-m", "--no-commit-id"];
  const edits = editsIn(await runGit(git, [...RAW_DIFF, ...each], { input: `${commits}\n` }));
  const keyOf = ({ path, reason }: Flag) => `${path}\0${reason}`;
  const leaks = await leaksIn(git, edits, commits.split("\n"), secrets);
  const fresh = new Map(
    leaks
      .map((flag) => ({ ...flag, path: secrets.mask(flag.path) }))
      .map((flag) => [keyOf(flag), flag]),
  );
  for (const flag of known) fresh.delete(keyOf(flag));
  return [...fresh.values()];
}

/** It reads the objects and not the patch, which has a binary file only in compressed form. */
async function leaksIn(
  git: Git,
  edits: readonly Edit[],
  commits: readonly string[],
  secrets: Secrets,
): Promise<Flag[]> {
  if (secrets.isEmpty) return [];
  const found = new Map<string | undefined, { slot: string }[]>();
  let [current, search] = ["", secrets.searcher()];
  const ids = [...commits, ...edits.flatMap(({ after }) => after ?? [])];
  for await (const [id, part] of contentsOf(git, ids)) {
    if (id !== current) [current, search] = [id, secrets.searcher()];
    for (const hit of search(part)) found.set(id, [...(found.get(id) ?? []), hit]);
  }
  return [
    ...edits.flatMap(({ path, after }) => [
      ...leak(textOf(path), "is named with", secrets.searcher()(path)),
      ...leak(textOf(path), "holds", found.get(after)),
    ]),
    ...commits.flatMap((id) => leak(`commit ${id.slice(0, 12)}`, "holds", found.get(id))),
  ];
}

function leak(path: string, verb: string, hits: readonly { slot: string }[] = []): Flag[] {
  const slots = [...new Set(hits.map(({ slot }) => slot))];
  return slots.length > 0 ? [{ path, reason: `${verb} the secret ${listed(slots)}` }] : [];
}
