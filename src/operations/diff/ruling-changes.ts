import { createHash } from "node:crypto";
import { excessGrants } from "../../envelope/envelope.js";
import { formatGrant, type Grant } from "../../envelope/grant.js";
import type { GrantChange, OtherChange } from "../../generated/types.js";
import { type Config, defaultConfig } from "../../registry/config.js";
import { extendedBy } from "../../registry/shared/bind.js";
import { readLock } from "../../registry/shared/lock.js";
import type { Tree } from "../../source/tree.js";
import type { Changes } from "./changes.js";
import { changedFacts, configChanges, factsOf } from "./other-changes.js";
import { HIDDEN } from "./setting-changes.js";

/** A root on one side of a change. */
interface Root {
  readonly tree: Tree;
  readonly config: Config;
}

/** What changes in all that rules a root: its config, the copy that it extends, and its signers. */
export function rulingChanges(before: Root, after: Root, root?: string): Changes {
  const [old, now] = [extendedBy(before.config), extendedBy(after.config)];
  const none = defaultConfig(after.config.root);
  return {
    widened: allowedOnlyBy(now, old),
    narrowed: allowedOnlyBy(old, now),
    changed: [
      ...configChanges(before.config, after.config, root),
      ...lockChanges(before, after),
      ...configChanges(old ?? none, now ?? none),
      ...signerChanges(before.config, after.config),
    ],
  };
}

/** A ceiling that comes or goes as a whole is listed as a setting. */
function allowedOnlyBy(one?: Config, other?: Config): GrantChange[] {
  const [file, own, others] = [one?.file?.label, one?.ceiling.grants, other?.ceiling.grants];
  if (!file || !own || !others) return [];
  const changeOf = (grant: Grant) => ({
    template: null,
    file,
    grant: formatGrant(grant),
    approved: true,
  });
  return excessGrants(own, others).map(changeOf);
}

function lockChanges(before: Root, after: Root): OtherChange[] {
  const [old, now] = [before, after].map(({ tree, config }) => {
    const folder = extendedBy(config)?.root;
    return folder === undefined ? undefined : readLock(tree, folder).lock;
  });
  const file = (now ?? old)?.place.file.label;
  if (file === undefined) return [];
  const [from = null, to = null] = [old, now].map((lock) => lock?.value?.commit);
  if (from !== to) return [{ template: null, file, what: "commit", from, to }];
  if (old?.value?.digest === now?.value?.digest) return [];
  const what = "the copy's files, though not its commit (see `sandpact update --check`)";
  return [{ template: null, file, what, from: HIDDEN, to: HIDDEN }];
}

function signerChanges(before: Config, after: Config): OtherChange[] {
  const file = (after.gates.signers ?? before.gates.signers)?.file.label;
  if (file === undefined) return [];
  const changes = changedFacts(signersOf(before), signersOf(after));
  return changes.map((change) => ({ template: null, file, ...change }));
}

/** Each line whole, with its keys as fingerprints, so that nothing in it can hide a change. */
function signersOf({ gates }: Config) {
  const lines = gates.signers?.file.text.matchAll(/^[ \t]*([^#\s]\S*)([^\n]*)/gm) ?? [];
  return factsOf(
    Array.from(lines, ([, principals, rest = ""]) => [
      `signer ${principals}`,
      rest.trim().replace(/\bAAAA[A-Za-z0-9+/]+=*/g, fingerprintOf),
    ]),
  );
}

/** As `ssh-keygen -l` prints it. */
function fingerprintOf(key: string): string {
  const digest = createHash("sha256").update(Buffer.from(key, "base64")).digest("base64");
  return `SHA256:${digest.replace(/=+$/, "")}`;
}
